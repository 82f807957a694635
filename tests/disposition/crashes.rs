//! Any crash is safe, and no step counts twice.

use bson::doc;

use crate::support::*;

fn fill(site: &Site) {
    for collection in site.db.collections().iter().filter(|name| *name != "dispono_meta") {
        site.db.delete(collection, doc! {});
    }
    std::fs::remove_dir_all(site.checkpoints()).ok();
    site.add_dossier("D");
    site.add([
        record("a").files(["common", "own"]).rendition("preview").in_dossier("D"),
        record("b").files(["common", "common"]).held(),
    ]);
}

#[track_caller]
fn assert_done_once(site: &Site) {
    assert_eq!(site.state("a"), "disposed");
    assert!(!site.has_file("own") && !site.has_file("preview"));
    site.assert_intact("b");
    assert_eq!([site.refs("common"), site.refs("own")], [[2], [0]]);
    assert_eq!(site.steps("a"), ["mark", "claim", "disposed"]);
    assert_eq!(site.steps("b"), ["keep"]);
}

#[test]
fn after_a_crash_at_any_write_or_commit_the_next_run_finishes() {
    let site = Site::new();
    fill(&site);
    site.dispono("init").exits(0);
    let mut crashes = 0;
    for writes_let_through in 0.. {
        fill(&site);
        let mut run = site.start_run();
        // Just before and just after each: between two reads, a crash leaves nothing new.
        let mut follows_a_write = false;
        let mut is_a_new_place = |held: &proxy::Held| {
            let writes = !held.name.starts_with("find") && !held.name.starts_with("list");
            std::mem::replace(&mut follows_a_write, writes) || writes
        };
        let place = std::iter::from_fn(|| run.next()).filter(&mut is_a_new_place).nth(writes_let_through);
        let Some(held) = place else { break };
        println!("crashing before `{}`", held.name);
        run.crash(held);
        if !site.has_file("own") {
            assert!(site.steps("a").contains(&"claim".into()), "the proof comes first");
        }
        site.run().exits(0);
        assert_done_once(&site);
        crashes += 1;
    }
    assert!(crashes > 25, "only {crashes} places");
}

#[test]
fn a_crash_halfway_through_the_deletions_is_finished() {
    let site = Site::new();
    fill(&site);
    site.crash_at(step::CLAIMED);
    assert_eq!(site.steps("a"), ["mark", "claim"]);
    std::fs::remove_file(site.folder.path("content/own")).unwrap();
    site.dispono("plan").exits(0).says("An earlier run claimed it");
    site.run().exits(0);
    site.assert_disposed("a", &[("common", "shared"), ("own", "absent"), ("preview", "deleted")]);
    assert_done_once(&site);
}

#[test]
fn a_commit_whose_reply_is_lost_counts_once() {
    // The driver tries once more by itself.
    for losses_in_a_row in [1, 2] {
        let site = Site::new();
        fill(&site);
        let mut run = site.start_run();
        let mut commits = 0;
        while let Some(held) = run.next() {
            if held.name.starts_with("commitTransaction") {
                commits += 1;
                if commits % (losses_in_a_row + 1) != 0 {
                    held.lose_reply();
                }
            }
        }
        assert!(commits > 10);
        assert_eq!(run.finish().exits(0).tally()["disposed"], 1);
        assert_done_once(&site);
        assert_eq!(site.log().of_kind("run_started").len(), 1);
    }
}

#[test]
fn a_worker_whose_share_is_taken_over_at_any_step_commits_nothing_more() {
    use step::*;
    for step in [SCANNED, MARK_HAS_READ, MARK_COMMITS, CLAIM_HAS_READ, CLAIM_COMMITS, CLAIMED, DESTROYED] {
        let site = Site::new();
        fill(&site);
        let mut afterwards = Vec::new();
        let take_over = || {
            site.end_leases();
            site.run().exits(0);
            assert_done_once(&site);
            afterwards = site.db.dump();
        };
        site.run_with(step, take_over).exits(3).says("lease has ended");
        assert_eq!(site.db.dump(), afterwards, "{step:?}");
    }
}

#[test]
fn a_signal_ends_a_run_between_batches() {
    let site = Site::new();
    fill(&site);
    let mut run = site.start_run();
    let held = run.until(step::MARK_COMMITS);
    run.terminate();
    drop(held);
    run.finish().exits(3).says("stopped by a signal");
    assert_eq!(site.log().of_kind("run_stopped")[0]["marked"], 1);
    assert_eq!(site.log().of_kind("run_stopped")[0]["disposed"], 1);
    assert_eq!(site.db.find("dispono_leases", doc! { "kind": { "$ne": "turn" } }), []);
    assert_done_once(&site);
    site.run().exits(0);
    assert_done_once(&site);
}
