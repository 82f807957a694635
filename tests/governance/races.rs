//! Holds, rejections and restores against a run in flight, with authentication on.

use std::process::{Child, Stdio};

use bson::doc;

use crate::support::proxy::Held;
use crate::support::*;

const PLACE: &str =
    r#"hold place case --record a --dossier D --where 'resource.class == "email"' --reason r --json"#;

fn start(site: &Site, user: &str, arguments: &str) -> Child {
    let mut command = site.folder.command(arguments);
    command
        .env("DISPONO_STORE_URL", site.url_of(user))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

/// The steps at which a race can end differently: where a transaction begins, and before each write.
fn is_a_step(held: &Held) -> bool {
    held.command.contains_key("startTransaction")
        || !held.name.starts_with("find") && held.name.ends_with("in a transaction")
}

#[test]
fn a_hold_raced_against_each_step_saves_its_records_or_says_that_it_is_too_late() {
    // With no grace, a run claims its own marks in the same transaction, and earlier ones in another.
    race_a_hold(false);
    race_a_hold(true);
}

fn race_a_hold(is_marked_before: bool) {
    let site = Site::secured(r#"grace = "0s""#);
    site.add_dossier("D");
    site.add([record("paired").with(DUE, date("2999-01-01"))]);
    let (mut saved, mut waited, mut late) = (0, 0, 0);
    for steps in 0.. {
        for collection in ["documents", "versions", "objects", "dispositions", "dispono_holds"] {
            site.db.delete(collection, doc! {});
        }
        // A record that was kept last time takes other steps.
        site.db.delete("dispono_last_decisions", doc! {});
        site.add([record("a"), record("b").in_dossier("D"), record("c").with("class", "email")]);
        if is_marked_before {
            site.mark_only();
        }
        let mut run = site.start_run();
        drop(run.until(&["find dispositions"]));
        let Some(held) = std::iter::from_fn(|| run.next()).filter(is_a_step).nth(steps) else { break };
        let was_claimed =
            site.db.get("dispositions", "a").is_some_and(|it| it.get_str("stage").unwrap() != "marked");

        let mut hold = start(&site, "counsel", PLACE);
        let is_in_force = || site.db.find("dispono_holds", doc! {}).len() == 3;
        while !is_in_force() && site.db.get("dispono_fences", "give way").is_none() {
            assert!(hold.try_wait().unwrap().is_none() || is_in_force());
        }
        let came_first = is_in_force() && !was_claimed;
        waited += u32::from(!is_in_force());
        let step = held.name.clone();
        drop(held);
        let ran = run.finish();
        let placed = Ran::from(hold.wait_with_output().unwrap());

        if placed.of_kind("too_late").is_empty() {
            saved += 1;
            placed.exits(0);
            ran.exits(0);
            for id in ["a", "b", "c"] {
                site.assert_intact(id);
            }
        } else {
            late += 1;
            assert!(!came_first, "the hold was in force before the claim, at {step}");
            assert_eq!(placed.exits(1).of_kind("too_late").len(), 3, "at {step}");
        }
    }
    assert!(saved >= 5 && waited >= 5 && late >= 5, "{saved} {waited} {late}");
}

#[test]
fn a_hold_between_claim_and_finalize_keeps_what_is_left() {
    let site = Site::secured(r#"grace = "0s""#);
    site.add([record("a")]);
    let place = r#"hold place case --where 'resource.state == "closed"' --reason r"#;
    let ran = site.run_with(step::CLAIMED, || _ = site.by("counsel", place).exits(1).says("too late"));
    ran.exits(1).says("came under a hold after its claim");
    assert!(site.document("a").contains_key("title"));
    site.by("counsel", "hold release case --reason r").exits(0);
    site.run().exits(0);
    site.assert_destroyed("a");
}

#[test]
fn no_batch_begins_while_a_hold_waits_for_its_turn() {
    let site = Site::new();
    site.add([record("a")]);
    site.db.insert("dispono_fences", [doc! { "_id": "give way", "until": date("2999-01-01") }]);
    let mut run = site.start_run();
    drop(run.until(&["find dispono_fences"; 3]));
    site.assert_intact("a");
    site.dispono("hold place case --record a --reason r").exits(0);
    assert_eq!(run.finish().exits(0).tally()["blocked"], 1);
}

#[test]
fn a_rejection_after_a_transaction_has_read_the_approval_saves_the_record() {
    for step in [step::MARK_HAS_READ, &["update documents"], step::CLAIM_HAS_READ] {
        let site = Site::secured(r#"grace = "0s""#);
        site.add([record("a").with(ACTION, "review")]);
        site.by("clerk", "review approve a").exits(0);
        site.run_with(step, || {
            _ = site.by("clerk", "review reject a --reason r --until 2999-01-01").exits(0)
        })
        .exits(0);
        site.assert_intact("a");
    }
}

#[test]
fn a_restore_after_claim_has_read_the_record_saves_it() {
    let site = Site::secured(r#"grace = "0s""#);
    site.add([record("a")]);
    site.run_with(step::CLAIM_HAS_READ, || _ = site.by("counsel", "restore a").exits(0)).exits(0);
    site.assert_intact("a");
}
