//! Holds, approvals, crashes and sharing, on collections whose documents are deleted outright.

use bson::{Document, doc};

use crate::support::*;

const UPLOADS: &str = "[collections.uploads]\ndate = \"at\"\nkeys = \"file\"\n";
const CARTS: &str = "[collections.carts]\ndate = \"at\"\n";

fn upload(site: &Site, id: &str, fields: Document) {
    let mut document = doc! { "_id": id, "at": days_ago(1), "file": id, "title": "Private words" };
    document.extend(fields);
    site.add_files(&[document.get_str("file").unwrap()]);
    site.db.insert("uploads", [document]);
}

#[test]
fn every_kind_of_hold_keeps_a_flat_document() {
    let site = Site::mapped(&format!(
        "{UPLOADS}holds = [\"holds\", \"legal.frozen\"]\nclass = \"kind\"\n\
         dossiers = {{ collection = \"cases\", reference = \"case\" }}"
    ));
    site.db.insert("cases", [doc! { "_id": 1, "holds": ["audit"] }, doc! { "_id": 2 }]);
    let kept = [
        ("by case", doc! { "case": 1 }),
        ("by command on its case", doc! { "case": 2 }),
        ("by condition", doc! { "kind": "email" }),
        ("by flag", doc! { "legal": { "frozen": true } }),
        ("by id", doc! {}),
        ("by list", doc! { "holds": ["audit"] }),
    ];
    for (id, fields) in kept.iter().chain(&[("free", doc! { "legal": { "frozen": false } })]) {
        upload(&site, id, doc! { "kind": "scan" }.into_iter().chain(fields.clone()).collect());
    }
    let place = r#"hold place case --record 'by id' --dossier 2 --where 'resource.class == "email"' --reason r --json"#;
    assert_eq!(site.dispono(place).exits(0).of_kind("coverage")[0]["covers"], 3);
    assert_eq!(site.run().exits(0).tally()["blocked"], 6);
    assert_eq!(site.ids("uploads"), kept.map(|it| it.0));
    site.dispono("hold list").exits(0).says("legal.frozen").says("audit");
    site.dispono("hold place later --record free --reason r").exits(1).says("It was destroyed on");
    site.assert_proven();
}

#[test]
fn a_hold_that_races_the_claim_wins() {
    let site = Site::mapped(UPLOADS);
    upload(&site, "a", doc! {});
    site.run_with(&["delete uploads"], || {
        site.db.update("uploads", doc! {}, doc! { "$set": { "holds": ["h"] } })
    })
    .exits(0);
    assert!(site.ids("uploads") == ["a"] && site.has_file("a"));
}

#[test]
fn a_crash_after_the_claim_is_finished_unless_a_hold_names_the_record() {
    let site = Site::mapped(UPLOADS);
    ["a", "b"].iter().for_each(|id| upload(&site, id, doc! {}));
    site.crash_at(&["delete uploads", "commitTransaction", "find dispono_log"]);
    assert!(site.ids("uploads").is_empty() && site.has_file("a") && site.has_file("b"));
    site.dispono("hold place case --record b --reason r").exits(1).says("It is claimed");

    site.run().exits(1).says("Under the hold `case`");
    assert!(!site.has_file("a") && site.has_file("b"));
    site.dispono("hold release case --reason r").exits(0);
    assert_eq!(site.run().exits(0).tally()["disposed"], 1);
    assert!(!site.has_file("b"));
    site.dispono("certificate b --out b.html").exits(0);
    assert!(!format!("{:?}", site.db.dump()).contains("Private words"));
    site.assert_proven();
}

#[test]
fn content_is_shared_across_collections_and_each_has_its_own_grace() {
    let site =
        Site::mapped(&format!("{UPLOADS}[collections.documents]\nlayout = \"default\"\ngrace = \"7d\""));
    site.add([record("a")]);
    upload(&site, "a", doc! { "file": "files/a" });
    let tally = site.run().exits(0).tally();
    assert_eq!([&tally["marked"], &tally["disposed"], &tally["copies"]["shared"]], [2, 1, 1]);
    assert!(site.state("a") == "disposing" && site.has_file("files/a"));
    site.end_grace();
    site.run().exits(0);
    site.assert_destroyed("a");
    site.assert_proven();
}

