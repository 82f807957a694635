//! Runs on records that have no due dates of their own.

use bson::{Bson, bson, doc};

use crate::support::*;

const STAMP: &str = "lifecycle.dispono";

pub fn schedule(site: &Site, years_of_long: u32) {
    let rows = format!(
        "SHORT,short,created,1y,destroy\nLONG,long,created,{years_of_long}y,destroy\nLEFT,staff,left,1y,destroy"
    );
    site.folder.write(
        "policies/schedule.csv",
        format!("id,classes,trigger,period,action\n{rows}\nKEEP,deed,,,permanent"),
    );
}

fn site_with(records: impl IntoIterator<Item = platform::Record>) -> Site {
    let site = Site::new();
    schedule(&site, 900);
    site.add(records);
    site
}

fn stamp(site: &Site, id: &str) -> Option<Bson> {
    site.document(id).get_document("lifecycle").unwrap().get("dispono").cloned()
}

#[test]
fn a_run_stamps_new_records_and_leaves_the_platforms_fields_alone() {
    let stored = unscheduled("stored").with("class", "short").with(DUE, date("2999-01-01"));
    let site =
        site_with(["short", "long", "staff", "deed"].map(unscheduled).into_iter().chain([stored.clone()]));
    let before = site.db.dump();
    let plan = site.dispono("plan").exits(0).says("5  to stamp").says("1  to mark");
    assert_eq!(plan.stdout.matches("[everything]").count(), 1);
    assert_eq!(site.db.dump(), before);

    assert_eq!(site.run().exits(0).tally()["stamped"], 5);
    site.assert_destroyed("short");
    site.dispono("show short").says("under schedule SHORT").says("2011-01-01");
    site.dispono("show staff").says("awaits    left");
    assert_eq!(
        stamp(&site, "long"),
        Some(bson!({ "format": 1, "awaits": "date", "due": date("2910-01-01") }))
    );
    let expected = bson!({ "format": 1, "awaits": "platform", "due": date("2011-01-01") });
    assert_eq!(site.document("stored"), stored.with(STAMP, expected).document);
    site.dispono("plan --json --as-of 2910-01-01").exits(0).decides("long", "dispose", "");
}

#[test]
fn records_that_wait_are_not_read_again_until_their_wait_is_over() {
    let events = bson!({ "left": null, "hired": date("2001-01-01") });
    let waiting = |n: usize| {
        let record = unscheduled(&n.to_string()).with("class", ["long", "staff", "deed", "short"][n % 4]);
        record
            .with("lifecycle.events", &events)
            .with(DUE, date(if n % 4 == 3 { "2999-01-01" } else { "2001-01-01" }))
    };
    let site = site_with((0..800).map(waiting));
    assert_eq!(site.run().exits(0).tally()["stamped"], 800);

    site.edit("1", doc! { "lifecycle.events.left": date("2020-01-01") });
    site.edit("5", doc! { "lifecycle.events.left": ["2020-01-01"] });
    site.edit("9", doc! { "lifecycle.events.left": 20_200_101 });
    site.edit("13", doc! { "lifecycle.events.left": bson::DateTime::now() });
    site.edit("3", doc! { DUE: date("2020-01-01") });
    for _ in 0..2 {
        site.assert_reads_little(|| drop(site.run().exits(1).decides("9", "error", "is a number")));
    }
    ["1", "5", "3"].iter().for_each(|id| site.assert_destroyed(id));
    site.assert_intact("13");
    assert_eq!(site.steps("17"), [""; 0]);
}

#[test]
fn a_stamp_is_only_a_cache() {
    let site = site_with(["long", "staff", "deed"].map(unscheduled));
    site.run().exits(0);
    let (right, forged) = (site.db.dump(), doc! { "format": 1, "awaits": "date", "due": date("2001-01-01") });
    site.edit("long", doc! { STAMP: &forged });
    site.edit("deed", doc! { STAMP: "garbage" });
    site.edit("staff", doc! { STAMP: &forged });
    site.run().exits(0);
    assert!(right.contains(&(site.db.find("documents", doc! {}), "documents".into())));

    // Not even one that is forged between the stamping and the mark.
    let stamped: step::Step = &["update dispono_meta", "commitTransaction", "find dispono_meta"];
    site.run_with(stamped, || site.edit("long", doc! { STAMP: &forged })).exits(0);
    site.assert_intact("long");
}

#[test]
fn a_record_that_the_platform_moves_to_a_shorter_schedule_is_found_by_the_next_recheck() {
    let site = site_with([unscheduled("long")]);
    site.run().exits(0);
    site.edit("long", doc! { "class": "short" });
    site.run().exits(0);
    site.assert_intact("long");
    site.db.update(
        "dispono_meta",
        doc! { "_id": "stamps" },
        doc! { "$set": { "checkedAt": date("2020-01-01") } },
    );
    site.dispono("plan").exits(0).says("1  to mark");
    site.run().exits(0);
    site.assert_destroyed("long");
}

