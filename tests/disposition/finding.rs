//! Nothing is skipped silently, and doubt keeps.

use bson::{Bson, DateTime, bson, doc};

use crate::support::*;

#[test]
fn no_policy_lifts_the_hosts_floor() {
    let site = Site::new();
    site.add(["transfer", "review", "permanent", "Destroy"].map(|it| record(it).with(ACTION, it)));
    site.add([
        record("held").held(),
        record("no-action").without(ACTION),
        record("not-due").with(DUE, date("2999-01-01")),
        record("draft").with(STATE, "draft"),
        record("due"),
    ]);
    site.run().exits(1);
    site.log()
        .decides("transfer", "retain", "must be transferred first")
        .decides("review", "needs_approval", "asks for a review")
        .decides("permanent", "retain", "A permanent record")
        .decides("Destroy", "error", "The action `Destroy` is none of")
        .decides("held", "blocked", "lawsuit")
        .decides("no-action", "error", "action` is missing");
    for id in ["transfer", "review", "permanent", "Destroy", "held", "no-action", "not-due"] {
        site.assert_intact(id);
    }
    assert!(site.has_file("files/draft"));
    site.assert_destroyed("due");
}

#[test]
fn thousands_of_held_records_do_not_starve_a_free_one_or_fill_the_log() {
    let site = Site::new();
    let held = |number| record(&format!("held-{number}")).without_versions().held();
    site.add((0..3000).map(held));
    site.add([record("z").with(DUE, date("2021-01-01"))]);
    assert_eq!(site.run().exits(0).tally()["blocked"], 3000);
    site.assert_destroyed("z");

    site.edit("held-7", doc! { HOLDS: ["another"] });
    assert_eq!(site.run().exits(0).tally()["repeated"], 2999);
    assert_eq!(site.log().of_kind("decision").len(), 3000 + 2 + 1);
}

#[test]
fn due_dates_are_read_or_reported() {
    let site = Site::new();
    let (past, future) = (date("2020-01-01"), date("2999-01-01"));
    let unreadable = [
        ("number", bson!(1_577_836_800), "is a number, not a date"),
        ("slashes", bson!("03/04/2020"), "neither `YYYY-MM-DD` nor RFC 3339: `03/04/2020`"),
        ("local", bson!("2020-03-04T10:00:00"), "no UTC offset"),
        ("past-list", bson!([past]), "is a list"),
        ("future-list", bson!([future]), "is a list"),
        ("mixed-list", bson!([past, future]), "is a list"),
        ("empty-list", bson!([]), "is a list"),
        ("seconds", bson!(DateTime::from_millis(1_577_836_800)), "in 1970 or before"),
        ("1969", bson!("1969-07-20"), "in 1970 or before"),
    ];
    site.add(unreadable.iter().map(|(id, due, _)| record(id).with(DUE, due)));
    site.add([
        record("day").with(DUE, "2020-03-04"),
        record("time").with(DUE, "2020-03-04T10:00:00+02:00"),
        record("future").with(DUE, "2999-03-04"),
        record("awaiting").with(DUE, Bson::Null),
        record("undated").with("lifecycle.retention", doc! { "action": "destroy" }),
    ]);
    assert_eq!(site.run().exits(1).tally()["error"], unreadable.len() + 1);
    for (id, _, cause) in unreadable {
        site.log().decides(id, "error", cause);
        site.assert_intact(id);
    }
    site.log()
        .decides("future", "retain", "Not due until 2999-03-04")
        .decides("awaiting", "retain", "awaits the event")
        .decides("undated", "error", "neither a due date nor a schedule");
    site.assert_destroyed("day");
    site.assert_destroyed("time");
}

#[test]
fn the_end_of_time_is_never_due() {
    let site = Site::new();
    let ends = [
        bson!("9999-12-31"),
        bson!("9999-12-31T23:59:59-12:00"),
        bson!(date("9999-12-31")),
        bson!(DateTime::MAX),
    ];
    site.add(ends.iter().enumerate().map(|(number, due)| record(&number.to_string()).with(DUE, due)));
    site.run().exits(0);
    for id in (0..ends.len()).map(|number| number.to_string()) {
        site.assert_intact(&id);
        site.dispono(&format!("show {id}")).exits(0).says("9999-12-31");
    }
}

