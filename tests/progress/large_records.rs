//! No record is so large that it stops the others, or a command.

use bson::doc;
use bson::oid::ObjectId;

use crate::support::*;

fn mib(count: f64) -> String {
    "x".repeat((count * f64::from(1 << 20)) as usize)
}

#[test]
fn a_logged_attribute_that_is_too_large_is_an_error_for_its_record_alone() {
    let site = Site::new();
    site.folder.write(
        "policies/bundle.toml",
        "[attributes]\nnote = { path = \"note\", type = \"string\", log = true }",
    );
    site.add(["a", "b"].map(|id| record(id).with("note", mib(12.0))));
    site.add([record("small").with("note", "short")]);
    site.run().exits(1).decides("a", "error", "more than 4 MiB").decides("b", "error", "more than 4 MiB");
    site.assert_destroyed("small");
    site.dispono("log verify").exits(0);
}

#[test]
fn pages_that_are_too_large_for_one_read_are_sealed() {
    let site = Site::new();
    let (at, run) = (date("2020-01-01"), ObjectId::new().to_hex());
    let entry = format!(
        r#"{{"format":1,"at":"2020-01-01T00:00:00Z","run":"{run}","kind":"finding","reason":"{}"}}"#,
        mib(11.0)
    );
    let page = |n: i32| {
        doc! {
            "_id": n.to_string(), "format": 1, "at": at, "run": &run, "records": [], "entries": [&entry], "pending": true,
        }
    };
    site.db.insert("dispono_log", (0..3).map(page));
    site.add([record("a")]);
    site.run().exits(0);
    site.assert_destroyed("a");
    site.dispono("log verify").exits(0);
}

#[test]
fn a_record_with_more_version_rows_than_one_read_holds_can_be_reviewed() {
    let site = Site::secured(r#"grace = "0s""#);
    site.add([record("a").with(ACTION, "review").files(["1", "2", "3"])]);
    site.db.update("versions", doc! {}, doc! { "$set": { "text": mib(11.0) } });
    assert_eq!(site.by("clerk", "review list --json").exits(0).lines()[0]["id"], "a");
    site.by("clerk", "review approve a").exits(0);
    assert_eq!(site.run().exits(0).tally()["disposed"], 1);
}

#[test]
fn a_stub_that_could_not_be_written_is_found_before_the_claim() {
    let site = Site::new();
    site.add([record("large").with("lifecycle.notes", mib(15.5)), record("small")]);
    site.run().exits(1).decides("large", "error", "stub would be larger");
    site.assert_intact("large");
    site.assert_destroyed("small");
}

#[test]
fn a_hold_with_more_rows_than_one_read_holds_is_shown_and_released() {
    let site = Site::mapped("[collections.notes]\ndate = \"at\"");
    let ids = Vec::from_iter((0..4200).map(|n| format!("n{n}")));
    site.db.insert(
        "notes",
        ids.iter().map(|id| doc! { "_id": id, "at": days_ago(if id == "n0" { 1 } else { -9 }) }),
    );
    // 2,000 characters of four bytes each.
    let (records, reason) = (ids.join(" --record "), "𝄞".repeat(2000));
    site.dispono(&format!("hold place case --record {records} --reason {reason}")).exits(0);
    assert_eq!(site.run().exits(0).tally()["blocked"], 1);
    site.dispono("hold release case --reason over").exits(0);
    assert_eq!(site.db.find("dispono_holds", doc! {}), []);
    assert_eq!(site.run().exits(0).tally()["disposed"], 1);
}

#[test]
fn batches_of_large_records_are_halved() {
    let site = Site::new();
    site.add((0..6).map(|n| record(&n.to_string()).with("lifecycle.notes", mib(4.0))));
    let (mut run, mut most) = (site.start_run(), 0);
    while let Some(held) = run.next() {
        if held.name.starts_with("insert dispositions") {
            most = most.max(held.command.get_array("documents").unwrap().len());
        }
    }
    assert_eq!((most, &run.finish().exits(0).tally()["disposed"]), (3, &6.into()));
}
