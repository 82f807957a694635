//! What `plan` and `doctor` tell of documents that no run reads, and what `init` leaves the application free to do.

use bson::oid::ObjectId;
use bson::{Bson, Document, doc};
use futures_util::TryStreamExt;

use super::config::warnings;
use crate::commands::upgrades::second_release;
use crate::copies::gridfs;
use crate::support::mongod::wait;
use crate::support::*;

/// The reasons that `plan` gives, and `doctor` too.
#[track_caller]
fn near_matches(folder: &Folder) -> Vec<String> {
    let [plan, doctor] = ["plan --json", "doctor --json"].map(|command| {
        let findings = folder.dispono(command).exits(1).of_kind("finding");
        let near = findings.iter().filter(|it| it["finding"] == "near_match");
        Vec::from_iter(
            near.map(|it| it["reason"].as_str().unwrap().split_once("they have ").unwrap().1.to_owned()),
        )
    });
    assert_eq!(plan, doctor);
    plan
}

#[test]
fn states_that_nearly_match_a_candidates_are_counted() {
    let site = Site::new();
    let states = [("a", "Closed"), ("b", "Closed"), ("c", "registered "), ("d", "draft"), ("e", "closed")];
    site.add(states.map(|(id, state)| record(id).with(STATE, state)));
    site.add([record("f").without(STATE).with("lifecycle.State", "closed")]);
    assert_eq!(
        near_matches(&site.folder),
        [
            r#"`"Closed"` in `lifecycle.state`, in place of `"closed"`: 2"#,
            r#"`"registered "` in `lifecycle.state`, in place of `"registered"`: 1"#,
            "`lifecycle.State` in place of `lifecycle.state`: 1",
        ]
    );
}

#[test]
fn what_nearly_matches_only_or_the_date_is_counted_on_either_store() {
    let tables = "[collections.carts]\ndate = \"deletedAt\"\nabsent = \"never\"\nonly = { step = [1], guestId = { exists = true } }";
    let cart = |id: i32, fields: Document| doc! { "_id": id }.into_iter().chain(fields).collect::<Document>();
    let carts = [
        cart(1, doc! { "step": "1" }),
        cart(2, doc! { "step": -1, "deletedAt": Bson::Null }),
        cart(3, doc! { "Step": 1, "guest_id": "g" }),
        cart(4, doc! { "Step": 2, "deleted_at": days_ago(1) }),
        cart(5, doc! { "step": 1, "deletedAt": Bson::Null, "DeletedAt": days_ago(1) }),
    ];
    let (site, rehearsal) = (Site::mapped(tables), Folder::new());
    site.db.insert("carts", carts.clone());
    rehearsal.write("dispono.toml", format!("store.url = \"embedded:db\"\n{tables}"));
    rehearsal.write("policies/all.cedar", PERMIT_ALL);
    rehearsal.write("carts.json", Bson::from(carts.to_vec()).into_relaxed_extjson().to_string());
    rehearsal.dispono("load carts carts.json").exits(0);
    let expected = [
        "`guest_id` in place of `guestId`: 1",
        "`\"1\"` in `step`, in place of `1`: 1",
        "`Step` in place of `step`: 1",
        "`DeletedAt` in place of `deletedAt`: 1",
        "`deleted_at` in place of `deletedAt`: 1",
    ];
    assert_eq!([near_matches(&site.folder), near_matches(&rehearsal)], [expected; 2]);
}

