//! Asking what became of a record.

use bson::{Bson, Uuid, bson, oid::ObjectId};

use crate::support::*;

#[test]
fn any_bson_value_can_be_an_id_and_commands_take_it_back() {
    let site = Site::new();
    let ids = [
        bson!(ObjectId::new()),
        bson!(-7),
        bson!(i64::MAX),
        bson!(2.5),
        bson!("$title"),
        bson!(Uuid::new()),
        bson!(date("2001-02-03")),
        bson!({ "year": 2020, "serial": "7" }),
        bson!(true),
    ];
    site.add(ids.iter().enumerate().map(|(number, id)| record(&number.to_string()).with("_id", id)));
    assert_eq!(site.run().exits(0).tally()["copies"]["deleted"], ids.len());
    for (number, id) in ids.into_iter().map(Bson::into_relaxed_extjson).enumerate() {
        for name in [id.to_string(), format!("INV-{number}")] {
            let lines = site.dispono(&format!("show --json '{name}'")).exits(0).lines();
            assert_eq!(lines[0]["disposition"]["stage"], "disposed");
            assert_eq!(lines.iter().map(|line| &line["id"]).collect::<Vec<_>>(), [&id; 4]);
        }
    }
}

#[test]
fn a_null_id_is_kept_because_versions_that_name_no_document_would_match_it() {
    let site = Site::new();
    site.add([record("a").with("_id", Bson::Null)]);
    site.run().exits(1).says("does not name exactly one document");
    assert!(site.has_file("files/a"));
}

#[test]
fn bare_text_must_match_exactly_one_record() {
    let site = Site::new();
    site.add([record("7").held(), record("number").with("_id", 7).with("class", "email")]);
    site.dispono("show 7").exits(2).says("matches more than one record").says(r#"{"$numberInt":"7"}"#);
    site.dispono(r#"show '"7"'"#).exits(0).says("lawsuit").says("The log has nothing about it yet");
    site.dispono(r#"show '{"$numberInt":"7"}'"#).exits(0).says("email");
    for unknown in ["8", r#"'{"$ne":null}'"#] {
        site.dispono(&format!("log show {unknown}")).exits(2).says("no record has the id");
    }
}

#[test]
fn a_marked_record_is_shown_even_while_the_bundle_is_broken() {
    let site = Site::with_grace();
    site.add([record("a"), record("b")]);
    site.run().exits(0);
    site.policy("permit (");
    site.dispono("show a").exits(0).says("disposing, marked on").says("A hold still saves it");
    assert_eq!(site.dispono("log show a --json").exits(0).lines().len(), 1);
}

#[test]
fn text_from_records_cannot_drive_the_terminal() {
    let (site, hostile) = (Site::new(), "x\u{1b}[2J\n\u{202e}");
    site.add([
        record("a").with("class", hostile).with(ACTION, hostile),
        record(hostile).with(HOLDS, hostile),
    ]);
    for command in ["plan", "run", "show a", "log show"] {
        site.dispono(command).says(r"x\u{1b}[2J\n\u{202e}").never_says("\u{1b}").never_says("\u{202e}");
    }
}
