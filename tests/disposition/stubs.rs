//! What is left of a record, and finding out in time whether the database will take that.

use std::collections::HashSet;

use bson::{bson, doc};

use crate::support::*;

#[test]
fn only_the_allowed_fields_outlive_a_record() {
    let site = Site::new();
    site.folder
        .write("policies/bundle.toml", r#"attributes.note = { path = "metadata.note", type = "string" }"#);
    site.add_dossier("D");
    site.add([record("a").with("tenant", "acme").in_dossier("D").with("metadata.note", "private").held()]);
    site.run().exits(0);
    site.edit("a", doc! { HOLDS: [] });
    site.run().exits(0);
    let stub = site.document("a");
    let fields = ["_id", "tenant", "class", "registrationNumber", "dossier", "recordVersion", "lifecycle"];
    assert_eq!(HashSet::from_iter(stub.keys().map(String::as_str)), HashSet::from(fields));
    assert!(stub.get_document("lifecycle").unwrap().get_datetime("disposedAt").is_ok());
    assert!(!format!("{:?}", site.db.dump()).contains("private"));
    assert_eq!(site.db.find("dispono_last_decisions", doc! {}), []);
}

#[test]
fn a_record_with_no_versions_is_disposed_of() {
    let site = Site::new();
    site.add([
        record("a").without_versions(),
        record("b").without_versions().with("current", bson::Bson::Null),
    ]);
    site.run().exits(0);
    site.assert_disposed("a", &[]);
    site.assert_disposed("b", &[]);
}

#[test]
fn a_validator_that_would_refuse_the_stub_keeps_the_content() {
    let site = Site::with_grace();
    site.add([record("marked")]);
    site.run().exits(0);
    site.end_grace();
    site.add([record("due")]);
    site.db.command(
        doc! { "collMod": "documents", "validator": { "$jsonSchema": { "required": ["class", "title"] } } },
    );
    let hint = "add `title` to `keep` under `[stub]`";
    site.run().exits(1).decides("marked", "error", hint).decides("due", "error", hint);
    site.assert_intact("marked");
    site.assert_intact("due");

    site.configure("grace = \"0s\"\n[stub]\nkeep = [\"title\"]");
    site.run().exits(0);
    site.assert_destroyed("marked");
    assert!(site.document("marked").contains_key("title"));
}

#[test]
fn a_unique_index_in_which_stubs_would_collide_keeps_the_content() {
    let site = Site::new();
    site.add(["a", "b"].map(|id| record(id).with("barcode", id)));
    site.db.index(
        "documents",
        doc! { "name": "numbers", "key": { "registrationNumber": 1, "tenant": 1 }, "unique": true },
    );
    site.db.index("documents", doc! { "name": "barcodes", "key": { "barcode": 1 }, "unique": true });
    site.run().exits(1).decides("a", "error", "unique index `barcodes`: add `barcode` to `keep`");
    site.assert_intact("a");
    site.assert_intact("b");

    site.db.command(doc! { "dropIndexes": "documents", "index": "barcodes" });
    site.db.index(
        "documents",
        doc! { "name": "barcodes", "key": { "barcode": 1 }, "unique": true, "sparse": true },
    );
    site.run().exits(0);
    site.assert_destroyed("a");
    site.assert_destroyed("b");
}

#[test]
fn a_record_that_a_backup_brought_back_is_reported() {
    let site = Site::new();
    site.add([record("a")]);
    site.run().exits(0);
    site.db.delete("documents", doc! {});
    site.db.insert("documents", [record("a").document]);
    site.run().exits(1).decides("a", "error", "a backup may have brought it back");
    site.dispono("show a").exits(0).says("although it was destroyed on");
}

#[test]
fn rows_in_a_later_format_are_never_misread() {
    let site = Site::with_grace();
    site.add([record("a")]);
    site.run().exits(0);
    site.end_grace();
    site.db.update("dispositions", doc! {}, doc! { "$set": { "format": 3 } });
    site.run().exits(3).says("may need a newer release");
    site.db.update("dispono_meta", doc! {}, doc! { "$set": { "format": 3 } });
    site.run().exits(2).says("may need a newer release");
    assert!(site.has_file("files/a"));
}

#[test]
fn a_kept_path_is_kept_through_lists_and_nothing_beside_it() {
    let site = Site::new();
    site.add(
        ["a", "b"]
            .map(|id| record(id).with("links", bson!([{ "number": id, "name": "private" }, "private"]))),
    );
    site.db.index(
        "documents",
        doc! { "name": "links", "key": { "links.number": 1, "registrationNumber": 1 }, "unique": true },
    );
    site.run().exits(1).decides("a", "error", "add `links.number` to `keep`");
    site.configure("grace = \"0s\"\n[stub]\nkeep = [\"links.number\"]");
    site.run().exits(0);
    site.assert_destroyed("b");
    assert_eq!(site.document("a").get("links"), Some(&bson!([{ "number": "a" }])));
}

#[test]
fn a_stub_may_not_enter_a_unique_index_that_its_document_was_not_in() {
    for (states, state_afterwards) in
        [(&["disposed"][..], "closed"), (&["closed", "disposing", "disposed"], "disposed")]
    {
        let site = Site::new();
        site.add([record("a")]);
        let only = doc! { STATE: { "$in": states } };
        let index = doc! { "name": "n", "key": { "registrationNumber": 1 }, "unique": true, "partialFilterExpression": only };
        site.db.index("documents", index);
        site.run();
        assert_eq!(site.state("a"), state_afterwards);
    }
}

#[test]
fn a_validator_that_fails_on_a_stub_keeps_that_record_and_stops_no_other() {
    let site = Site::new();
    site.add([record("a"), record("b").with("class", "email"), record("c")]);
    let has_title =
        doc! { "$gt": [{ "$strLenCP": { "$cond": [{ "$eq": ["$class", "email"] }, "$title", "x"] } }, 0] };
    site.db.command(doc! { "collMod": "documents", "validator": { "$expr": has_title } });
    site.run().exits(1).decides("b", "error", "would refuse its stub");
    site.assert_intact("b");
    site.assert_destroyed("a");
}
