//! A decision in plain sentences: how the due date came about, which rules applied, and what would
//! have to change.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::{Moment, quoted};
use crate::policy::{Bundle, HOST_PREFIX, Reading, Rule, RuleVerdict, Ruling};
use crate::record::Facts;
use crate::schedule::{Clock, Due, Schedule, Schedules, Terms, Trigger};

/// Enough to give the idea.
const PERMITS_QUOTED: usize = 5;

/// The serialised form is part of `--json`.
#[derive(Serialize, JsonSchema)]
pub struct Explanation {
    pub due: Vec<String>,
    pub rules: Vec<String>,
    pub change: Vec<String>,
}

impl Explanation {
    pub fn of(bundle: &Bundle, reading: &Reading, now: Moment) -> Self {
        let (decision, mut rulings) = bundle.decide_with_rulings(reading, now);
        rulings.sort_by(|one, other| other.verdict.cmp(&one.verdict).then(one.cmp(other)));
        rulings.dedup();
        let known = reading.facts.as_ref().ok().zip(reading.terms.as_ref());
        let mut change: Vec<String> = rulings.iter().filter_map(|it| obstacle(bundle, it, reading)).collect();
        if known.is_some() && !rulings.iter().any(|ruling| ruling.verdict == RuleVerdict::Dispose) {
            change.push(missing_permit(bundle));
        }
        if decision.is_dispose() {
            change.push(
                "Nothing stands in its way. A hold, a later due date or a `forbid` would keep it.".into(),
            );
        }
        let mut rules: Vec<String> = rulings.iter().map(saying).collect();
        rules.push(match rules.len() {
            0 => "No rule spoke, and silence keeps a record.".into(),
            _ => format!(
                "The strictest answer wins, and a record goes only with a permit. The result is `{}`.",
                decision.outcome
            ),
        });
        let unread = || vec!["The record cannot be read, so no date counts.".into()];
        Self {
            due: known.map_or_else(unread, |(facts, terms)| dating(bundle, facts, terms, now)),
            rules,
            change,
        }
    }
}

fn dating(bundle: &Bundle, facts: &Facts, terms: &Terms, now: Moment) -> Vec<String> {
    let zone = &bundle.vocabulary.zone;
    let mut sentences = Vec::new();
    if let Some(file) = &bundle.vocabulary.schedules {
        sentences.extend(terms.schedules.iter().filter_map(|id| Some(counting(file, file.get(id)?, facts))));
        if sentences.is_empty() {
            sentences.push(format!("It names no schedule, and none is for the class `{}`.", facts.class));
        }
    }
    sentences.extend(terms.stored.map(|due| format!("The record itself says {}.", due.in_words(zone))));
    let latest = if sentences.len() > 1 && terms.computed != Due::Unset {
        "The latest counts, so it"
    } else {
        "So it"
    };
    sentences.push(match terms.due.date() {
        Some(due) if due <= now => format!("{latest} has been due since {}.", due.in_words(zone)),
        Some(due) => format!("{latest} is not due until {}.", due.in_words(zone)),
        None => "It has no due date.".into(),
    });
    sentences.extend(
        terms
            .deadline
            .or(terms.end_of_window)
            .map(|at| format!("Keeping it past {} is a breach.", at.in_words(zone))),
    );
    sentences
}

fn counting(file: &Schedules, schedule: &Schedule, facts: &Facts) -> String {
    let remarks: Vec<&str> =
        [&*schedule.title, &*schedule.authority].into_iter().filter(|it| !it.is_empty()).collect();
    let remarks = if remarks.is_empty() { String::new() } else { format!(" ({})", remarks.join("; ")) };
    let name = format!("Schedule `{}`{remarks}", schedule.id);
    let Some(timing) = &schedule.timing else { return format!("{name} is never due.") };
    let in_words = |at: Moment| at.in_words(&file.calendar.zone);
    let count = |clock: &Clock| {
        let trigger = match &clock.trigger {
            Trigger::Created => "its creation".into(),
            Trigger::Event(event) => format!("the event `{event}`"),
        };
        let cutoff = clock.cutoff_name().map(|it| format!("the end of the {} of ", it.replace('-', " ")));
        let rule = format!("for {} from {}{trigger}", clock.period, cutoff.unwrap_or_default());
        let Some(at) = clock.triggered(facts) else {
            return format!("{rule}, which has not happened. No other date stands in.");
        };
        let due = file.calendar.due(at, clock.cutoff, clock.period);
        format!("{rule}, which was on {}. That gives {}.", in_words(at), in_words(due))
    };
    let second = timing.second.as_ref().map(|(whichever, clock)| {
        format!(" Its second clock runs {} The {} of the two counts.", count(clock), whichever.name())
    });
    format!("{name} keeps it {}{}", count(&timing.first), second.unwrap_or_default())
}

