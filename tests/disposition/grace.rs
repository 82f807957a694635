//! Between MARK and CLAIM, anything may change. Today's record and today's policy decide.

use bson::{bson, doc};

use crate::support::*;

fn marked<const N: usize>(records: [platform::Record; N]) -> Site {
    let site = Site::with_grace();
    site.add(records);
    assert_eq!(site.run().exits(0).tally()["marked"], N);
    site
}

#[test]
fn content_stays_until_grace_is_over() {
    let site = marked([record("a")]);
    assert_eq!(site.state("a"), "disposing");
    assert_eq!(site.document("a").get_i32("recordVersion").unwrap(), 2);
    site.assert_copies("a", &[("files/a", "pending")]);

    site.age_marks(7 * 24 - 1);
    assert_eq!(site.run().exits(0).tally()["waiting"], 1);
    assert!(site.has_file("files/a"));
    assert_eq!(site.refs("files/a"), [1]);

    site.end_grace();
    site.run().exits(0);
    site.assert_destroyed("a");
    assert_eq!(site.steps("a"), ["mark", "claim", "disposed"]);
}

#[test]
fn a_due_date_extended_after_the_scan_keeps_the_record() {
    for step in [step::SCANNED, step::MARK_HAS_READ, step::CLAIM_HAS_READ] {
        let site = Site::new();
        site.add([record("a")]);
        site.run_with(step, || site.edit("a", doc! { DUE: date("2999-01-01") })).exits(0);
        site.assert_intact("a");
        site.log().decides("a", "retain", "Not due until 2999");
    }
}

#[test]
fn retention_extended_during_grace_keeps_the_record() {
    let site = marked([record("later"), record("permanent"), record("rescheduled")]);
    site.edit("later", doc! { DUE: date("2999-01-01") });
    site.edit("permanent", doc! { ACTION: "permanent" });
    site.edit("rescheduled", doc! { "lifecycle.retention": { "scheduleId": "HR-75", "action": "destroy" } });
    site.end_grace();
    assert_eq!(site.run().exits(0).tally()["restored"], 3);
    ["later", "permanent", "rescheduled"].iter().for_each(|id| site.assert_intact(id));
}

#[test]
fn a_version_added_during_grace_gets_a_grace_of_its_own() {
    let site = marked([record("a")]);
    assert!(site.upload("a", "files/late"));
    site.end_grace();
    site.run().exits(0);
    site.assert_intact("a");
    site.log().decides("a", "retain", "Its content changed during grace");

    site.run().exits(0);
    site.end_grace();
    site.run().exits(0);
    site.assert_disposed("a", &[("files/a", "deleted"), ("files/late", "deleted")]);
}

#[test]
fn restoring_keeps_pointers_that_were_set_during_grace() {
    let site = marked([record("a").rendition("previews/old")]);
    assert!(site.upload("a", "files/late"));
    let object = bson!({ "key": "files/late" });
    site.edit("a", doc! { "current.object": &object, HOLDS: ["lawsuit"] });
    site.run().exits(0);
    assert_eq!(site.document("a").get("current"), Some(&bson!({ "object": object })));
}

#[test]
fn a_version_added_after_the_claim_is_kept_and_reported() {
    let site = Site::new();
    site.add([record("a")]);
    let run = site.run_with(step::CLAIMED, || assert!(site.upload("a", "files/late"))).exits(1);
    assert_eq!(run.of_kind("finding")[0]["finding"], "stray_version");
    assert!(site.has_file("files/late"));
    assert_eq!(site.db.find("versions", doc! {}).len(), 1);
}

#[test]
fn todays_policy_decides_and_the_log_has_both_hashes() {
    let site = marked([record("kept").with("class", "contract"), record("gone")]);
    let old = site.log().decision("kept")["policy_hash"].clone();
    site.policy(r#"permit (principal, action, resource) when { resource.class == "invoice" };"#);
    site.end_grace();
    let new = site.run().exits(0).tally()["policy_hash"].clone();
    assert_ne!(old, new);
    site.assert_intact("kept");
    site.assert_destroyed("gone");
    for id in ["kept", "gone"] {
        let entry = site.log().decision(id);
        assert_eq!([&entry["mark"]["policy_hash"], &entry["policy_hash"]], [&old, &new]);
    }
    assert_eq!(site.db.find("dispono_bundles", doc! {}).len(), 2);
}

#[test]
fn rules_see_a_marked_record_as_it_was_before_the_mark() {
    let site = Site::with_grace();
    let manifest = r#"attributes.key = { path = "current.object.key", type = "string" }
                      attributes.edition = { path = "recordVersion", type = "long" }"#;
    site.folder.write("policies/bundle.toml", manifest);
    let permit = r#"permit (principal, action, resource) when {
        resource.state == "closed" && resource.attrs.key like "files/*" && resource.attrs.edition == 1 };"#;
    site.policy(permit);
    site.add([record("held").with("class", "email"), record("gone")]);
    assert_eq!(site.run().exits(0).tally()["marked"], 2);

    let hold = r#"@hold("closed-mail") forbid (principal, action, resource)
                  when { resource.state == "closed" && resource.class == "email" };"#;
    site.policy(&format!("{permit}{hold}"));
    site.end_grace();
    site.run().exits(0);
    site.assert_intact("held");
    site.log().decides("held", "blocked", "closed-mail");
    site.assert_destroyed("gone");
}

#[test]
fn a_record_that_the_platform_reopens_or_deletes_during_grace_keeps_its_content() {
    let site = marked([record("reopened"), record("deleted")]);
    site.edit("reopened", doc! { STATE: "closed" });
    site.db.delete("documents", doc! { "_id": "deleted" });
    site.end_grace();
    site.run().exits(1).decides("deleted", "error", "Someone else deleted it");
    site.assert_intact("reopened");
    assert!(site.has_file("files/deleted"));
}
