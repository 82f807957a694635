//! The index changes no ruling, on random rules and records.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::base::Moment;
use crate::policy::{Bundle, RuleVerdict};
use crate::record::{Facts, Value};

const MANIFEST: &str = r#"
events = ["closed"]
[attributes]
amount = { path = "amount", type = "long" }
note = { path = "note", type = "string", optional = true }
"#;

fn condition(random: &mut Rng, depth: u32) -> String {
    let (a, b) = (random.u8(..4), random.u8(..4));
    let mut part = || condition(&mut random.fork(), depth.saturating_sub(1));
    if depth > 0 && a + b > 1 {
        return match (a * 4 + b) % 7 {
            0..=2 => format!("({} && {})", part(), part()),
            3 | 4 => format!("({} || {})", part(), part()),
            5 => format!("!({})", part()),
            _ => format!("(if {} then {} else {})", part(), part(), part()),
        };
    }
    match random.u8(..18) {
        0..=2 => format!(r#"resource.class == "c{a}""#),
        3 => format!(r#""c{a}" == resource["class"]"#),
        4 => format!(r#"["c{a}", "c{b}"].contains(resource.class)"#),
        5 => format!(r#"["c{a}", resource.state].contains(resource.class)"#),
        6 => format!(r#"resource.class != "c{a}""#),
        7 | 8 => format!(r#"(resource has schedule && resource.schedule == "s{a}")"#),
        9 => format!(r#"(resource has schedule && ["s{a}", "s{b}"].contains(resource.schedule))"#),
        10 => format!("resource.attrs.amount > {a}"),
        11 => "resource.attrs.amount * 4611686018427387904 > 0".into(),
        12 => format!(r#"Record::"other".class == "c{a}""#),
        13 => format!(r#"resource.class like "*{a}""#),
        14 => r#"(resource has attrs.note && resource.attrs.note == "x")"#.into(),
        15 => "(resource has due && resource.due < context.now)".into(),
        16 => "(resource has created || resource has tenant || resource.events has closed)".into(),
        _ => r#"(resource has dossier && resource.holds.isEmpty() && resource.id == "1")"#.into(),
    }
}

fn rule(random: &mut Rng) -> String {
    let effect = random.choice(["permit", "forbid"]).unwrap();
    let clause =
        |_| format!("{} {{ {} }}", random.choice(["when", "when", "unless"]).unwrap(), condition(random, 3));
    let clauses: Vec<String> = (0..fastrand::u8(..3)).map(clause).collect();
    format!("{effect} (principal, action, resource) {};\n", clauses.join(" "))
}

fn facts(random: &mut Rng) -> Facts {
    let (date, class) =
        (Moment::from_millis(random.i64(..2000).rem_euclid(2000)), format!("c{}", random.u8(..5)));
    let mut attrs = BTreeMap::from([("amount".to_owned(), Value::Long(random.i64(0..4)))]);
    attrs.extend(random.bool().then(|| ("note".to_owned(), Value::String("x".into()))));
    Facts {
        never_due: false,
        id: random.u8(..2).to_string(),
        collection: "documents".into(),
        state: if random.bool() { class.clone() } else { "closed".into() },
        class,
        action: "destroy".into(),
        holds: Vec::new(),
        tenant: (random.u8(..4) == 0).then(|| "acme".into()),
        created: (random.u8(..4) == 0).then_some(date),
        schedule: (random.u8(..4) > 0).then(|| format!("s{}", random.u8(..5))),
        schedules: Vec::new(),
        due: random.bool().then_some(date),
        dossier: random.bool().then(|| "D".into()),
        events: BTreeMap::from_iter((random.u8(..4) == 0).then(|| ("closed".to_owned(), date))),
        attrs,
        ..Facts::default()
    }
}

#[test]
fn rulings_and_errors_are_those_of_the_whole_set() {
    let (mut failures, mut matches, now) = (0, 0, Moment::from_millis(1000));
    for seed in 0..40 {
        fastrand::seed(seed);
        let (mut random, folder) = (Rng::with_seed(seed), tempfile::tempdir().unwrap());
        // Few rules read few facts, and many make a full index.
        let rules: String = (0..if seed % 2 == 0 { 1 } else { 20 }).map(|_| rule(&mut random)).collect();
        std::fs::write(folder.path().join("bundle.toml"), MANIFEST).unwrap();
        std::fs::write(folder.path().join("rules.cedar"), &rules).unwrap();
        let [indexed, whole] = [(); 2].map(|()| Bundle::load(folder.path()).unwrap());
        let whole = whole.without_the_index().unwrap();
        for facts in (0..40).map(|_| facts(&mut random)) {
            let [found, expected] = [&indexed, &whole].map(|bundle| {
                let mut rulings = bundle.cedar_rulings(&facts, now);
                rulings.sort();
                rulings
            });
            assert_eq!(found, expected, "seed {seed}, {facts:?}:\n{rules}");
            failures += found.iter().filter(|ruling| ruling.verdict == RuleVerdict::Fail).count();
            matches += found.iter().filter(|ruling| ruling.verdict != RuleVerdict::Fail).count();
        }
    }
    assert!(failures > 500 && matches > 2000, "{failures} failures, {matches} matches");
}

#[test]
fn a_record_is_not_put_to_the_rules_for_other_classes_and_schedules() {
    let folder = tempfile::tempdir().unwrap();
    let rule = |condition| format!("permit (principal, action, resource) {condition};");
    let rules = [
        r#"when { resource.class == "other" && resource.attrs.amount * 2 > 1 }"#,
        r#"when { resource.attrs.amount > 1 } when { ["x", "y"].contains(resource.class) }"#,
        r#"when { resource has schedule && (resource.schedule == "x" || resource.schedule == "y") }"#,
    ];
    std::fs::write(folder.path().join("bundle.toml"), MANIFEST).unwrap();
    std::fs::write(folder.path().join("rules.cedar"), rules.map(rule).concat()).unwrap();
    let (bundle, facts) = (Bundle::load(folder.path()).unwrap(), facts(&mut Rng::with_seed(0)));
    assert_eq!(bundle.cedar.index.sets_for(&facts).count(), 0);
}
