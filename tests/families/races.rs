//! An application that writes to a family while a run is at work on it.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use bson::{Document, doc};

use super::chats::{self, assert_gone, assert_whole};
use crate::support::*;

/// The run has read the family, and has written nothing of it.
const HAS_READ: step::Step = &["find reactions in a transaction"];

/// Makes the edit before each of the run's commands on the family in turn, until it comes too late.
fn an_edit_that_matches_saves_the_family(collection: &str, suffix: &str, fields: &Document) {
    let site = chats::site("", &[]);
    for steps in 0.. {
        let id = format!("c{steps}");
        chats::add(&site, &id);
        let mut run = site.start_run();
        drop(run.until(&["find chats"]));
        let is_near = |name: &str| {
            name.starts_with("commit")
                || name.ends_with("in a transaction")
                    && (name.contains(collection) || name.starts_with("delete"))
        };
        let held = std::iter::from_fn(|| run.next()).filter(|it| is_near(&it.name)).nth(steps).unwrap();
        let (filter, (sender, answers)) = (doc! { "_id": format!("{id}{suffix}") }, mpsc::channel());
        let (came_first, was_matched) = thread::scope(|scope| {
            let db = &site.db;
            scope.spawn(move || {
                sender.send(db.try_update(collection, filter, doc! { "$set": fields }).unwrap())
            });
            // It waits if the run has written the row, and is yet to commit.
            let early = answers.recv_timeout(Duration::from_millis(500));
            let came_first = early.is_ok() && db.get("chats", &id).is_some();
            drop(held);
            run.finish().exits(0);
            (came_first, early.or_else(|_| answers.recv()) == Ok(1))
        });
        if site.count("chats") == 0 {
            assert!(steps > 1 && !came_first && was_matched == (collection == "teams"), "at step {steps}");
            assert_gone(&site, &id);
            break;
        }
        assert_whole(&site, &id);
        site.db.delete("chats", doc! {});
    }
    site.assert_proven();
}

#[test]
fn a_hold_on_a_part_saves_the_family_or_matches_nothing() {
    an_edit_that_matches_saves_the_family("reactions", "-1-r", &doc! { "holds": true });
}

#[test]
fn a_hold_on_a_parent_saves_the_family_or_waits_for_its_claim() {
    an_edit_that_matches_saves_the_family("teams", "-team", &doc! { "legalHold": true });
}

#[test]
fn a_part_that_is_touched_or_given_to_another_record_during_the_claim_stays() {
    let site = chats::site("", &["a", "b", "young"]);
    site.set("chats", "young", doc! { "at": days_ago(1) });
    site.run_with(HAS_READ, || {
        site.set("messages", "a-2", doc! { "at": days_ago(0) });
        site.set("messages", "b-1", doc! { "chat": "young" });
    })
    .exits(0);
    assert_whole(&site, "a");
    assert_eq!(site.ids("chats"), ["a", "young"]);
    assert!(site.has_file("b.png") && site.db.get("reactions", "b-1-r").is_some());
}

#[test]
fn a_part_that_arrives_during_the_claim_stays_and_is_reported() {
    let site = chats::site("", &["a"]);
    let reply = || site.db.insert("messages", [doc! { "_id": "late", "chat": "a", "at": days_ago(0) }]);
    site.run_with(&["delete messages in a transaction"], reply).exits(1).says("late_part");
    assert_gone(&site, "a");
    assert_eq!(site.ids("messages"), ["late"]);
    site.assert_proven();
}

#[test]
fn a_part_that_arrives_during_the_grace_gets_a_grace_of_its_own() {
    let site = chats::site("grace = \"7d\"", &["a"]);
    site.run().exits(0);
    site.db.insert("reactions", [doc! { "_id": "new", "message": "a-2" }]);
    site.end_grace();
    site.run().exits(0);
    assert_whole(&site, "a");
    site.run().exits(0);
    site.end_grace();
    assert_eq!(site.run().exits(0).tally()["parts"], 4);
}

#[test]
fn a_crash_leaves_a_family_whole_or_is_made_good() {
    let before: step::Step = &["delete messages in a transaction", "commitTransaction"];
    let after: step::Step = &["delete messages in a transaction", "commitTransaction", "find dispono_meta"];
    for (step, rows) in [(before, 2), (after, 0)] {
        let site = chats::site("evidence = \"compact\"", &["a"]);
        site.crash_at(step);
        assert!(site.count("messages") == rows && site.has_file("a.png"));
        site.run().exits(0);
        assert_gone(&site, "a");
        site.dispono("show a").exits(0).says("messages: 2 deleted");
        site.assert_proven();
    }
}
