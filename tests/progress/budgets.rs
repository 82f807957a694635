//! A run that is cut short finishes what it began, and the next one goes on from there.

use bson::doc;
use serde_json::Value;

use crate::support::*;

/// Under this rate, batches have 50 records and go one after another.
const RATE: &str = "max_rate = 50";
const NOTES: &str = "[collections.notes]\ndate = \"at\"";

/// A run that is stopped in its `batches`-th read of due documents. A signal stops it as a time budget does,
/// but at an exact step. Returns its counts, and whether it finished.
fn night(site: &Site, batches: usize) -> (Value, bool) {
    let mut run = site.start_run();
    let is_a_batch = |held: &proxy::Held| {
        let command = held.command.to_string();
        held.name.starts_with("find")
            && command.contains("_dispono_alike")
            && command.contains(r#""filter": { "_id""#)
    };
    if let Some(held) = std::iter::from_fn(|| run.next()).filter(is_a_batch).nth(batches - 1) {
        run.terminate();
        drop(held);
    }
    let ran = run.finish();
    ran.of_kind("run_stopped").pop().map_or_else(|| (ran.tally(), true), |tally| (tally, false))
}

fn add_notes(site: &Site, collection: &str, ids: std::ops::Range<i32>, is_held: bool) {
    site.db.insert(
        collection,
        ids.map(|n| doc! { "_id": n, "at": days_ago(1000 - i64::from(n)), "holds": is_held }),
    );
}

fn left(site: &Site, collection: &str) -> usize {
    site.db.find(collection, doc! {}).len()
}

#[test]
fn with_no_grace_each_night_disposes_of_all_that_it_marks() {
    let site = Site::mapped(&format!("{RATE}\n{NOTES}"));
    add_notes(&site, "notes", 0..150, false);
    for gone in [50, 100] {
        let (tally, _) = night(&site, 1);
        assert_eq!([&tally["marked"], &tally["disposed"]], [50, 50]);
        assert_eq!(left(&site, "notes"), 150 - gone);
    }
}

#[test]
fn with_a_grace_what_is_marked_goes_before_more_is_marked() {
    let site = Site::mapped(&format!("{RATE}\n{NOTES}\ngrace = \"7d\""));
    add_notes(&site, "notes", 0..150, false);
    assert_eq!(night(&site, 1).0["marked"], 50);
    site.end_grace();
    let (tally, _) = night(&site, 1);
    assert_eq!([&tally["marked"], &tally["disposed"]], [0, 50]);
    assert_eq!(site.run().exits(0).tally()["marked"], 100);
}

#[test]
fn more_held_records_than_one_night_can_read_do_not_keep_the_others() {
    for limit in [1000, 20] {
        let site = Site::mapped(&format!("{RATE}\nmax_disposals = {limit}\n{NOTES}"));
        add_notes(&site, "notes", 0..100, true);
        add_notes(&site, "notes", 100..110, false);
        let nights = (1..10).find(|_| night(&site, 1).0["disposed"] == 10);
        // Under the lower limit, the brake's count takes two nights, and serves for the next two.
        assert!(matches!((limit, nights), (1000, Some(3)) | (20, Some(7))), "{limit}: {nights:?}");
        assert_eq!(site.run().exits(0).tally()["blocked"], 100);
        assert_eq!(site.db.get("dispono_meta", "bookmarks"), None);
    }
}

#[test]
fn the_brakes_count_goes_on_across_runs_and_nothing_is_marked_before_it_is_complete() {
    for come_in_ahead in [false, true] {
        let site = Site::mapped(&format!("{RATE}\nmax_disposals = 60\n{NOTES}"));
        add_notes(&site, "notes", 0..50, come_in_ahead);
        add_notes(&site, "notes", 50..100, true);
        add_notes(&site, "notes", 100..120, false);
        assert_eq!(night(&site, 1).0["marked"], 0);
        if come_in_ahead {
            add_notes(&site, "notes", -50..0, false);
        }
        assert_eq!(site.run().exits(1).says("The brake holds").tally()["marked"], 0);
    }
}

#[test]
fn the_brake_counts_again_once_a_hold_is_released() {
    let site = Site::mapped(&format!("{RATE}\nmax_disposals = 60\n{NOTES}"));
    add_notes(&site, "notes", 0..100, false);
    site.dispono("hold place audit --where true --reason Letter").exits(0);
    assert!(!night(&site, 1).1);
    site.dispono("hold release audit --reason Mistake").exits(0);
    assert_eq!(site.run().exits(1).says("The brake holds").tally()["marked"], 0);
}

#[test]
fn collections_take_turns_under_a_time_budget() {
    let site =
        Site::mapped(&format!("{RATE}\ntime_budget = \"4s\"\n{NOTES}\n[collections.others]\ndate = \"at\""));
    add_notes(&site, "notes", 0..900, false);
    add_notes(&site, "others", 0..10, false);
    // However slow the machine, the second night begins with the other collection.
    for _ in 0..4 {
        let stopped = site.run().exits(3).says("time budget").of_kind("run_stopped").remove(0);
        assert_eq!(stopped["marked"], stopped["disposed"]);
        if left(&site, "others") == 0 {
            return;
        }
    }
    panic!("the second collection never had its turn");
}
