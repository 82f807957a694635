//! Dates as applications store them.

use bson::oid::ObjectId;
use bson::{Bson, DateTime, Document, doc};

use crate::support::*;

fn ticks(at: DateTime) -> i64 {
    at.timestamp_millis() * 10_000 + 621_355_968_000_000_000
}

fn made(at: DateTime) -> ObjectId {
    ObjectId::from_parts((at.timestamp_millis() / 1000) as u32, [0; 5], [0; 3])
}

fn in_tokyo(at: DateTime) -> Bson {
    let local = DateTime::from_millis(at.timestamp_millis() + 9 * 3_600_000);
    local.try_to_rfc3339_string().unwrap()[..19].replace('T', " ").into()
}

/// Each form has one document that is due by half an hour, and one that is half an hour short.
#[test]
fn each_declared_form_is_due_at_its_time() {
    type Form = fn(DateTime) -> Document;
    let forms: [(&str, Form); 7] = [
        ("date = \"_id\"\nunit = \"objectid\"", |at| doc! { "_id": made(at) }),
        ("date = \"at\"\nunit = \"ticks\"", |at| doc! { "at": ticks(at) }),
        // .NET stores the local time, and its offset in minutes.
        ("date = \"at\"\nunit = \"ticks\"", |at| doc! { "at": [ticks(at) + 120 * 600_000_000, 120] }),
        ("date = \"at\"\nunit = \"ticks\"", |at| doc! { "at": [ticks(at) - 300 * 600_000_000, -300] }),
        ("date = \"at\"\nzone = \"Asia/Tokyo\"", |at| doc! { "at": in_tokyo(at) }),
        ("date = { latest = [\"a\", \"b\", \"c\"] }", |at| doc! { "a": date("2020-01-01"), "b": at }),
        (
            "date = { first = [\"a\", \"b\", \"c\"] }",
            |at| doc! { "a": null, "b": at, "c": date("2020-01-01") },
        ),
    ];
    let tables = forms
        .iter()
        .enumerate()
        .map(|(n, (lines, _))| format!("[collections.c{n}]\nafter = \"1h\"\n{lines}\n"));
    let site = Site::mapped(&String::from_iter(tables));
    let young = minutes_ago(30);
    for (n, (_, form)) in forms.iter().enumerate() {
        site.db.insert(&format!("c{n}"), [form(minutes_ago(90)), form(young)]);
    }
    site.run().exits(0);
    for (n, (lines, form)) in forms.iter().enumerate() {
        let name = format!("c{n}");
        assert_eq!([site.count(&name), site.db.find(&name, form(young)).len()], [1, 1], "{lines}");
    }
    site.assert_proven();
}

#[test]
fn no_form_is_guessed() {
    let site = Site::mapped("[collections.notes]\ndate = \"at\"");
    let old = days_ago(900);
    let forms =
        [made(old).into(), ticks(old).into(), in_tokyo(old), vec![ticks(old), 0].into(), Bson::Int32(0)];
    site.db.insert("notes", forms.map(|at| doc! { "at": at }));
    assert_eq!(site.run().exits(1).tally()["error"], 5);
}

#[test]
fn zero_means_not_deleted_where_the_mapping_says_so() {
    let site = Site::mapped("[collections.notes]\ndate = \"at\"\nunit = \"milliseconds\"\nzero = \"never\"");
    let notes =
        [doc! { "_id": "live", "at": 0 }, doc! { "_id": "old", "at": days_ago(1).timestamp_millis() }];
    site.db.insert("notes", notes);
    site.run().exits(0);
    assert_eq!(site.ids("notes"), ["live"]);
}

#[test]
fn a_calendar_period_counts_months_and_not_days() {
    let site = Site::mapped("[collections.notes]\ndate = \"at\"\nafter = \"1y 1mo\"");
    site.db.insert("notes", [doc! { "_id": "a", "at": date("2019-03-15") }]);
    assert_eq!(site.run().exits(0).tally()["disposed"], 1);
    assert_eq!(site.log().decision("a")["due"].as_str().unwrap()[..10], *"2020-04-15");
}
