//! The host's own rules, which no policy can lift.

use super::decision::{Ruling, Verdict};
use crate::record::{Facts, Moment, Reading};

/// The role that approves a record whose action is `review`.
const REVIEWER: &str = "reviewer";

pub fn rulings(reading: &Reading, now: Moment) -> Vec<Ruling> {
    let hold = |name: &String| {
        Ruling::by_host("hold", Verdict::Hold(name.clone()), format!("Under the hold `{name}`"))
    };
    let mut rulings: Vec<Ruling> = reading.holds.iter().map(hold).collect();
    match &reading.facts {
        Err(cause) => rulings.push(Ruling::by_host("unreadable", Verdict::Fail, cause)),
        Ok(facts) if !reading.is_candidate => {
            let reason = format!("A record in the state `{}` is not a candidate", facts.state);
            rulings.push(Ruling::by_host("state", Verdict::Retain, reason));
        }
        Ok(facts) if facts.action == "permanent" => {
            rulings.push(Ruling::by_host("permanent", Verdict::Retain, "A permanent record"));
        }
        Ok(facts) => rulings.extend(on_action(facts).into_iter().chain(on_date(facts, now))),
    }
    rulings
}

fn on_action(facts: &Facts) -> Option<Ruling> {
    Some(match facts.action.as_str() {
        "destroy" => return None,
        "review" => Ruling::by_host(
            "review",
            Verdict::RequireApproval(REVIEWER.into()),
            "Its schedule asks for a review",
        ),
        "transfer" => Ruling::by_host(
            "transfer",
            Verdict::Retain,
            "It must be transferred first, and there is no archive to transfer it to",
        ),
        unknown => Ruling::by_host(
            "unknown-action",
            Verdict::Fail,
            format!("The action `{unknown:.40}` is none of `destroy`, `review`, `transfer`, `permanent`"),
        ),
    })
}

fn on_date(facts: &Facts, now: Moment) -> Option<Ruling> {
    Some(match (facts.due, &facts.schedule) {
        (Some(due), _) if due <= now => return None,
        (Some(due), _) => Ruling::by_host("not-due", Verdict::Retain, format!("Not due until {due}")),
        (None, Some(schedule)) => Ruling::by_host(
            "awaiting-event",
            Verdict::Retain,
            format!("No due date yet: it awaits the event that starts schedule `{schedule}`"),
        ),
        (None, None) => Ruling::by_host("undated", Verdict::Fail, "It has neither a due date nor a schedule"),
    })
}