#[test]
fn a_value_of_only_that_has_never_matched_is_warned_of() {
    let site = Site::mapped("[collections.carts]\ndate = \"at\"\nonly = { state = \"abandonned\" }");
    let cart = |state: &str| doc! { "at": days_ago(1), "state": state };
    site.db.insert("carts", [cart("abandoned"), cart("paid")]);
    site.dispono("plan")
        .exits(0)
        .says(r#"has `"abandonned"` in `state`, as `only` wants: did you mean `"abandoned"`?"#);
    site.db.insert("carts", [cart("abandonned")]);
    site.run().exits(0);
    site.dispono("plan").exits(0).never_says("abandonned");
}

#[test]
fn the_doctor_advises_deleting_only_the_rows_of_records_that_were_disposed_of() {
    let site = Site::before_init();
    site.db.command(doc! { "create": "comments" });
    site.configure("grace = \"0s\"\n[collections.posts]\ndate = \"at\"\n[[derived]]\ncollection = \"comments\"\nfield = \"on\"");
    site.init_collections();
    let living = ObjectId::new();
    site.db.insert(
        "posts",
        [doc! { "_id": "old", "at": days_ago(1) }, doc! { "_id": living, "at": days_ago(-1) }],
    );
    site.run().exits(0);
    site.db.insert(
        "comments",
        [
            doc! { "_id": "of a post", "on": living },
            doc! { "_id": "of a video", "on": "video-7" },
            doc! { "_id": "of both", "on": ["old", "video-7"] },
            doc! { "_id": "of a photo", "photo": 3 },
        ],
    );
    site.dispono("doctor").exits(0).says("names no record of `posts`: 3").never_says("delete the");

    site.db.insert(
        "comments",
        [doc! { "_id": "late", "on": "old" }, doc! { "_id": "as text", "on": living.to_hex() }],
    );
    let ran = site.dispono("doctor --json").exits(1).says("The row `late`").says("The row `as text`");
    let findings = Vec::from_iter(ran.of_kind("finding").iter().map(|it| it["finding"].clone()));
    assert_eq!(findings, ["orphaned_copy", "mistyped_copy"]);
    assert_eq!(warnings(&ran, "unknown_owner").len(), 1);
}

fn indexes(site: &Site, collection: &str) -> Vec<Document> {
    let command = doc! { "listIndexes": collection };
    wait(async { site.db.0.run_cursor_command(command).await?.try_collect().await }).unwrap()
}

/// It makes, and drops again, every index that could collide with one of Dispono's.
fn assert_the_application_can_index(site: &Site) {
    let mut tried = 0;
    for collection in site.db.collections().iter().filter(|name| !name.starts_with("dispono_")) {
        for own in indexes(site, collection).iter().filter(|it| it.get_str("name").unwrap() != "_id_") {
            let mut key = own.get_document("key").unwrap().clone();
            key.remove("_dispono");
            let mut options = vec![doc! {}];
            options.extend((key.len() == 1).then(|| doc! { "expireAfterSeconds": 2_000_000_000 }));
            options
                .extend(own.get("partialFilterExpression").map(|it| doc! { "partialFilterExpression": it }));
            for options in options {
                site.db.index(
                    collection,
                    doc! { "name": "theirs", "key": &key }.into_iter().chain(options).collect(),
                );
                site.db.command(doc! { "dropIndexes": collection, "index": "theirs" });
                tried += 1;
            }
        }
    }
    assert!(tried > 20, "{tried}");
}

#[test]
fn after_init_the_application_can_make_any_index_of_its_own() {
    let site = Site::before_init();
    site.keep_content("url = \"gridfs://fs\"");
    gridfs::upload(&site, "scan", "bytes");
    for collection in ["fs.files", "fs.chunks"] {
        site.db.command(doc! { "dropIndexes": collection, "index": "*" });
    }
    site.db.insert("carts", [doc! { "at": days_ago(1), "file": "scan" }]);
    site.db.command(doc! { "create": "lines" });
    site.configure(
        "grace = \"0s\"\n[collections.documents]\nlayout = \"default\"\n[collections.carts]\ndate = \"at\"\nkeys = \"file\"\n\
         [[derived]]\nof = \"carts\"\ncollection = \"lines\"\nfield = \"cart\"",
    );
    site.dispono("init").exits(0);
    assert_the_application_can_index(&site);
    site.db.index("carts", doc! { "name": "at_1", "key": { "at": 1 } });
    site.dispono("doctor").exits(0);
    assert_eq!(site.run().exits(0).tally()["copies"]["deleted"], 1);
}

#[test]
fn an_earlier_releases_indexes_serve_until_init_takes_them_out_of_the_applications_way() {
    let site = second_release();
    let all = || ["documents", "notes", "ocr", "versions"].map(|collection| indexes(&site, collection));
    let before = all();
    site.run().exits(0);
    site.dispono("doctor").exits(0);
    assert_eq!(all(), before);

    site.dispono("init").exits(0);
    let replaced = all();
    assert_eq!(replaced.each_ref().map(Vec::len), before.each_ref().map(Vec::len));
    assert_the_application_can_index(&site);
    site.dispono("init").exits(0);
    site.dispono("doctor").exits(0);
    assert_eq!(all(), replaced);
}