#[test]
fn one_id_in_two_collections_is_two_records() {
    let user = uzers::get_effective_username().unwrap();
    let site = Site::mapped(&format!(
        "{UPLOADS}on_expiry = \"review\"\n{CARTS}on_expiry = \"review\"\n[roles]\nreviewer = [{user:?}]"
    ));
    upload(&site, "a", doc! {});
    site.db.insert("carts", [doc! { "_id": "a", "at": days_ago(1) }]);
    for id in ["a", r#"'"a"'"#] {
        site.dispono(&format!("hold place case --record {id} --reason r"))
            .exits(2)
            .says(r#"`carts/"a"`, `uploads/"a"`"#);
    }
    site.dispono("review list --csv queue.csv").exits(0);
    let list = std::fs::read_to_string(site.folder.path("queue.csv")).unwrap();
    let answer = |line: &str| {
        if line.starts_with("carts") { line.replace(",,,,v1-", ",approve,,,v1-") } else { line.into() }
    };
    site.folder.write("queue.csv", Vec::from_iter(list.lines().map(answer)).join("\n"));
    site.dispono("review import queue.csv").exits(0);
    site.run().exits(0);
    assert!(site.ids("carts").is_empty() && site.ids("uploads") == ["a"]);

    site.dispono("review approve uploads/a").exits(0);
    site.run().exits(0);
    assert!(site.ids("uploads").is_empty());
    site.dispono("log show carts/a").exits(0).says("carts/a").never_says("uploads/a");
}

#[test]
fn a_mark_can_be_undone_and_an_id_used_again() {
    let site = Site::mapped(&format!("{CARTS}grace = \"7d\""));
    let cart = doc! { "_id": "a", "at": days_ago(1) };
    site.db.insert("carts", [cart.clone()]);
    site.run().exits(0);
    site.end_grace();
    assert_eq!(site.run().exits(0).tally()["disposed"], 1);

    site.db.insert("carts", [cart.clone()]);
    site.dispono("show a").exits(0).says("Record carts/a: in the store\n");
    site.run().exits(0);
    site.dispono("restore a").exits(0);
    site.end_leases();
    assert_eq!(site.run().exits(0).tally()["needs_approval"], 1);
    assert_eq!(site.db.find("carts", doc! {}), [cart]);
    site.assert_proven();
}

#[test]
fn derived_rows_go_with_their_own_collection() {
    let site = Site::before_init();
    site.db.insert(
        "lines",
        [doc! { "_id": "of the cart", "owner": "a" }, doc! { "_id": "of another", "owner": "b" }],
    );
    site.configure(&format!("grace = \"0s\"\n{UPLOADS}{CARTS}[[derived]]\nof = \"carts\"\ncollection = \"lines\"\nfield = \"owner\""));
    site.init_collections();
    site.db.insert("carts", [doc! { "_id": "a", "at": days_ago(1) }]);
    upload(&site, "b", doc! {});
    assert_eq!(site.run().exits(0).tally()["disposed"], 2);
    assert_eq!(site.ids("lines"), ["of another"]);
}

#[test]
fn another_layouts_counts_keep_a_key_and_get_its_tombstone() {
    let site = Site::mapped(&format!("{UPLOADS}[collections.documents]\nlayout = \"default\""));
    site.add([record("a")]);
    upload(&site, "last owner", doc! { "file": "files/a" });
    upload(&site, "racing an upload", doc! { "file": "up" });
    site.db.insert("objects", [doc! { "_id": { "tenant": "acme", "sha256": "up" }, "key": "up", "refs": 1 }]);
    site.run().exits(1).decides("racing an upload", "error", "an upload may be under way");
    assert!(site.has_file("up") && !site.has_file("files/a"));
    assert_eq!(
        site.db.find("objects", doc! { "key": "files/a", "refs": 0, "tombstone": { "$exists": true } }).len(),
        1
    );
}

#[test]
fn a_document_that_leaves_those_that_expire_is_saved_whatever_the_rules_permit() {
    let site = Site::mapped("[collections.orders]\ndate = \"at\"\nonly = { state = \"TMP\" }");
    site.db
        .insert("orders", ["left", "paid"].map(|id| doc! { "_id": id, "at": days_ago(1), "state": "TMP" }));
    let pay = || site.db.update("orders", doc! { "_id": "paid" }, doc! { "$set": { "state": "PAID" } });
    site.run_with(&["delete orders"], pay).exits(0);
    assert_eq!(site.ids("orders"), ["paid"]);
}

#[test]
fn an_event_starts_the_retention_of_a_document_in_a_collection_without_dossiers() {
    let site = Site::mapped("[collections.staff]\ndate = \"until\"\nevents = \"events\"");
    site.folder
        .write("policies/schedule.csv", "id,classes,trigger,period,action\nLEFT,staff,left,1y,destroy");
    site.db.insert("staff", [doc! { "_id": "gone" }, doc! { "_id": "here" }]);
    site.dispono("event left --dossier D --at 2020-03-31").exits(2).says("`staff` has no dossiers");
    site.dispono("event left --record gone --at 2020-03-31").exits(0).says("1  recorded");
    site.dispono("schedule apply --dry-run").exits(0).says("Not counted: `staff` is flat");
    site.run().exits(0);
    assert_eq!(site.ids("staff"), ["here"]);
    site.assert_proven();
}
