//! No bytes go that another record needs, and none stay that nobody needs.

use std::time::{Duration, Instant};

use bson::doc;

use crate::support::*;

fn findings(run: &Ran) -> Vec<serde_json::Value> {
    run.of_kind("finding").iter().map(|line| line["finding"].clone()).collect()
}

#[test]
fn a_rendition_shared_with_a_held_record_stays() {
    let site = Site::new();
    site.add([record("a").rendition("logo"), record("b").rendition("logo").held()]);
    site.run().exits(0);
    site.assert_disposed("a", &[("files/a", "deleted"), ("logo", "shared")]);
    site.assert_intact("b");
}

#[test]
fn a_key_stays_whether_a_survivor_names_it_as_object_or_as_rendition() {
    let site = Site::new();
    site.add([record("a").files(["x"]).rendition("y"), record("b").files(["y"]).rendition("x").held()]);
    site.run().exits(0);
    site.assert_disposed("a", &[("x", "shared"), ("y", "shared")]);
    assert_eq!([site.refs("x"), site.refs("y")], [[0], [1]]);

    site.edit("b", doc! { HOLDS: [] });
    site.run().exits(0);
    site.assert_disposed("b", &[("x", "deleted"), ("y", "deleted")]);
}

#[test]
fn a_count_that_is_too_low_keeps_the_bytes_and_is_reported() {
    let site = Site::new();
    site.add([record("a").files(["x"]), record("b").files(["x"]).held()]);
    site.set_refs("x", 1);
    assert_eq!(findings(&site.run().exits(1)), ["count_too_low"]);
    site.assert_disposed("a", &[("x", "shared")]);
    site.assert_intact("b");
}

#[test]
fn a_count_that_no_version_explains_is_an_error() {
    let site = Site::new();
    site.add([
        record("high").files(["x", "y"]),
        record("text"),
        record("rowless"),
        record("other").files(["y"]),
    ]);
    site.set_refs("x", 2);
    site.set_refs("files/text", "1");
    site.db.delete("objects", doc! { "key": "files/rowless" });
    site.run()
        .exits(1)
        .decides("high", "error", "`x` has more references than versions")
        .decides("text", "error", "no whole number")
        .decides("rowless", "error", "has no row in `objects`");
    ["high", "text", "rowless"].iter().for_each(|id| site.assert_intact(id));
    site.assert_disposed("other", &[("y", "shared")]);
}

#[test]
fn a_record_that_fails_at_its_claim_keeps_what_it_shares_with_its_batch() {
    let site = Site::new();
    site.add([record("a").rendition("logo"), record("b").rendition("logo")]);
    site.run_with(step::CLAIM_HAS_READ, || site.set_refs("files/a", 2)).exits(1);
    site.assert_intact("a");
    site.assert_disposed("b", &[("files/b", "deleted"), ("logo", "shared")]);
}

#[test]
fn two_versions_of_one_object_release_both_references() {
    let site = Site::new();
    site.add([record("a").files(["x", "x", "y", "y"]), record("b").files(["y"]).held()]);
    assert_eq!(site.run().exits(0).tally()["copies"]["deleted"], 1);
    site.assert_disposed("a", &[("x", "deleted"), ("y", "shared")]);
    assert_eq!([site.refs("x"), site.refs("y")], [[0], [1]]);
}

#[test]
fn a_marked_owner_that_is_then_held_keeps_the_bytes() {
    let site = Site::with_grace();
    site.add([record("a").files(["x"]), record("b").files(["x"])]);
    site.run().exits(0);
    site.hold("b");
    site.end_grace();
    site.run().exits(0);
    site.assert_disposed("a", &[("x", "shared")]);
    site.assert_intact("b");
    assert_eq!(site.refs("x"), [1]);
}

#[test]
fn an_owner_that_is_still_in_grace_keeps_the_bytes() {
    let site = Site::with_grace();
    site.add([record("a").rendition("logo")]);
    site.run().exits(0);
    site.end_grace();
    site.add([record("b").rendition("logo")]);
    site.run().exits(0);
    assert_eq!(site.state("b"), "disposing");
    site.assert_disposed("a", &[("files/a", "deleted"), ("logo", "shared")]);
}

#[test]
fn the_last_two_owners_in_one_batch_take_the_bytes_along() {
    let site = Site::new();
    site.add(["a", "b"].map(|id| record(id).files(["x"]).rendition("logo")));
    site.run().exits(0);
    site.assert_disposed("a", &[("logo", "deleted"), ("x", "deleted")]);
    site.assert_disposed("b", &[("logo", "deleted"), ("x", "deleted")]);
}

#[test]
fn the_last_two_owners_in_two_batches_at_once_take_the_bytes_along() {
    let owners: [fn(&str) -> platform::Record; 2] =
        [|id| record(id).rendition("x"), |id| record(id).files(["x"])];
    for owner in owners {
        let site = Site::with_grace();
        // Marks are taken up in the order in which they were made, 500 to a batch.
        let others = (0..500).map(|n| record(&format!("other-{n}")).without_versions());
        for records in [vec![owner("a")], others.collect(), vec![owner("z")]] {
            site.add(records);
            site.run().exits(0);
        }
        site.end_grace();
        let mut run = site.start_run();
        // Each has seen the other as a survivor before either writes.
        let both = [run.until(&["update documents"]), run.until(&["update documents"])];
        drop(both);
        assert_eq!(run.finish().exits(0).tally()["disposed"], 502);
        assert!(!site.has_file("x"));
    }
}

