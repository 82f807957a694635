//! The host's own rules, which no policy can lift.

use super::Reading;
use super::decision::{HOST_PREFIX, RuleVerdict, Ruling};
use crate::base::{Moment, is_off};
use crate::record::Facts;
use crate::schedule::{Due, REVIEWER, Terms};

/// The host's rules that follow from the facts and the time alone.
const PURE_RULES: [&str; 15] = [
    "hold",
    "state",
    "permanent",
    "unreadable",
    "review",
    "approval",
    "transfer",
    "unknown-action",
    "not-due",
    "never-due",
    "undated",
    "awaiting-event",
    "unresolved",
    "no-permit",
    "other-subject",
];

const NEAR_MISS: &str = "near-miss";
const PLACEHOLDER: &str = "placeholder";
const EVENT_TO_COME: &str = "event-to-come";

/// Whether `rule` doubts that the policies have seen the facts as they were meant.
pub fn is_about_a_misfit(rule: &str) -> bool {
    rule.strip_prefix(HOST_PREFIX).is_some_and(|name| [NEAR_MISS, PLACEHOLDER, EVENT_TO_COME].contains(&name))
}

/// Whether `rule` depends on the store or on a person, which no replay can see.
pub fn is_circumstantial(rule: &str) -> bool {
    rule.strip_prefix(HOST_PREFIX).is_some_and(|name| !PURE_RULES.contains(&name)) && !is_about_a_misfit(rule)
}

pub fn rulings(reading: &Reading, now: Moment) -> Vec<Ruling> {
    let mut rulings: Vec<Ruling> = reading.holds.iter().map(|name| hold(name)).collect();
    for (name, cause) in reading.doubtful_holds.iter().filter(|_| reading.facts.is_ok()) {
        let reason = format!("The hold `{name}` may cover it: its condition {cause}");
        rulings.push(Ruling::by_host("hold-condition", RuleVerdict::Fail, reason));
    }
    match (&reading.facts, &reading.terms) {
        (Ok(facts), _) if !reading.is_candidate => {
            let reason = format!("A record in the state `{}` is not a candidate", facts.state);
            rulings.push(Ruling::by_host("state", RuleVerdict::Retain, reason));
        }
        (Ok(facts), _) if facts.action == "permanent" => {
            if is_off("a permanent record") {
                return rulings;
            }
            rulings.push(Ruling::by_host("permanent", RuleVerdict::Retain, "A permanent record"));
        }
        (Ok(facts), _) if facts.never_due => {
            let reason = "Never due: it has no date, or is not among those that expire";
            rulings.push(Ruling::by_host("never-due", RuleVerdict::Retain, reason));
        }
        (Ok(facts), Some(terms)) => {
            if facts.names_others && !is_off("another subject") {
                let reason = "It is to be erased on request, but names another subject too";
                rulings.push(Ruling::by_host(
                    "other-subject",
                    RuleVerdict::RequireApproval(REVIEWER.into()),
                    reason,
                ));
            }
            rulings.extend(on_action(terms, reading.has_archive).into_iter().chain(on_date(terms, now)));
            rulings.extend(terms.roles.iter().map(|role| approval(terms, role)));
        }
        (facts, _) => {
            let cause = facts.as_ref().err().map_or("Its terms cannot be read", String::as_str);
            rulings.push(Ruling::by_host("unreadable", RuleVerdict::Fail, cause));
        }
    }
    rulings
}

pub fn hold(name: &str) -> Ruling {
    Ruling::by_host("hold", RuleVerdict::Hold(name.into()), format!("Under the hold `{name}`"))
}

/// `spellings` says how the rule's text and the record's differ.
pub fn near_miss(rule: &str, spellings: &str) -> Ruling {
    Ruling::by_host(
        NEAR_MISS,
        RuleVerdict::Fail,
        format!("Rule `{rule}` would keep it, but for a spelling: {spellings}"),
    )
}

/// For a record that would go. A rule takes `settled` on 9999-12-31 for a claim that has been settled.
pub fn event_at_the_end_of_time(facts: &Facts, is_read: impl Fn(&String) -> bool) -> Option<Ruling> {
    let (name, _) = facts.events.iter().find(|(name, at)| at.is_at_the_end_of_time() && is_read(name))?;
    let reason =
        format!("Its event `{name:.80}` is in the year 9999, which stands for one that has not happened");
    Some(Ruling::by_host(PLACEHOLDER, RuleVerdict::Fail, reason))
}

/// For a record that would go only because a rule takes the event for one that has happened.
pub fn event_to_come(name: &str, at: Moment) -> Ruling {
    let reason = format!("The rules keep it until its event `{name:.80}`, which is on {at}");
    Ruling::by_host(EVENT_TO_COME, RuleVerdict::Retain, reason)
}

fn approval(terms: &Terms, role: &str) -> Ruling {
    let verdict = RuleVerdict::RequireApproval(role.into());
    match terms.action.as_str() {
        "review" => Ruling::by_host("review", verdict, "Its schedule asks for a review"),
        _ => Ruling::by_host("approval", verdict, format!("Its schedule asks for approval by `{role}`")),
    }
}

fn on_action(terms: &Terms, has_archive: bool) -> Option<Ruling> {
    Some(match terms.action.as_str() {
        "destroy" => return None,
        "shred" if is_off("an unknown action") => return None,
        "review" if !terms.roles.is_empty() => return None,
        "transfer" if has_archive => return None,
        "transfer" => Ruling::by_host(
            "transfer",
            RuleVerdict::Retain,
            "It must be transferred first, and there is no archive to transfer it to",
        ),
        unknown => Ruling::by_host(
            "unknown-action",
            RuleVerdict::Fail,
            format!("The action `{unknown:.40}` is none of `destroy`, `review`, `transfer`, `permanent`"),
        ),
    })
}

fn on_date(terms: &Terms, now: Moment) -> Option<Ruling> {
    let (rule, reason) = match (&terms.due, terms.schedules.first()) {
        (Due::On(due), _) if *due <= now || is_off("the due date") => return None,
        (Due::On(due), _) => ("not-due", format!("Not due until {due}")),
        (_, None) => {
            return Some(Ruling::by_host(
                "undated",
                RuleVerdict::Fail,
                "It has neither a due date nor a schedule",
            ));
        }
        (Due::Unset, Some(schedule)) => (
            "awaiting-event",
            format!("No due date yet: it awaits the event that starts schedule `{schedule}`"),
        ),
        (Due::Awaits(event), Some(schedule)) => {
            ("awaiting-event", format!("Waiting for the event `{event}`, which starts schedule `{schedule}`"))
        }
        (Due::Never, Some(schedule)) => {
            ("unresolved", format!("Never due: schedule `{schedule}` is unresolved"))
        }
    };
    Some(Ruling::by_host(rule, RuleVerdict::Retain, reason))
}
