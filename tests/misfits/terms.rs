//! Records that would go early, because their schedule or a key of `bundle.toml` does not fit them.

use bson::{bson, doc};

use crate::support::*;

const SCHEDULES: &str = "id,classes,trigger,period,action,status
SHORT,receipt,created,1y,destroy,
LONG,tax-return,created,50y,destroy,
KEPT,minutes,,,permanent,
SENT,charter,created,5y,transfer,
OLD,receipt,,,permanent,superseded";

fn site() -> Site {
    let site = Site::new();
    site.folder.write("policies/schedule.csv", SCHEDULES);
    site
}

#[test]
fn a_creation_date_is_no_due_date_for_a_class_without_a_schedule() {
    let mapping = "[collections.files]\ndate = \"at\"\ncreated = \"at\"\nclass = \"kind\"";
    let rows = ["receipt", "memo"].map(|kind| doc! { "_id": kind, "kind": kind, "at": days_ago(400) });
    let site = Site::mapped(mapping);
    site.db.insert("files", rows);
    site.run().exits(1).decides("receipt", "error", "`at` only starts its period");
    site.folder.write("policies/schedule.csv", SCHEDULES);
    site.run().exits(1).decides("memo", "error", "no schedule has its class `memo`");
    assert_eq!(site.ids("files"), ["memo"]);
    site.configure(&format!("grace = \"0s\"\n{mapping}\nafter = \"30d\""));
    site.run().exits(0);
    assert_eq!(site.ids("files"), [""; 0]);
}

#[test]
fn a_named_schedule_does_not_destroy_a_class_that_must_be_preserved() {
    let site = site();
    site.add(
        ["minutes", "Minute", "charter", "receipt"].map(|class| unscheduled(class).with(SCHEDULE, "SHORT")),
    );
    site.add([unscheduled("both").with("class", "minutes").with(SCHEDULE, bson!(["SHORT", "KEPT"]))]);
    let ran = site
        .run()
        .exits(1)
        .decides("minutes", "error", "names the schedule `SHORT`, but its class `minutes` is `permanent`")
        .decides("Minute", "error", "`permanent` by schedule `KEPT`")
        .decides("charter", "error", "`transfer`");
    assert_eq!([&ran.tally()["error"], &ran.tally()["disposed"]], [3, 1]);
    site.assert_intact("minutes");
    site.assert_destroyed("receipt");
}

#[test]
fn a_named_schedule_that_is_only_shorter_wins_and_the_plan_counts_it() {
    let site = site();
    site.add(["tax-return", "receipt"].map(|class| unscheduled(class).with(SCHEDULE, "SHORT")));
    site.dispono("plan").exits(0).says("1  of those above name a schedule that is shorter");
    site.run().exits(0);
    site.assert_destroyed("tax-return");
    assert_eq!(site.log().decision("tax-return")["shorter_than_class"], true);
    site.assert_proven();
}

#[test]
fn a_class_does_not_escape_its_schedule_by_a_separator_or_a_plural() {
    let site = site();
    site.add(
        ["Tax_Return", "tax returns", "memo"]
            .map(|class| record(class).with("class", class).without(SCHEDULE)),
    );
    site.run()
        .exits(1)
        .decides("Tax_Return", "error", "nearly matches `tax-return` of schedule `LONG`")
        .decides("tax returns", "error", "`LONG`");
    site.assert_destroyed("memo");
}

#[test]
fn a_key_of_the_manifest_takes_effect_or_is_refused() {
    let attribute = |path| format!("attributes.a = {{ path = {path:?}, type = \"bool\", optional = true }}");
    let with = |manifest: &str| bundle(&[("all.cedar", PERMIT_ALL), ("bundle.toml", manifest)]);
    for path in ["sizes.*.locked", "items[0].locked", "metadata. locked"] {
        with(&attribute(path)).is_refused("would match no field", "in full");
    }
    with("events = [\"claim*\"]").is_refused("would match no field", "in full");
    with("sandbox.fuel = 1000").is_refused("has no component", "policy build");
    with("events = [\"born\"]\nprivate_events = [\"bron\"]").is_refused("no event `bron`", "`born`");
    with("fiscal_year_start = \"10-01\"").dispono("policy check policies").exits(1).says("changes no date");

    let records = [
        record("list").with("items", bson!([{ "locked": true }])),
        record("map").with("items.0.locked", true),
    ];
    let ran = with(&attribute("items.0.locked")).eval(records).decides("list", "error", "`items` is a list");
    assert_eq!(ran.decision("map")["withheld"][0], "a");
}