#[test]
fn a_survivor_is_found_behind_thousands_of_claimed_owners() {
    let site = Site::new();
    site.add([record("a").files(["x"; 2500]).rendition("y"), record("b").files(["x"]).held()]);
    site.crash_at(step::CLAIMED);
    site.set_refs("x", 0);
    site.run().exits(0);
    site.assert_disposed("a", &[("x", "shared"), ("y", "deleted")]);
}

#[test]
fn tenants_touch_neither_each_others_counts_nor_bytes() {
    let site = Site::new();
    site.add([record("b").with("tenant", "beta").files(["acme/x", "common"]).held()]);
    site.add([record("a").files(["acme/x", "common"])]);
    // The same digest as `acme/x`, under a key of its own.
    for (collection, filter, path) in [
        ("objects", doc! { "_id.tenant": "beta", "key": "acme/x" }, "key"),
        ("versions", doc! { "documentId": "b", "object.key": "acme/x" }, "object.key"),
    ] {
        site.db.update(collection, filter, doc! { "$set": { path: "beta/x" } });
    }
    site.folder.write("content/beta/x", "x");
    site.run().exits(0);
    site.assert_disposed("a", &[("acme/x", "deleted"), ("common", "shared")]);
    assert!(site.has_file("beta/x"));
    assert_eq!([site.refs("beta/x"), site.refs("common")], [vec![1], vec![0, 1]]);
}

#[test]
fn an_upload_before_the_claim_commits_keeps_the_bytes() {
    let site = Site::new();
    site.add([record("a"), record("new").held()]);
    site.run_with(step::CLAIM_HAS_READ, || assert!(site.upload("new", "files/a"))).exits(0);
    site.assert_disposed("a", &[("files/a", "shared")]);
}

#[test]
fn the_guard_refuses_an_upload_between_check_and_deletion() {
    let site = Site::new();
    site.db.command(doc! { "collMod": "objects", "validator": { "key": { "$type": "string" } } });
    site.add([record("a")]);
    site.dispono("init --guard").exits(0);
    site.run_with(step::CLAIMED, || assert!(!site.upload("new", "files/a"))).exits(0);
    site.assert_destroyed("a");
    assert!(site.upload("new", "files/other"));
    let own_rule = site.db.try_update("objects", doc! {}, doc! { "$set": { "key": 1 } });
    assert!(own_rule.is_err(), "the platform's validator must stay in force");
}

#[test]
fn without_the_guard_such_an_upload_is_reported_as_lost_until_it_is_mended() {
    let site = Site::new();
    site.add([record("a")]);
    site.run_with(step::CLAIMED, || assert!(site.upload("new", "files/a")))
        .exits(1)
        .says("CONTENT LOST: `files/a`");
    site.end_quarantine();
    assert_eq!(findings(&site.run().exits(1)), ["content_lost"]);

    site.folder.write("content/files/a", "uploaded again");
    site.run().exits(0);
    assert!(site.has_file("files/a"));
}

#[test]
fn a_rendition_that_is_named_between_check_and_deletion_is_reported_as_lost() {
    let site = Site::new();
    site.add([record("a").rendition("logo")]);
    let run = site.run_with(step::CLAIMED, || site.add([record("b").rendition("logo").held()]));
    run.exits(1).says("CONTENT LOST: `logo`");
}

#[test]
fn a_resumed_run_spares_what_has_gained_an_owner_since_the_claim() {
    let site = Site::new();
    site.add([record("a").files(["named", "counted"])]);
    site.crash_at(step::CLAIMED);
    site.add([record("b").rendition("named").held()]);
    site.set_refs("counted", 1);
    site.run().exits(1).says("gained a reference since the claim");
    site.assert_copies("a", &[("counted", "pending"), ("named", "shared")]);
    assert!(site.has_file("named") && site.has_file("counted"));
}

#[test]
fn content_can_be_uploaded_again_after_the_quarantine_and_no_late_worker_deletes_it() {
    let site = Site::new();
    site.configure("grace = \"0s\"\nquarantine = \"60s\"");
    site.add([record("a")]);
    site.dispono("init --guard").exits(0);
    let meanwhile = || {
        // A twentieth of the quarantine.
        let too_late = Instant::now() + Duration::from_secs(3);
        site.end_leases();
        site.run().exits(0);
        site.assert_destroyed("a");
        site.run().exits(0);
        assert!(!site.upload("new", "files/a"));
        site.end_quarantine();
        site.run().exits(0);
        assert!(site.upload("new", "files/a"));
        std::thread::sleep(too_late.saturating_duration_since(Instant::now()));
    };
    site.run_with(step::CLAIMED, meanwhile).exits(3);
    assert!(site.has_file("files/a"));
    assert_eq!(site.steps("a"), ["mark", "claim", "disposed"]);
}

#[test]
fn a_tombstone_outlives_the_quarantine_while_its_deletion_is_still_to_come() {
    let site = Site::new();
    site.add([record("a")]);
    site.crash_at(step::CLAIMED);
    site.hold("a");
    site.end_quarantine();
    site.run().exits(1);
    assert!(site.db.find("objects", doc! {})[0].contains_key("tombstone"));
}

#[test]
fn bytes_that_are_kept_for_a_record_that_is_gone_are_reported() {
    let site = Site::new();
    site.add([record("a").files(["x"]), record("gone").files(["x"])]);
    site.db.delete("documents", doc! { "_id": "gone" });
    assert_eq!(findings(&site.run().exits(1)), ["orphaned_version"]);
    site.assert_disposed("a", &[("x", "shared")]);
}
