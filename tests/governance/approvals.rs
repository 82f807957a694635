//! Approvals and rejections, by people who are who MongoDB says they are.

use bson::doc;
use serde_json::json;

use crate::support::secured::ROLES;
use crate::support::*;

const LEGAL: &str = r#"@approval("legal") @reason("Legal signs contracts off")
    forbid (principal, action, resource) when { resource.class == "contract" };"#;
const BOTH: &str = r#"@id("two-roles") @approval("legal, Finance") forbid (principal, action, resource);"#;

fn site_with(rule: &str, run: &str) -> Site {
    let site = Site::secured(run);
    site.policy(&format!("{PERMIT_ALL}\n{rule}"));
    site.add([record("a").with("class", "contract")]);
    site
}

fn age_approvals(site: &Site, days: i64) {
    let at = bson::DateTime::from_millis(bson::DateTime::now().timestamp_millis() - days * 86_400_000);
    site.db.update("dispono_reviews", doc! {}, doc! { "$set": { "approvals.$[].at": at } });
}

fn plan(site: &Site) -> Ran {
    site.dispono("plan --json").exits(0)
}

#[test]
fn an_approved_record_goes_and_the_log_says_who_approved_it_and_why() {
    let site = site_with(LEGAL, r#"grace = "7d""#);
    site.run().exits(0);
    site.assert_intact("a");
    site.by("accountant", "review approve a").exits(1).says("it needs `legal`");
    site.by("auditor", "review approve a").exits(2).says("`auditor` does not hold any role");
    site.by("lawyer", "review approve a --role finance").exits(2).says("does not hold the role `finance`");
    site.by("lawyer", "review approve a nobody").exits(2).says("no record has");
    assert_eq!(site.db.find("dispono_reviews", doc! {}), []);

    site.by("lawyer", "review approve INV-a --reason 'No claims'").exits(0).says("1  approved by `lawyer`");
    site.by("lawyer", "review approve a").exits(0).says("had that answer already");
    site.by("auditor", "review list").says("No record awaits approval");
    site.run().exits(0);
    site.end_grace();
    site.run().exits(0);
    site.assert_destroyed("a");
    assert_eq!(site.steps("a"), ["keep", "approved", "mark", "claim", "disposed"]);
    let lawyer = json!({ "name": "lawyer", "source": site.db.0.name(), "authenticated": true });
    let (approved, claim) = (site.log().of_kind("approved").remove(0), site.log().decision("a"));
    assert_eq!([&approved["actor"], &claim["approvals"][0]["by"]], [&lawyer, &lawyer]);
    assert_eq!(
        (&approved["reason"], &claim["rules"]),
        (&json!("No claims"), &json!(["everything", "rules.cedar#2"]))
    );
    assert_eq!(site.db.find("dispono_reviews", doc! {}), []);
    site.by("lawyer", "review reject a --reason r --until 2999-01-01").exits(1).says("it is too late");
}

#[test]
fn the_queue_is_filtered_and_gives_reasons_and_waiting_times() {
    let site = site_with(LEGAL, "");
    let yesterday = bson::DateTime::from_millis(bson::DateTime::now().timestamp_millis() - 90_000_000);
    let review = |id| record(id).with(ACTION, "review").with(SCHEDULE, "HR-5");
    site.add([review("b").with(DUE, yesterday), review("held").held(), record("free")]);
    site.add([review("young").with(DUE, date("2999-01-01"))]);
    for (filter, expected) in [
        ("", &["a", "b"][..]),
        ("--role LEGAL", &["a"]),
        ("--class invoice", &["b"]),
        ("--schedule hr-5 --schedule other", &["b"]),
        ("--role legal --class invoice", &[]),
    ] {
        let listed = site.by("lawyer", &format!("review list --json {filter}")).exits(0).of_kind("waiting");
        assert_eq!(Vec::from_iter(listed.iter().map(|it| &it["id"])), expected, "{filter}");
    }
    site.by("clerk", "review list --field title").says(
        "b (INV-b)  invoice  waiting 1 day  for reviewer: Its schedule asks for a review  A private title",
    );
    for (id, words) in [("held", "is `blocked`"), ("young", "Not due until"), ("free", "is `dispose`")] {
        site.by("clerk", &format!("review approve {id}")).exits(1).says(words);
    }
}

#[test]
fn an_approval_lapses_when_the_record_changes_before_or_during_grace() {
    let site = site_with(LEGAL, r#"grace = "7d""#);
    let changes: [&dyn Fn(u32); 6] = [
        &|n| site.edit("a", doc! { "title": n }),
        &|n| site.db.update("versions", doc! {}, doc! { "$set": { "note": n } }),
        &|n| site.edit("a", doc! { DUE: date(&format!("201{n}-01-01")) }),
        &|n| site.edit("a", doc! { "lifecycle.events.closed": date(&format!("201{n}-01-01")) }),
        &|n| assert!(site.upload("a", &format!("new/{n}"))),
        &|n| {
            site.db.update(
                "versions",
                doc! {},
                doc! { "$push": { "renditions": { "key": format!("preview/{n}") } } },
            )
        },
    ];
    for change in changes {
        for marked in [false, true] {
            site.by("lawyer", "review approve a").exits(0).says("1  approved");
            if marked {
                assert_eq!(site.run().tally()["marked"], 1);
                site.end_grace();
            }
            change(marked.into());
            site.run().exits(0);
            site.log().decides("a", "needs_approval", "The approval by `lawyer` as `legal` has lapsed");
            site.assert_intact("a");
        }
    }
}

#[test]
fn an_approval_lapses_when_the_rule_that_asked_changes() {
    let rule = LEGAL.replace("\"contract\"", "\"contract\" && !(resource.attrs has sum)");
    let manifest =
        |path: &str| format!("[attributes]\nsum = {{ path = {path:?}, type = \"long\", optional = true }}");
    let site = site_with(&rule, "");
    site.folder.write("policies/bundle.toml", manifest("sum"));
    let changes: [&dyn Fn(); 3] = [
        &|| _ = site.folder.write("policies/bundle.toml", manifest("total")),
        &|| site.policy(&format!("{PERMIT_ALL}{LEGAL}")),
        &|| site.policy(&format!("{PERMIT_ALL}{LEGAL}{}", LEGAL.replace("==", "like"))),
    ];
    for change in changes {
        site.by("lawyer", "review approve a").exits(0);
        plan(&site).decides("a", "dispose", "Approved by `lawyer` as `legal`");
        change();
        plan(&site).decides("a", "needs_approval", "has lapsed");
    }
}

#[test]
fn an_approval_that_a_guest_asked_for_is_bound_to_that_component() {
    let site = Site::secured("");
    let asks = format!("(i32.store8 (i32.const {}) (i32.const 3))", guests::VERDICT);
    site.folder.write("policies/guest.wasm", guests::permitting(&asks));
    site.add([record("a").with("class", "odd")]);
    site.by("lawyer", "review approve a").exits(0);
    site.policy(&format!("{PERMIT_ALL}{LEGAL}"));
    plan(&site).decides("a", "dispose", "Approved");
    site.folder.write("policies/guest.wasm", guests::permitting(&format!("{asks} nop")));
    plan(&site).decides("a", "needs_approval", "has lapsed");
}

#[test]
fn neither_disponos_own_writes_nor_an_unrelated_rule_voids_an_approval() {
    let site = site_with(LEGAL, r#"grace = "7d""#);
    site.edit("a", doc! { "current.zzz": 1, "sum": 5 });
    site.folder.write("policies/schedule.csv", "id,trigger,period,action\nFIN-10,created,1y,destroy");
    site.folder.dispono_at(&site.url_of("root").replace(site.db.0.name(), "admin"), "init").exits(0);
    site.by("lawyer", "review approve a").exits(0);
    // A stamp, a mark, a restore for each kind of hold, and another mark.
    assert_eq!(site.run().tally()["marked"], 1);
    site.by("counsel", "hold place case --record a --reason r").exits(0).says("restored");
    site.by("counsel", "hold release case --reason r").exits(0);
    assert_eq!(site.run().tally()["marked"], 1);
    site.hold("a");
    assert_eq!(site.run().tally()["restored"], 1);
    site.db.update("documents", doc! {}, doc! { "$unset": { HOLDS: 1 } });

    site.folder.write("policies/bundle.toml", "[attributes]\nsum = { path = \"sum\", type = \"long\" }");
    let unrelated =
        "@approval(\"finance\") forbid (principal, action, resource) when { resource.attrs.sum > 1 };";
    site.policy(&format!(
        "{unrelated}\n// Moved, and laid out anew.\n{}{PERMIT_ALL}",
        LEGAL.replace(" when", "\n\twhen")
    ));
    assert_eq!(plan(&site).decision("a")["roles"], json!(["finance"]));
    site.by("accountant", "review approve a").exits(0);
    site.run().exits(0);
    site.end_grace();
    site.run().exits(0);
    site.assert_destroyed("a");
}

#[test]
fn an_approval_lapses_if_too_long_passes_before_the_mark_but_not_during_grace() {
    let site = site_with(LEGAL, "grace = \"7d\"\n[review]\nvalid_for = \"3d\"");
    site.by("lawyer", "review approve a").exits(0);
    age_approvals(&site, 2);
    plan(&site).decides("a", "dispose", "Approved");
    age_approvals(&site, 3);
    plan(&site).decides("a", "needs_approval", "before the record was marked");
    site.by("lawyer", "review approve a").exits(0).says("1  approved");
    site.run().exits(0);
    site.end_grace();
    age_approvals(&site, 9);
    site.run().exits(0);
    site.assert_destroyed("a");
}

#[test]
fn one_person_cannot_approve_in_two_roles() {
    let site = site_with(BOTH, r#"grace = "0s""#);
    site.by("director", "review approve a").exits(1).says("choose with `--role`");
    site.by("director", "review approve a --role legal").exits(0);
    for flags in ["--role finance", "", "--role finance --overrule"] {
        site.by("director", &format!("review approve a {flags}"))
            .exits(1)
            .says("someone else must as `Finance`");
    }
    site.run().exits(0);
    site.assert_intact("a");
    assert_eq!(site.log().decision("a")["roles"], json!(["Finance"]));

    site.by("lawyer", "review approve a").exits(0).says("had that answer already");
    site.by("lawyer", "review approve a --overrule").exits(0).says("1  approved");
    site.by("director", "review approve a").exits(0);
    // The run checks for itself.
    let by = |name: &str| {
        site.db.update("dispono_reviews", doc! {}, doc! { "$set": { "approvals.0.by.name": name } })
    };
    by("director");
    plan(&site).decides("a", "needs_approval", "they have approved in another role");
    by("lawyer");
    site.run().exits(0);
    site.assert_destroyed("a");
}

#[test]
fn a_role_counts_only_if_the_jobs_own_config_gives_it() {
    let site = site_with(LEGAL, r#"grace = "0s""#);
    site.configure("[roles]\nlegal = [\"clerk\"]");
    site.by("clerk", "review approve a").exits(0);
    for (roles, outcome) in [
        (ROLES.to_owned(), "needs_approval"),
        ("[roles]\nlegal = [\"clerk@admin\"]".into(), "needs_approval"),
        (format!("[roles]\nlegal = [\"clerk@{}\"]", site.db.0.name()), "dispose"),
    ] {
        site.configure(&roles);
        plan(&site).decides("a", outcome, "`clerk` as `legal`");
    }
}

#[test]
fn a_rejection_keeps_the_record_until_its_date_and_then_asks_again() {
    let site = site_with(BOTH, r#"grace = "0s""#);
    site.by("accountant", "review approve a").exits(0);
    for (flags, words) in [
        ("--reason r", "--until"),
        ("--until 2999-01-01", "--reason"),
        ("--reason r --until 2020-01-01", "is not in the future"),
        ("--reason r --until 03/04/2999", "could be 2999-04-03 or 2999-03-04"),
    ] {
        site.by("lawyer", &format!("review reject a {flags}")).exits(2).says(words);
    }
    site.by("lawyer", "review reject a --reason 'Warranty runs' --until 2999-01-01").exits(0);
    site.by("director", "review reject a --role legal --reason r --until 2998-01-01")
        .exits(1)
        .says("--overrule");
    site.by("director", "review approve a --role legal").exits(1).says("`lawyer` has rejected it until 2999");
    site.by("accountant", "review approve a --overrule").exits(1).says("has rejected it");
    // Not even a policy that no longer asks lets it go.
    site.policy(PERMIT_ALL);
    site.run().exits(0);
    site.log().decides("a", "retain", "Rejected by `lawyer` until 2999-01-01T00:00:00Z: Warranty runs");
    site.dispono("review list").says("No record awaits");
    site.dispono("plan --json --as-of 2999-01-01").decides("a", "needs_approval", "Warranty runs");

    site.policy(&format!("{PERMIT_ALL}{BOTH}"));
    site.by("director", "review approve a --role legal --overrule").exits(0);
    assert_eq!(plan(&site).decision("a")["roles"], json!(["Finance"]));
    site.by("accountant", "review approve a").exits(0);
    site.run().exits(0);
    site.assert_destroyed("a");
}

#[test]
fn an_approval_can_be_taken_back_while_a_hold_keeps_the_record() {
    let site = site_with(LEGAL, "");
    site.by("lawyer", "review approve a").exits(0);
    site.hold("a");
    site.by("lawyer", "review reject a --reason r --until 2999-01-01").exits(0);
    site.edit("a", doc! { HOLDS: [] });
    plan(&site).decides("a", "retain", "Rejected");
}

#[test]
fn each_of_two_rejections_is_lifted_by_its_own_role() {
    let site = site_with(BOTH, "");
    for user in ["lawyer", "accountant"] {
        site.by(user, "review reject a --reason r --until 2999-01-01").exits(0);
    }
    site.by("accountant", "review approve a --overrule").exits(0);
    plan(&site).decides("a", "retain", "Rejected by `lawyer`");
    site.by("lawyer", "review approve a --overrule").exits(0);
    plan(&site).decides("a", "dispose", "Approved");
}
