//! Running a bundle's test cases, and finding what they leave untried.

use std::collections::HashSet;

use serde::Serialize;

use super::case::{Case, ExpectedDue};
use crate::base::Moment;
use crate::policy::{Asked, Bundle, Decision, Progress, Reading};
use crate::record::subject::OnErasure;

pub struct TestRun {
    pub results: Vec<CaseResult>,
    /// The Cedar rules and components that decided no passing case.
    pub undecisive: Vec<String>,
    /// The schedules that gave no passing case its due date.
    pub untried_schedules: Vec<String>,
}

/// The serialised form is part of `--json`.
#[derive(Serialize)]
pub struct CaseResult {
    pub file: String,
    pub line: usize,
    pub name: String,
    pub passed: bool,
    pub mismatches: Vec<Mismatch>,
    pub actual: Decision,
}

#[derive(Serialize)]
pub struct Mismatch {
    pub what: &'static str,
    pub expected: String,
    pub actual: String,
}

impl TestRun {
    pub fn of(bundle: &Bundle, cases: Vec<Case>) -> Self {
        let (mut results, mut decisive, mut schedules) = (Vec::new(), HashSet::new(), HashSet::new());
        for case in cases {
            let reading = reading_of(bundle, &case);
            let (actual, rulings) = bundle.decide_with_rulings(&reading, case.as_of);
            let mismatches =
                mismatches(bundle, &case, &actual, reading.is_late(actual.is_dispose(), case.as_of));
            if mismatches.is_empty() {
                let decided = rulings.into_iter().filter(|ruling| actual.rules.contains(&ruling.rule));
                decisive.extend(decided.map(|ruling| ruling.guest.unwrap_or(ruling.rule)));
                schedules.extend(reading.terms.and_then(|terms| terms.schedules.into_iter().next()));
            }
            let Case { file, line, name, .. } = case;
            results.push(CaseResult { file, line, name, passed: mismatches.is_empty(), mismatches, actual });
        }
        let rules = bundle.rules().iter().map(|rule| rule.id.as_str()).chain(bundle.guests());
        let in_force =
            bundle.vocabulary.schedules.iter().flat_map(|file| &file.rows).filter(|it| it.timing.is_some());
        Self {
            results,
            undecisive: rules.filter(|rule| !decisive.contains(*rule)).map(String::from).collect(),
            untried_schedules: in_force
                .map(|it| it.id.clone())
                .filter(|id| !schedules.contains(id))
                .collect(),
        }
    }

    pub fn failures(&self) -> usize {
        self.results.iter().filter(|result| !result.passed).count()
    }
}

fn reading_of(bundle: &Bundle, case: &Case) -> Reading {
    let (vocabulary, layout, now) = (&bundle.vocabulary, &*case.layout, case.as_of);
    let mut reading = vocabulary.read(&case.document, layout, &case.family);
    let usual = if case.is_a_redaction { OnErasure::Redact } else { OnErasure::Destroy };
    let action = layout.erasure.as_ref().map_or(usual, |it| it.action.clone());
    let asked =
        case.is_requested.then(|| Asked { request: "test".into(), at: now, action, names_others: false });
    asked.iter().for_each(|asked| vocabulary.on_request(&mut reading, asked, now));
    match (case.is_a_redaction, &layout.mapping) {
        (false, _) => reading,
        (true, None) => reading.of_a_redaction(vec!["some fields".into()], now, asked.as_ref()),
        (true, Some(_)) => {
            let progress = Progress { asked: asked.as_ref(), done: &[], marked: None };
            let due =
                vocabulary.due_redaction(&reading, (&case.document, layout, &case.family), progress, now);
            due.map_or_else(
                || reading.of_a_redaction(vec!["some fields".into()], Moment::END_OF_TIME, None),
                |it| it.1,
            )
        }
    }
}

fn mismatches(bundle: &Bundle, case: &Case, actual: &Decision, is_late: bool) -> Vec<Mismatch> {
    let zone = &bundle.vocabulary.zone;
    let mut mismatches = Vec::new();
    let mut check = |what, holds: bool, expected: String, actual: String| {
        mismatches.extend((!holds).then_some(Mismatch { what, expected, actual }));
    };
    check("decision", case.expect == actual.outcome, case.expect.to_string(), actual.outcome.to_string());
    if let Some(rule) = &case.rule {
        check("rule", actual.rules.contains(rule), rule.clone(), actual.rules.join(", "));
    }
    if let Some(roles) = &case.roles {
        let is_same = HashSet::<&String>::from_iter(roles) == HashSet::from_iter(&actual.roles);
        check("roles", is_same, roles.join(", "), actual.roles.join(", "));
    }
    if let Some(expected) = case.past_deadline {
        let words = |is_late| if is_late { "missed" } else { "not missed" }.to_owned();
        check("deadline", expected == is_late, words(expected), words(is_late));
    }
    if let Some(expected) = case.due {
        let day = |at: crate::base::Moment| at.local(zone).date();
        let (is_same, expected) = match expected {
            ExpectedDue::None => (actual.due.is_none(), None),
            ExpectedDue::On(start) => (actual.due.map(day) == Some(day(start)), Some(start)),
            ExpectedDue::At(time) => (actual.due == Some(time), Some(time)),
        };
        let [expected, actual] =
            [expected, actual.due].map(|due| due.map_or("none".into(), |due| due.in_words(zone)));
        check("due", is_same, expected, actual);
    }
    mismatches
}

impl CaseResult {
    /// Expected beside actual, and then the reason.
    pub fn comparison(&self) -> Vec<String> {
        let width = self.mismatches.iter().map(|it| it.expected.chars().count()).max().unwrap_or(0).max(8);
        let row = |what: &str, expected: &str, actual: &str| {
            format!("{what:<10}{expected:<width$}  {actual}").trim_end().to_owned()
        };
        let rows = self.mismatches.iter().map(|it| row(it.what, &it.expected, &it.actual));
        let reason = format!("{:<10}{} [{}]", "because", self.actual.reason, self.actual.rules.join(", "));
        [row("", "expected", "actual")].into_iter().chain(rows).chain([reason]).collect()
    }
}
