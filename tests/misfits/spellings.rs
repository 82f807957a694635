//! Values and names that a hold, a rule or a schedule misses only by their spelling.

use bson::{Bson, bson, doc};

use crate::support::platform::Record;
use crate::support::*;

const MANIFEST: &str = r#"
events = ["claim_filed"]
[attributes]
team = { path = "team", type = "string", optional = true, log = true }
tags = { path = "tags", type = "set<string>", optional = true, log = true }
ward = { path = "metadata.ward", type = "string", optional = true }
disputed = { path = "metadata.isDisputed", type = "bool", optional = true }
"#;

fn forbid(condition: &str) -> String {
    format!("forbid (principal, action, resource) when {{ {condition} }};")
}

fn of_class(id: &str, class: &str) -> Record {
    record(id).with("class", class)
}

fn decide(rules: &str, record: Record) -> Ran {
    bundle(&[("bundle.toml", MANIFEST), ("rules.cedar", rules)]).eval([record])
}

#[test]
fn a_hold_or_a_forbid_keeps_what_it_misses_only_by_case_or_outer_space() {
    for is_a_hold in [true, false] {
        let (site, condition) = (Site::new(), r#"resource.class == "email""#);
        site.add(
            [("upper", "Email"), ("spaced", "email "), ("other", "mail")]
                .map(|(id, class)| of_class(id, class)),
        );
        if is_a_hold {
            let placed = site.dispono(&format!("hold place case --where '{condition}' --reason r --json"));
            assert_eq!(placed.exits(0).of_kind("coverage")[0]["in_doubt"], 2);
        } else {
            site.policy(&format!("{PERMIT_ALL}{}", forbid(condition)));
        }
        site.run()
            .exits(1)
            .decides("upper", "error", "it tests `email`, and the record's `class` has `Email`")
            .decides("spaced", "error", "`email `");
        site.assert_intact("upper");
        site.assert_intact("spaced");
        site.assert_destroyed("other");
        site.assert_proven();
    }
}

#[test]
fn a_hold_restores_a_marked_record_that_it_nearly_matches() {
    let site = Site::with_grace();
    site.add([of_class("a", "EMAIL")]);
    site.run().exits(0);
    site.dispono(r#"hold place case --where 'resource.class == "email"' --reason r"#).exits(0);
    site.assert_intact("a");
}

#[test]
fn every_way_to_compare_text_notices_a_near_miss() {
    let tags = |test: &str| format!("resource.attrs has tags && resource.attrs.tags{test}");
    let rows: [(String, &str, Bson); 19] = [
        (r#""email" == resource["class"]"#.into(), "class", "\u{a0}email".into()),
        (r#"!(resource.class != "email")"#.into(), "class", "email\u{200b}".into()),
        (r#"["fax", "Email"].contains(resource.class)"#.into(), "class", "email".into()),
        (r#"resource.class == "café""#.into(), "class", "cafe\u{301}".into()),
        (r#"resource.class == "straße""#.into(), "class", "STRASSE".into()),
        (r#"resource.class like "legal-*""#.into(), "class", " Legal-Memo".into()),
        (
            r#"resource.class like "Legal*" && resource.class like "*Memo""#.into(),
            "class",
            "legal memo".into(),
        ),
        (r#"if resource.class == "email" then true else resource.id == "b""#.into(), "class", "Email".into()),
        (r#"(if resource.id == "a" then resource.class else "") == "email""#.into(), "class", "Email".into()),
        (r#"{ c: resource.class } == { c: "email" }"#.into(), "class", "Email".into()),
        (r#"resource.state == "Closed""#.into(), STATE, "closed".into()),
        (r#"resource.collection == "Documents""#.into(), "class", "a".into()),
        (r#"resource has tenant && resource.tenant == "acme""#.into(), "tenant", "ACME".into()),
        (r#"resource has schedule && resource.schedule == "fin-10""#.into(), SCHEDULE, "FIN-10".into()),
        ("resource.attrs has team && resource.attrs.team == resource.class".into(), "team", "Invoice".into()),
        (tags(r#".contains("legal")"#), "tags", bson!(["x", "Legal"])),
        (tags(r#".containsAny(["tax", "legal"])"#), "tags", bson!(["TAX"])),
        (tags(r#".containsAll(["tax", "legal"])"#), "tags", bson!(["Tax", "Legal"])),
        (tags(r#" == ["tax", "legal"]"#), "tags", bson!(["legal", "tax "])),
    ];
    for (condition, path, value) in rows {
        let line = decide(&format!("{PERMIT_ALL}{}", forbid(&condition)), record("a").with(path, value))
            .decision("a");
        assert_eq!(line["rules"][0], "dispono:near-miss", "{condition}: {line}");
    }
    let email = forbid(r#"resource.class == "email""#);
    for rules in [
        format!(r#"{PERMIT_ALL} @hold("case") {email}"#),
        format!(r#"{PERMIT_ALL} @approval("legal") {email}"#),
        r#"permit (principal, action, resource) unless { resource.class == "email" };"#.into(),
        r#"permit (principal, action, resource) when { resource.class != "email" };"#.into(),
        r#"permit (principal, action, resource) when { !["email"].contains(resource.class) };"#.into(),
    ] {
        decide(&rules, of_class("a", "Email")).exits(1).decides("a", "error", "`Email`");
    }
}

#[test]
fn a_spelling_that_would_change_nothing_is_no_error() {
    let record = || of_class("a", "Email").with("tags", bson!(["Tax"])).with("dossier.id", "d1");
    for (rules, outcome) in [
        (forbid(r#"resource.id == "A" || resource has dossier && resource.dossier == "D1""#), "dispose"),
        (forbid(r#"resource.class == "email" && resource.id == "b""#), "dispose"),
        (
            forbid(r#"resource.attrs has tags && resource.attrs.tags.containsAll(["tax", "legal"])"#),
            "dispose",
        ),
        (forbid(r#"!["email", "Email"].contains(resource.class)"#), "dispose"),
        (r#"permit (principal, action, resource) unless { resource.class == "email" };"#.into(), "dispose"),
        (forbid(r#"resource.class != "email""#), "retain"),
        (forbid(r#"["email", "Email"].contains(resource.class)"#), "retain"),
        (forbid(r#"resource.class == "email""#) + &forbid(r#"resource.class == "Email""#), "retain"),
    ] {
        decide(&format!("{PERMIT_ALL}{rules}"), record()).exits(0).decides("a", outcome, "");
    }
    let exact = r#"permit (principal, action, resource) when { resource.class == "email" };"#;
    decide(exact, record()).exits(0).decides("a", "retain", "No policy spoke");
}

#[test]
fn a_near_miss_keeps_the_value_of_a_private_attribute_out_of_the_log() {
    let (site, condition) = (Site::new(), r#"resource.attrs has ward && resource.attrs.ward == "oncology""#);
    site.folder.write("policies/bundle.toml", MANIFEST);
    site.policy(&format!("{PERMIT_ALL}{}", forbid(condition)));
    site.add([record("a").with("metadata.ward", "Oncology")]);
    site.run().exits(1).decides("a", "error", "the attribute `ward`");
    site.log().never_says("ncology");
}

#[test]
fn an_event_or_an_optional_attribute_under_another_spelling_is_not_absent() {
    let site = Site::new();
    site.folder.write("policies/bundle.toml", MANIFEST);
    site.add([
        record("event").with("lifecycle.events.claimFiled", date("2019-01-01")),
        record("inner").with("metadata.is_disputed", true),
        record("outer").with("Metadata.isDisputed", true),
        record("plain").with("lifecycle.events.opened", date("2019-01-01")).with("metadata.pages", 3),
    ]);
    site.run()
        .exits(1)
        .decides("event", "error", "`claimFiled` nearly matches the bundle's `claim_filed`")
        .decides(
            "inner",
            "error",
            "`metadata.isDisputed` is missing, but the record has `metadata.is_disputed`",
        )
        .decides("outer", "error", "`Metadata.isDisputed`");
    site.assert_destroyed("plain");
}

#[test]
fn replay_names_a_near_miss_that_an_earlier_release_destroyed_and_still_passes() {
    let site = Site::new();
    site.policy(&format!("{PERMIT_ALL}{}", forbid(r#"resource.class == "email""#)));
    site.add([record("a")]);
    site.run().exits(0);
    site.db.unpack_the_log();
    for page in site.db.find("dispono_log", doc! { "records": "a" }) {
        let as_then = |line: &Bson| line.as_str().unwrap().replace("\"invoice\"", "\"Email\"");
        let entries = Vec::from_iter(page.get_array("entries").unwrap().iter().map(as_then));
        site.db.update(
            "dispono_log",
            doc! { "_id": page.get("_id") },
            doc! { "$set": { "entries": entries } },
        );
    }
    site.dispono("log replay").exits(0).says("this release would keep it").never_says("decided otherwise");
}

#[test]
fn a_role_that_the_config_spells_in_another_way_is_pointed_out() {
    let site = Site::new();
    site.configure("[roles]\nrecords_manager = [\"ann\"]");
    site.policy(&format!(
        r#"{PERMIT_ALL} @approval("records-manager") forbid (principal, action, resource);"#
    ));
    site.add([record("a")]);
    site.dispono("review list")
        .says("Nobody can approve as `records-manager`")
        .says("It has `records_manager`");
}
