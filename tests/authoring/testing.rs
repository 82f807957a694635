//! `policy test` and `policy check`.

use serde_json::json;

use crate::support::*;

const RULES: &str = r#"
@id("invoices") permit (principal, action, resource) when { resource.class == "invoice" };
@id("never-tried") forbid (principal, action, resource) when { resource.class == "deed" };"#;

fn with_cases(cases: &str) -> Folder {
    bundle(&[("rules.cedar", RULES), ("bundle.toml", "events = [\"closed\"]"), ("tests/cases.toml", cases)])
}

fn case(lines: &str) -> String {
    format!("[[case]]\nname = \"An <invoice> & more\"\nas_of = 2030-01-01\n{lines}\n")
}

const DUE_INVOICE: &str = "record = { class = \"invoice\", due = 2020-01-01 }";

#[test]
fn a_bundle_with_no_tests_fails() {
    for folder in [bundle(&[("rules.cedar", RULES)]), with_cases("# Nothing yet")] {
        folder.dispono("policy test policies --junit out.xml").exits(1).says("there are no tests");
        assert!(std::fs::read_to_string(folder.path("out.xml")).unwrap().contains(r#"failures="1""#));
    }
}

#[test]
fn a_failure_shows_expected_beside_actual_and_untried_rules_are_named() {
    let wrong = "expect = \"Needs approval\"\nrule = \"never-tried\"\ndue = 2021-01-01\nroles = [\"legal\"]";
    let cases =
        case(&format!("{DUE_INVOICE}\nexpect = \"dispose\"")) + &case(&format!("{DUE_INVOICE}\n{wrong}"));
    let folder = with_cases(&cases);
    let ran = folder.dispono("policy test policies --junit out.xml").exits(1);
    assert_eq!(ran.stdout.split_once(", under").unwrap().0, include_str!("failure.txt").trim_end());
    let xml = std::fs::read_to_string(folder.path("out.xml")).unwrap();
    for part in [
        r#"tests="2""#,
        r#"failures="1""#,
        "An &lt;invoice&gt; &amp; more",
        "expected needs_approval, but got dispose",
    ] {
        assert!(xml.contains(part), "{xml}");
    }
}

#[test]
fn each_expectation_alone_can_fail_a_case() {
    for (expectation, passes) in [
        ("rule = \"invoices\"", true),
        ("rule = \"invoice\"", false),
        ("due = \"2020-01-01\"", true),
        ("due = 2020-01-01T00:00:00Z", true),
        ("due = 2020-01-01T00:00:01Z", false),
        ("due = \"none\"", false),
        ("roles = [\"legal\"]", false),
    ] {
        let folder = with_cases(&case(&format!("{DUE_INVOICE}\nexpect = \"dispose\"\n{expectation}")));
        let summary =
            &folder.dispono("policy test policies --json").exits((!passes).into()).of_kind("tests")[0];
        assert_eq!(
            summary["undecisive"],
            if passes { json!(["never-tried"]) } else { json!(["invoices", "never-tried"]) }
        );
    }
}

#[test]
fn a_case_that_could_pass_for_the_wrong_reason_is_refused() {
    for (lines, words) in [
        ("record = { class = \"a\", hold = \"x\" }\nexpect = \"retain\"", ":4: unknown field `hold`"),
        (
            "record = { class = \"a\", events.clsoed = 2020-01-01 }\nexpect = \"retain\"",
            "did you mean `closed`?",
        ),
        (
            "record = { class = \"a\", attrs.amount = 1 }\nexpect = \"retain\"",
            ":4: the bundle has no attribute `amount`",
        ),
        ("record.class = \"a\"\nexpect = \"retian\"", ":5: `retian` is not a decision"),
        (
            "record.class = \"a\"\nexpect = \"retain\"\ndue = \"01/02/2020\"",
            ":6: the date is text that is neither",
        ),
        ("record.class = \"a\"", "missing field `expect`"),
    ] {
        for command in ["test", "check"] {
            with_cases(&case(lines))
                .dispono(&format!("policy {command} policies"))
                .exits(2)
                .says(words)
                .says("hint: ");
        }
    }
    let undated = with_cases("[[case]]\nname = \"a\"\nrecord.class = \"a\"\nexpect = \"retain\"");
    undated.dispono("policy test policies").exits(2).says("has no `as_of`");
    let misnamed = bundle(&[("rules.cedar", RULES), ("tests/more.toml.txt", "")]);
    misnamed.dispono("policy test policies").exits(2).says("would not be read");
    let deep = with_cases(&format!("as_of = {}", "[".repeat(100_000)));
    deep.dispono("policy test policies").exits(2).says("cases.toml:1");
}

#[test]
fn check_prints_the_hash_that_decisions_carry() {
    let folder = with_cases("");
    let hash = folder.eval([record("a")]).decision("a")["policy_hash"].clone();
    folder.dispono("policy check policies").exits(0).says(hash.as_str().unwrap());
    assert_eq!(folder.dispono("policy check policies --json").lines()[0]["policy_hash"], hash);
}

#[test]
fn check_warns_of_what_is_valid_but_probably_a_mistake() {
    let schedule = "id,trigger,period,action\nFIN-7,created,7y,destroy";
    for (condition, words) in [
        (r#"resource.state == "Closed""#, "did you mean `closed`?"),
        (r#""delete" != resource.action"#, "rule.cedar:2: no record that could go has the action `delete`"),
        (
            r#"resource has schedule && ["FIN-7", "FIN-07"].contains(resource.schedule)"#,
            "did you mean `FIN-7`?",
        ),
        (r#"resource has due && resource.due.offset(duration("6m")) < context.now"#, "`6m` is minutes"),
        ("resource.class == \"inv\u{43e}ice\"", "mixed scripts"),
        ("false", "impossible"),
    ] {
        let rule = format!("permit (principal, action, resource)\nwhen {{ {condition} }};");
        let folder = bundle(&[("rule.cedar", &rule), ("schedule.csv", schedule)]);
        folder.dispono("policy check policies").exits(1).says("warning: policies/rule.cedar:").says(words);
    }
    let keeps_all = bundle(&[("rule.cedar", "forbid (principal, action, resource);")]);
    keeps_all.dispono("policy check policies").exits(1).says("no rule is a `permit`");
}
