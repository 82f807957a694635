//! Runs that overlap share the work, and the brake.

use std::process::{Child, Stdio};

use bson::doc;

use crate::support::*;

pub fn start(site: &Site, arguments: &str) -> Child {
    site.folder.command(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

pub fn finish(worker: Child) -> Ran {
    worker.wait_with_output().unwrap().into()
}

/// A rate makes the batches small.
fn site_with(records: usize, settings: &str) -> Site {
    let site = Site::new();
    site.configure(&format!("grace = \"0s\"\n{settings}"));
    site.add((0..records).map(|n| record(&n.to_string())));
    site
}

fn count(site: &Site, state: &str) -> usize {
    site.db.find("documents", doc! { STATE: state }).len()
}

#[test]
fn three_workers_each_do_a_part_and_every_record_goes_once() {
    let site = site_with(300, "max_rate = 30");
    let tallies = [(); 3].map(|()| start(&site, "run --json")).map(|worker| finish(worker).exits(0).tally());
    let part = |name: &str| tallies.clone().map(|tally| tally[name].as_u64().unwrap());
    assert_eq!([part("marked").iter().sum::<u64>(), part("disposed").iter().sum()], [300, 300]);
    assert!(part("disposed").iter().filter(|count| **count > 0).count() > 1, "{tallies:?}");
    assert_eq!(site.log().of_kind("disposed").len(), 300);
    assert_eq!(site.db.find("dispono_leases", doc! { "kind": { "$ne": "turn" } }), []);
    site.dispono("log verify").exits(0);
}

#[test]
fn a_living_workers_share_is_left_to_it() {
    let site = site_with(1, "lease = \"5s\"");
    let rival = || {
        site.add([record("later")]);
        assert_eq!(site.run().exits(0).tally()["disposed"], 1);
        site.assert_intact("0");
        let status = site.dispono("status --json").exits(0).of_kind("status").remove(0);
        assert_eq!(status["workers"][0]["tasks"][0], "mark documents");
    };
    assert_eq!(site.run_with(step::MARK_HAS_READ, rival).exits(0).tally()["disposed"], 1);
}

#[test]
fn a_dead_workers_share_is_taken_over_when_its_lease_ends_despite_its_locks() {
    for step in [step::MARK_COMMITS, step::CLAIM_COMMITS, step::CLAIMED] {
        let site = site_with(2, "lease = \"4s\"");
        let mut run = site.start_run();
        let held = run.until(step);
        run.kill(held);
        let heir = site.dispono("run --json --log-format json").exits(0).says("share taken over");
        assert_eq!(heir.tally()["disposed"], 2);
        assert_eq!(site.steps("0"), ["mark", "claim", "disposed"]);
    }
}

#[test]
fn a_frozen_worker_commits_nothing_even_where_nobody_has_taken_over() {
    let site = site_with(1, "lease = \"3s\"");
    site.mark_only();
    let mut run = site.start_run();
    let held = run.until(step::CLAIM_HAS_READ);
    run.signal("STOP");
    while site.dispono("status --json").of_kind("status")[0]["workers"][0]["alive"] == true {}
    site.dispono("status").says("its lease has ended");
    run.signal("CONT");
    drop(held);
    run.finish().exits(3).says("lease has ended");
    assert_eq!(site.steps("0"), ["mark"]);
}

#[test]
fn the_brake_counts_the_marks_of_all_workers() {
    let site = site_with(2, "max_disposals = 3\nlease = \"5s\"");
    let rival = || {
        site.add([record("c"), record("d")]);
        site.run().exits(1).says("The brake holds");
    };
    site.run_with(step::CLAIMED, rival).exits(1);
    assert_eq!([count(&site, "disposed"), count(&site, "closed")], [2, 2]);
}

#[test]
fn two_batches_that_would_each_fit_under_the_brake_do_not_both_go() {
    let site = site_with(2, "max_disposals = 3\nlease = \"5s\"");
    let mut first = site.start_run();
    let first_reads = first.until(step::MARK_HAS_READ);
    // The second counts two as well, and then finds four.
    let mut second = site.start_run();
    let counted =
        second.until(&["insert dispono_log", "commitTransaction", "find dispono_meta in a transaction"]);
    site.add([record("c"), record("d")]);
    drop(counted);
    drop(second.until(step::MARK_COMMITS));
    let committed = second.until(&["find"]);
    drop(first_reads);
    first.finish().exits(1);
    drop(committed);
    second.finish().exits(1);
    assert_eq!(count(&site, "closed"), 2);
    assert_eq!(site.log().of_kind("brake_latched").len(), 1);
}

#[test]
fn a_worker_that_joins_a_run_shares_what_a_person_has_allowed() {
    let site = site_with(40, "max_disposals = 2\nmax_rate = 5");
    let allowed = start(&site, "run --json --max-disposals 40");
    while count(&site, "closed") == 40 {}
    site.run().exits(0);
    finish(allowed).exits(0);
    assert_eq!(count(&site, "disposed"), 40);
    site.add(["a", "b", "c"].map(record));
    site.run().exits(1).says("The brake holds");
}
