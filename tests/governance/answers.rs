//! A reviewer extends a record, or sends it to transfer or permanent keeping.

use bson::doc;

use crate::copies::transfer::bags;
use crate::support::*;

const ARCHIVE: &str = "grace = \"0s\"\n[archive]\nurl = \"archive\"";

fn to_review(id: &str) -> platform::Record {
    record(id).with(ACTION, "review")
}

#[test]
fn an_extended_record_is_asked_about_again_and_a_permanent_one_never() {
    let site = Site::secured("grace = \"0s\"");
    site.add(["longer", "for-good"].map(to_review));
    site.by("lawyer", "review permanent for-good --reason r").exits(1).says("it needs `reviewer`");
    site.by("clerk", "review extend longer --by 6m --reason r").exits(2).says("or a period");
    site.by("clerk", "review extend longer --by '2 years' --reason Warranty")
        .exits(0)
        .says("1  extended by `clerk`");
    site.by("clerk", "review permanent for-good --reason Charter").exits(0).says("1  made permanent");
    site.policy(PERMIT_ALL);
    site.edit("for-good", doc! { ACTION: "destroy" });
    site.run().exits(0);
    site.log().decides("longer", "retain", "Extended by `clerk` until").decides(
        "for-good",
        "retain",
        "Made permanent by",
    );
    let in_months = |months: i64| jiff::Timestamp::now() + jiff::SignedDuration::from_hours(731 * months);
    site.dispono(&format!("plan --json --as-of {}", in_months(23))).decides("longer", "retain", "Warranty");
    site.dispono(&format!("plan --json --as-of {}", in_months(25))).decides(
        "longer",
        "needs_approval",
        "Warranty",
    );
    site.dispono("plan --json --as-of 9000-01-01").decides("for-good", "retain", "Charter");

    site.by("clerk", "review approve for-good").exits(1).says("has made it permanent");
    site.by("clerk", "review extend for-good --by 1y --reason r").exits(1).says("--overrule");
    site.by("clerk", "review approve for-good --overrule").exits(0);
    site.run().exits(0);
    site.assert_destroyed("for-good");
    site.assert_intact("longer");
    assert_eq!(site.steps("for-good")[..3], ["made_permanent", "keep", "approved"]);
    site.assert_proven();
}

#[test]
fn a_record_that_is_sent_to_transfer_goes_only_with_its_bag_and_every_other_approval() {
    let site = Site::secured("grace = \"0s\"");
    site.policy(&format!(
        r#"{PERMIT_ALL} @approval("legal") forbid (principal, action, resource) when {{ resource.id == "two" && resource.action == "review" }};
           forbid (principal, action, resource) when {{ resource.id == "never" && resource.action == "transfer" }};"#
    ));
    site.add(["a", "two", "never", "undone", "held"].map(to_review));
    site.by("clerk", "review transfer a").exits(1).says("no archive");
    let roles = secured::ROLES;
    site.configure(&format!("{ARCHIVE}\n{roles}"));
    site.init_as_the_administrator();
    site.by("clerk", "review transfer a two never undone held")
        .exits(1)
        .says("4  sent to transfer")
        .says("never is refused");
    site.by("clerk", "review approve a").exits(0).says("had that answer already");
    site.by("clerk", "review approve undone --overrule").exits(0).says("1  approved");
    assert_eq!(site.db.find("dispono_reviews", doc! { "format": 2 }).len(), 3);
    site.hold("held");

    site.configure(&format!("grace = \"0s\"\n{roles}"));
    site.dispono("plan --json").decides("a", "retain", "no archive").decides("undone", "dispose", "");
    site.configure(&format!("{ARCHIVE}\n{roles}"));
    site.run().exits(0);
    site.log().decides("two", "needs_approval", "legal");
    ["a", "undone"].iter().for_each(|id| site.assert_destroyed(id));
    assert_eq!(bags(&site).len(), 1);
    site.by("lawyer", "review approve two").exits(0);
    site.run().exits(0);
    assert_eq!(site.steps("two")[2..], ["approved", "mark", "transferred", "claim", "disposed"]);
    site.assert_intact("held");
    site.assert_proven();
}

#[test]
fn a_marked_flat_document_that_is_sent_to_transfer_gets_its_bag_even_after_a_crash() {
    let user = uzers::get_effective_username().unwrap();
    let tables = format!(
        "[archive]\nurl = \"archive\"\n[roles]\nreviewer = [{user:?}]\n[collections.notes]\ndate = \"at\"\non_expiry = \"review\""
    );
    let site = Site::mapped(&tables);
    site.db.insert("notes", [doc! { "_id": "a", "at": days_ago(1) }]);
    site.dispono("review approve a").exits(0);
    site.mark_only();
    site.dispono("review transfer a").exits(0).says("1  sent to transfer");
    site.crash_at(&["delete notes"]);
    site.end_leases();
    site.dispono("run --time-budget 5min").exits(0);
    assert_eq!((site.count("notes"), bags(&site).is_empty()), (0, false));
    assert_eq!(site.log().of_kind("transferred").len(), 1);
    site.assert_proven();
}