#[test]
fn a_record_with_20000_versions_goes_with_the_others() {
    let site = Site::new();
    site.add([record("a"), record("large").files((0..20_000).map(|n| format!("large/{n}"))), record("z")]);
    assert_eq!(site.run().exits(0).tally()["copies"]["deleted"], 20_002);
    assert_eq!(site.state("large"), "disposed");
    assert_eq!(std::fs::read_dir(site.folder.path("content/large")).unwrap().count(), 0);
}

#[test]
fn a_record_too_large_to_account_for_is_an_error_and_stops_no_other() {
    let site = Site::new();
    // A control character takes six bytes in the log.
    let long_keys = (0..2000).map(|n| format!("{n}{}", "\u{1}".repeat(900)));
    site.add_rows(&[record("large").files(long_keys)]);
    site.add([record("a")]);
    site.run().exits(1).decides("large", "error", "would be larger than 10 MiB");
    assert_eq!(site.state("large"), "closed");
    site.assert_destroyed("a");
}

#[test]
fn a_policy_that_fails_on_one_record_stops_no_other() {
    let site = Site::new();
    site.folder.write("policies/guest.wasm", guests::permitting("unreachable"));
    site.add([record("a"), record("b").with("class", "odd"), record("c")]);
    site.run().exits(1).decides("b", "error", "Policy `guest.wasm` failed");
    site.assert_destroyed("a");
    site.assert_intact("b");
    site.assert_destroyed("c");
}

#[test]
fn a_record_that_the_database_will_not_mark_stops_no_other() {
    let site = Site::new();
    site.add([record("a"), record("b"), record("c")]);
    let frozen = doc! { "$nor": [{ "_id": "b", STATE: "disposing" }] };
    site.db.command(doc! { "collMod": "documents", "validator": frozen });
    site.run().exits(1).decides("b", "error", "a validator refuses the write, which sets `lifecycle.state`");
    site.assert_destroyed("a");
    site.assert_intact("b");
    site.assert_destroyed("c");
}

#[test]
fn a_ttl_index_on_a_governed_collection_is_reported() {
    let site = Site::new();
    site.db.index("versions", doc! { "name": "expiry", "key": { "at": 1 }, "expireAfterSeconds": 60 });
    for command in ["init", "plan", "run"] {
        site.dispono(command)
            .exits(1)
            .says("The TTL index `expiry` on `versions` deletes whatever the holds say");
    }
}

#[test]
fn a_run_reads_through_indexes_alone() {
    let site = Site::new();
    site.add((0..300).map(|n| record(&format!("later-{n}")).with(DUE, date("2999-01-01"))));
    site.add([record("a").rendition("previews/a"), record("b").held()]);
    site.dispono("init").exits(0);
    site.assert_reads_little(|| drop(site.run().exits(0)));
}

#[test]
fn the_earlier_of_the_two_clocks_decides() {
    const DAY: i64 = 86_400_000;
    for days in [-1, 1] {
        let site = Site::new();
        let between_the_clocks = DateTime::now().timestamp_millis() + days * DAY;
        site.add([record("a").with(DUE, DateTime::from_millis(between_the_clocks)), record("b")]);
        site.start_run_with_skew(2 * days * DAY).finish().exits(0);
        site.assert_intact("a");
        site.assert_destroyed("b");
    }
}

#[test]
fn a_disposing_record_that_has_lost_its_mark_is_reported() {
    let site = Site::with_grace();
    site.add([record("lost"), record("marked")]);
    site.run().exits(0);
    site.db.delete("dispositions", doc! { "_id": "lost" });
    for command in ["plan", "run"] {
        site.dispono(command)
            .exits(1)
            .says("lost  It is `disposing`, but has no mark")
            .says("1  to look into");
    }
}