#[test]
fn a_recheck_that_was_stopped_goes_back_for_the_records_that_it_passes_over() {
    let site = site_with([unscheduled("long")]);
    site.run().exits(0);
    site.edit("long", doc! { "class": "short" });
    site.configure("grace = \"0s\"\nrecheck = \"0s\"");
    // The record that the stopped run had checked has gone since, and this one has moved up.
    let passed = bson::bson!([["Stamp documents", 1]]);
    site.db.insert("dispono_meta", [doc! { "_id": "bookmarks", "format": 1, "stops": 1, "passed": passed }]);
    site.run().exits(0);
    site.assert_destroyed("long");
}

#[test]
fn a_changed_schedule_is_reported_until_it_is_previewed_and_applied() {
    let site = site_with([
        unscheduled("long"),
        unscheduled("staff"),
        unscheduled("recent").with("class", "long").with("createdAt", "2800-01-01"),
    ]);
    site.configure("grace = \"0s\"\nrecheck = \"0s\"");
    site.run().exits(0);
    schedule(&site, 2);
    for command in ["plan", "run"] {
        site.dispono(command).exits(1).says("The schedules have changed");
    }
    let before = site.db.dump();
    site.dispono("schedule apply --dry-run")
        .exits(0)
        .says("2  due EARLIER than before, 1 of them at once")
        .says("1  unchanged");
    assert_eq!(site.db.dump(), before);

    site.dispono("schedule apply").exits(0).says("2  due EARLIER").says("Stamps written: 2");
    site.assert_intact("long");
    assert_eq!(site.log().of_kind("schedule_applied")[0]["earlier"], 2);
    site.run().exits(0);
    site.assert_destroyed("long");

    schedule(&site, 3);
    assert_eq!(site.dispono("schedule apply --json").exits(0).of_kind("schedule_preview")[0]["later"], 1);
}

#[test]
fn stamps_from_a_schedule_that_was_taken_back_are_not_trusted() {
    let site = site_with([]);
    site.run().exits(0);
    schedule(&site, 950);
    site.add([unscheduled("long")]);
    site.run().exits(1);
    schedule(&site, 900);
    site.run().exits(1).says("The schedules have changed");
}

#[test]
fn a_schedule_that_is_extended_during_grace_restores_without_being_applied() {
    let site = Site::with_grace();
    schedule(&site, 2);
    site.add([unscheduled("long")]);
    assert_eq!(site.run().exits(0).tally()["marked"], 1);
    schedule(&site, 900);
    site.end_grace();
    site.run().exits(1);
    site.assert_intact("long");
}

#[test]
fn a_record_with_an_unknown_schedule_is_reported_on_every_run() {
    let site = site_with([record("a").with(DUE, date("2999-01-01"))]);
    for _ in 0..2 {
        site.run().exits(1).decides("a", "error", "`FIN-10` is not in `schedule.csv`");
    }
    site.dispono("schedule apply").exits(1).says("1  with no date that can be computed");
}

#[test]
fn a_validator_that_refuses_stamps_is_reported_and_stops_nothing() {
    let site = site_with(
        (0..30).map(|n| unscheduled(&n.to_string()).with("class", "long")).chain([unscheduled("short")]),
    );
    site.db.command(doc! { "collMod": "documents", "validator": { STAMP: { "$exists": false } } });
    let run = site.run().exits(1).says("Allow the field `lifecycle.dispono`");
    assert_eq!(run.of_kind("finding").len(), 1);
    site.assert_destroyed("short");
}

#[test]
fn a_record_kept_past_a_deadline_needs_a_person_unless_it_is_held() {
    let site = Site::new();
    site.folder.write(
        "policies/schedule.csv",
        "id,classes,trigger,period,action,deadline\nS,\"a,b\",created,1y,review,yes",
    );
    site.add([unscheduled("a").held()]);
    site.run().exits(0);
    site.add([unscheduled("b")]);
    site.dispono("plan").exits(1).says("asks for a review (past its deadline)");
    assert_eq!(site.run().exits(1).says("kept past a deadline").tally()["past_deadline"], 1);
    site.add([unscheduled("extended").with("class", "a").with(DUE, date("2999-01-01"))]);
    for _ in 0..2 {
        assert_eq!(site.run().exits(1).tally()["past_deadline"], 2);
    }
}

#[test]
fn a_rehearsal_has_schedules_and_events_too() {
    let folder = bundle(&[
        ("all.cedar", PERMIT_ALL),
        ("schedule.csv", "id,classes,trigger,period,action\nS,a,left,1y,destroy"),
    ]);
    folder.write("documents.json", export([unscheduled("a").without_versions().in_dossier("D").document]));
    folder.write("dossiers.json", export([doc! { "_id": "D" }]));
    for command in ["init", "load documents documents.json", "load dossiers dossiers.json", "schedule apply"]
    {
        folder.dispono(command).exits(0);
    }
    folder.dispono("run").exits(0).says("Nothing is due");
    folder.dispono("event left --dossier D --at 2020-01-01").exits(0);
    folder.dispono("run").exits(0).says("1  marked");
}