fn saying(ruling: &Ruling) -> String {
    let speaker = match &ruling.guest {
        Some(guest) if *guest != ruling.rule => format!("Rule `{}` of `{guest}`", ruling.rule),
        _ if ruling.rule.starts_with(HOST_PREFIX) => format!("Dispono's own rule `{}`", ruling.rule),
        _ => format!("Rule `{}`", ruling.rule),
    };
    let says = match &ruling.verdict {
        RuleVerdict::Dispose => "lets it go".into(),
        RuleVerdict::RequireApproval(role) => format!("asks for approval by `{role}`"),
        RuleVerdict::Retain => "keeps it".into(),
        RuleVerdict::Fail => "reports an error".into(),
        RuleVerdict::Hold(name) => format!("applies the hold `{name}`"),
    };
    format!("{speaker} {says}: {}.", ruling.reason.trim_end_matches('.'))
}

fn obstacle(bundle: &Bundle, ruling: &Ruling, reading: &Reading) -> Option<String> {
    let due = reading.terms.as_ref().map(|terms| &terms.due);
    Some(match (&ruling.verdict, ruling.rule.strip_prefix(HOST_PREFIX), due) {
        (RuleVerdict::Dispose, ..) => return None,
        (RuleVerdict::RequireApproval(role), ..) => format!("`{role}` must approve."),
        (RuleVerdict::Fail, ..) => "The error must be corrected, in the record or in the bundle.".into(),
        (RuleVerdict::Hold(name), Some(_), _) => format!("The hold `{name}` must be released."),
        (_, Some("not-due"), Some(Due::On(due))) => {
            format!("{} must come.", due.in_words(&bundle.vocabulary.zone))
        }
        (_, Some("awaiting-event"), Some(Due::Awaits(event))) => {
            format!("The event `{event}` must be recorded, and the period after it must pass.")
        }
        (_, Some("awaiting-event"), _) => "It must get a due date, and that date must pass.".into(),
        (_, Some("event-to-come"), _) => "The day of that event must come.".into(),
        (_, Some("unresolved"), _) => {
            "Its schedule must get a period, and lose the status `unresolved`.".into()
        }
        (_, Some("never-due"), _) => "It must have a date, and match `only` in its mapping.".into(),
        (_, Some("state"), _) => "Its state must be `registered` or `closed`.".into(),
        (_, Some(_), _) => {
            "Its action must be `destroy` or `review`, in the record and in its schedules.".into()
        }
        (_, None, _) => {
            match bundle.rules().iter().find(|rule| ruling.guest.is_none() && rule.id == ruling.rule) {
                Some(rule) => format!("Rule {} must stop matching.", quoting(rule)),
                None => format!("Rule `{}` must stop keeping it.", ruling.rule),
            }
        }
    })
}

fn missing_permit(bundle: &Bundle) -> String {
    let permits = bundle.rules().iter().filter(|rule| rule.is_permit);
    let mut options: Vec<String> = permits.map(quoting).take(PERMITS_QUOTED).collect();
    options.extend(bundle.guests().next().map(|_| quoted(bundle.guests())));
    match options.is_empty() {
        true => "The bundle must get a `permit`.".into(),
        false => format!("A policy must let it go, such as {}.", options.join(" or ")),
    }
}

fn quoting(rule: &Rule) -> String {
    format!("`{}` (in {}: {})", rule.id, rule.file, rule.condition)
}
