//! Undoing a mark.

use crate::support::*;

#[test]
fn a_restored_record_is_not_marked_again_until_it_is_reviewed() {
    let site = Site::secured(r#"grace = "7d""#);
    site.add([record("a"), record("b"), record("approved").with(ACTION, "review")]);
    site.by("clerk", "review approve approved").exits(0);
    site.run().exits(0);
    site.by("counsel", "restore a nobody").exits(2).says("no record has");
    site.by("counsel", "restore INV-a approved --reason 'Still needed'").exits(0).says("2  restored");
    site.by("counsel", "restore a").exits(1).says("It is not marked");
    site.configure(&format!("grace = \"0s\"{}", secured::ROLES));
    site.run().exits(0);
    site.assert_destroyed("b");
    for id in ["a", "approved"] {
        site.assert_intact(id);
        site.log().decides(id, "needs_approval", "Restored by `counsel`");
    }
    let entry = site.log().of_kind("restored").remove(0);
    assert_eq!([&entry["actor"]["name"], &entry["reason"]], ["counsel", "Still needed"]);
    site.by("clerk", "review list").says("waiting 0 days  for reviewer").says("Still needed");
    site.by("counsel", "restore b").exits(1).says("It was destroyed on");

    site.by("clerk", "review approve a").exits(0);
    site.run().exits(0);
    site.assert_destroyed("a");
    site.assert_intact("approved");
}

#[test]
fn a_whole_run_is_restored_and_no_other() {
    let site = Site::with_grace();
    site.add([record("gone")]);
    site.add((0..600).map(|n| record(&n.to_string()).without_versions()));
    let run = site.run().tally()["run"].as_str().unwrap().to_owned();
    let old = bson::doc! { "$set": { "at": date("2020-01-01") } };
    site.db.update("dispositions", bson::doc! { "_id": "gone" }, old);
    site.add([record("other")]);
    site.run().exits(0);

    site.dispono("restore --run 65f1c0de9a1b2c3d4e5f6071").exits(2).says("there is no run");
    let ran = site.dispono(&format!("restore --run {run} --json")).exits(1);
    assert_eq!(ran.of_kind("restore")[0]["restored"], 600);
    assert_eq!(Vec::from_iter(ran.of_kind("too_late").iter().map(|it| &it["id"])), ["gone"]);
    let tally = site.run().exits(0).tally();
    assert_eq!([&tally["needs_approval"], &tally["marked"], &tally["waiting"]], [600, 0, 1]);
}

#[test]
fn restoring_a_run_reaches_the_records_that_a_hold_has_unmarked_already() {
    let site = Site::with_grace();
    site.add([record("a"), record("b")]);
    let run = site.run().tally()["run"].clone();
    site.dispono("hold place case --record a --reason r").exits(0);
    site.dispono(&format!("restore --run {run}")).exits(0).says("2  restored");
    site.dispono(&format!("restore --run {run}")).exits(0).says("None of its marks is left");
    site.dispono("hold release case --reason r").exits(0);
    assert_eq!(site.run().exits(0).tally()["needs_approval"], 2);
    site.dispono("review list").says("Nobody can approve as `reviewer`");
}
