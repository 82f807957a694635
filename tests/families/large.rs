//! Families that are too large for one transaction.

use bson::doc;

use super::chats::{self, assert_gone, assert_whole};
use crate::support::*;

const MORE: usize = 5200;
const IS_CLAIMED: step::Step = &["update dispositions", "commitTransaction", "find dispositions"];
const FIRST_STEP: step::Step = &["delete messages in a transaction", "commitTransaction"];
const AFTER_A_STEP: step::Step =
    &["delete messages in a transaction", "commitTransaction", "find dispositions"];

/// The chat `a` has the usual parts, and then very many more messages.
fn site(lines: &str) -> Site {
    let (site, at) = (chats::site(lines, &["a"]), days_ago(400));
    site.db.insert("messages", (0..MORE).map(|n| doc! { "_id": format!("m{n:04}"), "chat": "a", "at": at }));
    site
}

#[test]
fn a_large_family_goes_in_steps_and_counts_each_row_once_across_a_crash_and_a_stop() {
    let site = site("evidence = \"compact\"");
    site.set("messages", "m5100", doc! { "files": [{ "path": "last.png" }, { "path": "kept.png" }] });
    site.add_files(&["last.png", "kept.png"]);
    chats::add(&site, "young");
    site.set("messages", "young-2", doc! { "at": days_ago(1), "files": [{ "path": "kept.png" }] });

    site.crash_at(AFTER_A_STEP);
    assert!((3..MORE + 4).contains(&site.count("messages")) && site.db.get("chats", "a").is_some());
    let mut run = site.start_run();
    let held = run.until(FIRST_STEP);
    run.terminate();
    drop(held);
    assert_eq!(run.finish().of_kind("run_stopped").len(), 1);
    site.run().exits(0);

    assert_gone(&site, "a");
    assert_whole(&site, "young");
    assert!(site.count("messages") == 2 && !site.has_file("last.png") && site.has_file("kept.png"));
    site.dispono("show a").exits(0).says("messages: 5202 deleted");
    site.assert_proven();
}

#[test]
fn a_hold_anywhere_in_a_large_family_keeps_all_of_it_even_after_its_claim() {
    let site = site("");
    let hold = |is_set: bool| site.set("messages", "m5199", doc! { "legalHold": is_set });
    hold(true);
    assert_eq!(site.run().exits(0).tally()["blocked"], 1);
    hold(false);
    site.run_with(IS_CLAIMED, || hold(true)).exits(0);
    assert_whole(&site, "a");
    assert!(site.count("messages") == MORE + 2 && site.count("dispositions") == 0);
    site.assert_proven();
}

#[test]
fn a_new_part_or_a_hold_between_steps_keeps_what_is_left_and_says_so() {
    let changes: [fn(&Site); 3] = [
        |site| site.db.insert("reactions", [doc! { "message": "m5199" }]),
        |site| site.set("messages", "m5199", doc! { "legalHold": true }),
        |site| site.set("teams", "a-team", doc! { "legalHold": true }),
    ];
    for change in changes {
        let site = site("");
        site.run_with(AFTER_A_STEP, || change(&site)).exits(1).says("partly_destroyed");
        assert!(site.db.get("messages", "m5199").is_some() && site.ids("chats") == ["a"]);
        site.assert_proven();
    }
}

#[test]
fn a_bad_key_in_the_last_row_keeps_a_large_family_whole() {
    let site = site("");
    site.set("messages", "m5199", doc! { "files": [{ "path": "../outside" }] });
    site.run().exits(1);
    assert_whole(&site, "a");
    assert_eq!(site.count("messages"), MORE + 2);
}
