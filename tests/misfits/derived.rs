//! Derived copies and versions that do not fit the config, or that have holds of their own.

use bson::oid::ObjectId;
use bson::{Document, doc};

use crate::support::*;

const NOTES: &str = "[collections.notes]\ndate = \"at\"\n";
const ROWS: &str = "[[derived]]\ncollection = \"ocr\"\nfield = \"of\"\n";
const FILES: &str = "[[derived]]\nprefix = \"cache/{id}/\"\n";

fn site(tables: &str, rows: impl IntoIterator<Item = Document>) -> Site {
    let site = Site::before_init();
    ["notes", "ocr"].iter().for_each(|name| _ = site.db.command(doc! { "create": name }));
    site.db.insert("ocr", rows);
    site.configure(&format!("grace = \"0s\"\n{tables}"));
    site.dispono("init").exits(0);
    site
}

fn note(site: &Site, id: &str) {
    site.db.insert("notes", [doc! { "_id": id, "at": days_ago(1) }]);
}

#[test]
fn a_hold_on_a_derived_row_blocks_its_record_in_each_layout() {
    for tables in [ROWS.to_owned(), format!("{NOTES}{ROWS}")] {
        let site = site(
            &tables,
            [
                doc! { "of": "a", "holds": ["H"] },
                doc! { "of": "a" },
                doc! { "of": "b", "Holds": ["H"] },
                doc! { "of": "c", "holds": false },
            ],
        );
        site.add(["a", "b", "c"].map(record));
        ["a", "b", "c"].iter().for_each(|id| note(&site, id));
        site.run().exits(1).decides("b", "error", "`Holds` may be a hold");
        assert_eq!(site.log().decides("a", "blocked", "`H`").of_kind("disposed").len(), 1);
        assert_eq!(site.db.find("ocr", doc! {}).len(), 3);
        site.assert_proven();
    }
}

#[test]
fn a_hold_on_a_derived_row_saves_the_content_up_to_the_claims_commit() {
    let site = site(ROWS, [doc! { "of": "a" }, doc! { "of": "a", "page": 2 }]);
    site.add([record("a"), record("b")]);
    let hold = || site.db.update("ocr", doc! { "page": 2 }, doc! { "$set": { "holds": ["H"] } });
    site.run_with(step::CLAIM_COMMITS, hold).exits(1).says("Under the hold `H`");
    site.run().exits(1).says("Under the hold `H`");
    assert!(site.has_file("files/a") && site.db.find("ocr", doc! {}).len() == 2);
    site.assert_destroyed("b");
    site.db.update("ocr", doc! {}, doc! { "$unset": { "holds": 1 } });
    assert_eq!(site.run().exits(0).tally()["derived"], 2);
}

#[test]
fn a_derived_row_that_is_held_at_the_last_moment_stays() {
    let site = site(&format!("{NOTES}{ROWS}"), [doc! { "of": "a" }]);
    note(&site, "a");
    let hold = || site.db.update("ocr", doc! {}, doc! { "$set": { "holds": true } });
    site.run_with(&["delete ocr"], hold).exits(1).says("has come under a hold");
    site.run().exits(1).says("Under the hold `holds`");
    assert_eq!(site.db.find("ocr", doc! {}).len(), 1);
}

#[test]
fn a_hold_on_a_version_blocks_its_record() {
    let site = Site::new();
    site.add([record("a")]);
    site.db.update("versions", doc! {}, doc! { "$set": { "holds": ["H"] } });
    assert_eq!(site.run().exits(0).tally()["blocked"], 1);
    site.assert_intact("a");
    site.assert_proven();
}

#[test]
fn a_row_that_names_its_record_in_another_form_keeps_the_record() {
    let [as_text, by_version, by_dbref] = [(); 3].map(|()| ObjectId::new());
    let rows = [
        doc! { "of": as_text.to_hex() },
        doc! { "of": 7 },
        doc! { "of": { "$ref": "documents", "$id": by_dbref } },
    ];
    let site = site(ROWS, rows);
    site.add(
        [as_text, by_version, by_dbref].map(|id| record(&id.to_hex()).with("_id", id).without_versions()),
    );
    site.add([record("7"), record("free")]);
    site.db.insert("versions", record(&by_version.to_hex()).version_rows());
    let ran = site.run().exits(1).says("set `as_text = true`").decides("7", "error", "names it as a number");
    let tally = ran.says("of `versions` names it as text").says("names it as a document").tally();
    assert_eq!([&tally["error"], &tally["disposed"]], [4, 1]);
}

#[test]
fn a_field_that_no_derived_row_has_stops_the_run_until_it_is_accepted() {
    let site = site(&format!("{NOTES}{ROWS}"), []);
    note(&site, "a");
    site.db.insert("ocr", [doc! { "noteId": "a" }]);
    site.dispono("plan --json").exits(1).says("unused_reference");
    site.run().exits(2).says("no row of `ocr` has the field `of`");
    assert_eq!(site.ids("notes"), ["a"]);
    site.dispono("init --remap").exits(0);
    assert_eq!(site.run().exits(0).tally()["disposed"], 1);
}

#[test]
fn a_field_that_derived_rows_once_had_is_still_right_when_the_last_is_gone() {
    let site = site(&format!("{NOTES}{ROWS}"), [doc! { "of": "a" }, doc! { "of_another_kind": "a" }]);
    note(&site, "a");
    assert_eq!(site.run().exits(0).tally()["derived"], 1);
    site.run().exits(0);
}

#[test]
fn a_collection_whose_only_content_is_a_prefix_is_paired() {
    let site = site(&format!("{NOTES}{FILES}"), []);
    note(&site, "a");
    site.run().exits(2).says("there is nothing under `cache/a/`");
    site.add_files(&["cache/a/1"]);
    site.dispono("init").exits(0).says("is paired");
    std::fs::rename(site.folder.path("content"), site.folder.path("away")).unwrap();
    std::fs::create_dir(site.folder.path("content")).unwrap();
    site.run().exits(3).says("has no marker");
    assert_eq!(site.ids("notes"), ["a"]);
    std::fs::rename(site.folder.path("away"), site.folder.path("content")).unwrap();
    assert_eq!(site.run().exits(0).tally()["derived"], 1);
}

#[test]
fn a_place_with_no_derived_file_yet_is_paired_on_the_users_word() {
    let site = site(&format!("{NOTES}{FILES}"), []);
    note(&site, "a");
    site.keep_content("url = \"content\"\nabsent = \"accept\"");
    assert_eq!(site.run().exits(0).tally()["disposed"], 1);
}
