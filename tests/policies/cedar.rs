//! Cedar rules, and what Cedar alone would let through.

use bson::{Bson, bson};
use serde_json::json;

use crate::support::*;

const AMOUNT: &str = r#"attributes.amount = { path = "metadata.amount", type = "long" }"#;

fn permitting_all_but(rule: &str, manifest: &str) -> Folder {
    bundle(&[("all.cedar", PERMIT_ALL), ("rule.cedar", rule), ("bundle.toml", manifest)])
}

fn forbid(annotations: &str, condition: &str) -> String {
    format!("{annotations}\nforbid (principal, action, resource)\nwhen {{ {condition} }};\n")
}

#[test]
fn annotations_say_how_a_forbid_keeps() {
    let rules = [
        forbid(r#"@id("plain")"#, r#"resource.id == "plain""#),
        forbid(r#"@id("two") @approval("legal, finance") @reason("Large")"#, r#"resource.id like "a*""#),
        forbid(r#"@hold("merger")"#, r#"resource.id == "also-held""#),
    ];
    let ran =
        permitting_all_but(&rules.concat(), "").eval(["free", "plain", "approval", "also-held"].map(record));
    let ran = ran.exits(0).decides("free", "dispose", "`everything`").decides("plain", "retain", "`plain`");
    assert_eq!(ran.decision("approval")["roles"], json!(["finance", "legal"]));
    assert_eq!(ran.decision("also-held")["rules"], json!(["rule.cedar#3"]));
    ran.decides("approval", "needs_approval", "Large").decides("also-held", "blocked", "merger");
}

#[test]
fn a_forbid_alone_never_lets_a_record_go() {
    let folder = bundle(&[("rule.cedar", &forbid(r#"@approval("legal")"#, "true"))]);
    folder.eval([record("a")]).exits(0).decides("a", "retain", "No policy spoke for disposal");
}

#[test]
fn rules_see_every_fact() {
    let manifest = r#"
        timezone = "Europe/Rome"
        events = ["closed", "paid"]
        [attributes]
        text = { path = "m.text", type = "string" }
        flag = { path = "m.flag", type = "bool" }
        price = { path = "m.price", type = "decimal" }
        signed = { path = "m.signed", type = "datetime" }
        tags = { path = "m.tags", type = "set<string>" }"#;
    let rule = r#"permit (principal == Host::"dispono", action == Action::"dispose", resource is Record) when {
        resource.id == "a" && resource.collection == "documents" && resource.class == "invoice" &&
        resource.state == "closed" && resource.action == "destroy" && resource.holds.isEmpty() &&
        resource has tenant && resource.tenant == "acme" && resource has dossier && resource.dossier == "D" &&
        resource has schedule && resource.schedule == "FIN-10" &&
        resource has created && resource.created == datetime("2010-01-01") &&
        resource has due && resource.due == datetime("2020-01-01") &&
        resource.events has closed && resource.events.closed == datetime("2012-01-01") &&
        !(resource.events has paid) && context.now == datetime("2024-12-31T23:00:00Z") &&
        resource.attrs.text == "{\"__entity\":1}" && resource.attrs.flag && resource.attrs.tags.contains("y") &&
        resource.attrs.price == decimal("12.5") && resource.attrs.signed == datetime("2011-05-31T22:00:00Z") };"#;
    let fields = bson!({ "text": r#"{"__entity":1}"#, "flag": true, "price": 12.5, "signed": "2011-06-01", "tags": ["x", "y"] });
    let events = bson!({ "closed": [date("2012-01-01"), date("2011-01-01")], "paid": null });
    let full =
        record("a").with("tenant", "acme").in_dossier("D").with("m", fields).with("lifecycle.events", events);
    bundle(&[("rule.cedar", rule), ("bundle.toml", manifest)])
        .eval([full])
        .exits(0)
        .decides("a", "dispose", "");
}

#[test]
fn a_forbid_that_fails_is_an_error_although_a_permit_matches() {
    let folder = permitting_all_but(&forbid("", "resource.attrs.amount * 2 > 100"), AMOUNT);
    folder
        .eval([record("a").with("metadata.amount", i64::MAX), record("b").with("metadata.amount", 1)])
        .exits(1)
        .decides("a", "error", "integer overflow")
        .decides("b", "dispose", "")
        .never_says(&i64::MAX.to_string());
}

#[test]
fn a_misspelt_name_after_has_is_refused() {
    for (condition, name, hint) in [
        ("resource has hodl", "hodl", "did you mean `holds`?"),
        (r#"resource has "Dossier""#, "Dossier", "did you mean `dossier`?"),
        ("resource.attrs has amuont", "amuont", "did you mean `amount`?"),
        ("resource has attrs.amuont", "amuont", "did you mean `amount`?"),
        ("false || !(resource.events has closed)", "closed", "declared in `bundle.toml`"),
        ("context has today", "today", "`now`"),
        ("principal has role", "role", "none is declared"),
    ] {
        permitting_all_but(&forbid("", condition), AMOUNT)
            .is_refused(&format!("rule.cedar:3: `has {name}`"), hint);
    }
}

#[test]
fn a_rule_that_would_be_misread_is_refused_with_its_line_and_a_hint() {
    for (rule, words, hint) in [
        (forbid(r#"@id("everything")"#, "true"), ":1: two rules have the id `everything`", "its own"),
        (forbid(r#"@aproval("legal")"#, "true"), ":1: unknown annotation `@aproval`", "`approval`?"),
        (forbid("", r#"resource.hasTag("hold")"#), ":2: this `forbid` can never match", "comment"),
        ("forbid (principal, action, resource is Host);".into(), "can never match", "comment"),
        (forbid("@hold", "true"), ":1: `@hold` is empty", "@hold("),
        (forbid(r#"@hold("a") @approval("b")"#, "true"), ":1: a rule has both", "keep one"),
        (forbid(r#"@id("dispono:hold")"#, "true"), ":1: ids that start with", "another id"),
        (
            r#"@approval("legal") permit (principal, action, resource);"#.into(),
            "would do nothing",
            "`forbid`",
        ),
        (forbid("", r#"resource.clas == "x""#), "rule.cedar:3", "did you mean `class`?"),
        (forbid("", r#"resource.class = "x""#), "rule.cedar:3", "=="),
        (forbid("", "resource.attrs.amount > \"1\""), "rule.cedar:3", ""),
        (forbid("", "resource.due < context.now"), "rule.cedar:3", "has due"),
        (r#"forbid (principal, action == Action::"delete", resource);"#.into(), "rule.cedar:1", "dispose"),
        ("\nforbid (principal == ?principal, action, resource);".into(), ":2: a template", "?principal"),
        ("forbid (principal, action, resource)".into(), "rule.cedar:1: unexpected end", "`;`"),
    ] {
        permitting_all_but(&rule, AMOUNT).is_refused(words, hint);
    }
}

#[test]
fn a_long_chain_gives_the_same_answer_on_every_thread_or_is_refused() {
    let chain = |terms: usize| {
        let tests: Vec<String> = (0..terms).map(|n| format!(r#"resource.id == "{n}""#)).collect();
        permitting_all_but(&forbid("", &tests.join(" || ")), "")
    };
    for terms in [500, 990] {
        let ran = chain(terms).eval((0..terms).step_by(10).map(|n| record(&n.to_string()))).exits(0);
        assert_eq!(ran.lines().iter().filter(|line| line["decision"] == "retain").count(), terms / 10);
    }
    for terms in [1001, 30_000] {
        chain(terms).is_refused("exceeds the configured limit of 1000", "");
    }
    chain(100_000).is_refused("at most 400000 words and signs", "");
}

#[test]
fn an_attribute_that_is_null_absent_or_mistyped_is_an_error_unless_optional() {
    let records = || {
        let with = |id, amount: Bson| record(id).with("metadata.amount", amount);
        [with("null", Bson::Null), record("absent"), with("text", "7".into()), with("whole", 7.0.into())]
    };
    permitting_all_but("", AMOUNT)
        .eval(records())
        .exits(1)
        .decides("null", "error", "attribute `amount`: `metadata.amount` is missing")
        .decides("absent", "error", "attribute `amount`: `metadata.amount` is missing")
        .decides("text", "error", "`metadata.amount` is text, not a whole number")
        .decides("whole", "dispose", "");
    permitting_all_but("", &AMOUNT.replace(" }", ", optional = true }"))
        .eval(records())
        .exits(1)
        .decides("null", "dispose", "")
        .decides("absent", "dispose", "")
        .decides("text", "error", "is text");
}

#[test]
fn records_that_differ_in_one_fact_alone_are_each_decided_on_their_own() {
    let records = || (0..40).map(|n| record(&n.to_string()));
    type Change = fn(platform::Record) -> platform::Record;
    let changes: [(&str, Change); 8] = [
        (r#"resource == Record::"30""#, |it| it),
        (r#"resource.id == "30""#, |it| it),
        (r#"resource.class == "deed""#, |it| it.with("class", "deed")),
        (r#"resource.state == "registered""#, |it| it.with(STATE, "registered")),
        (r#"resource has tenant && resource.tenant == "t""#, |it| it.with("tenant", "t")),
        (r#"resource has schedule && resource.schedule == "S""#, |it| it.with(SCHEDULE, "S")),
        (r#"resource has created && resource.created > datetime("2015-01-01")"#, |it| {
            it.with("createdAt", date("2016-01-01"))
        }),
        (r#"resource has due && resource.due > datetime("2020-06-01")"#, |it| {
            it.with(DUE, date("2021-01-01"))
        }),
    ];
    for (condition, change) in changes {
        let rules = format!("{PERMIT_ALL} forbid (principal, action, resource) when {{ {condition} }};");
        let all = records().enumerate().map(|(n, it)| if n == 30 { change(it) } else { it });
        bundle(&[("rules.cedar", &rules)]).eval(all).decides("30", "retain", "").decides("31", "dispose", "");
    }
}
