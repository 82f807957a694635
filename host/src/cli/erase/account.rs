//! How a request and its records stand, in words.

use crate::api::Subject;
use crate::api::erasures::{Account, Group, Kind, Lateness, State, Summary};
use crate::base::{Moment, quoted};
use crate::cli::describe;
use crate::cli::output::Output;

pub fn print_account(output: &Output, account: &Account, with_records: bool) {
    output.say(format!("The request {} is {}:", account.summary.request, state(&account.summary)));
    output.data("erasure", &account.summary);
    print_records(output, account, with_records);
}

pub fn print_records(output: &Output, Account { summary, groups, records }: &Account, with_records: bool) {
    for group in groups {
        output.say(format!("{:>9}  in {} {}", group.records, group.collection, standing(group)));
        output.data("erasure_group", group);
    }
    output.lines(describe::nonzero(&[(
        summary.later.unsigned_abs(),
        "came after the request, and are not covered",
    )]));
    for it in records.iter().filter(|_| with_records) {
        let subject = Subject { collection: it.collection.clone(), id: it.id.clone() };
        output.say(format!(
            "{:<14}  {subject}  {}",
            <&str>::from(it.standing),
            it.reason.as_deref().unwrap_or_default()
        ));
        output.data("erasure_record", it);
    }
}

pub fn day(at: Moment) -> String {
    format!("{:.10}", at.to_string())
}

pub fn state(it: &Summary) -> String {
    let (deadline, ended) = (day(it.deadline), it.ended.map(day).unwrap_or_default());
    match (it.state, it.lateness) {
        (State::Done, _) => format!("done since {ended}"),
        (State::Cancelled, _) => format!("cancelled since {ended}"),
        (_, None) => format!("open, and due by {deadline}"),
        (_, Some(Lateness::Late)) => format!("open, and late since {deadline}"),
        (_, Some(Lateness::LateAfterGrace)) => {
            format!("open and due by {deadline}, but the grace will make it late")
        }
    }
}

fn standing(Group { standing, fields, why, until, .. }: &Group) -> String {
    let until = until.map(|at| format!(" until {}", day(at))).unwrap_or_default();
    match standing {
        Kind::Destroyed => "destroyed".into(),
        Kind::Transferred => "transferred to the archive, and destroyed".into(),
        Kind::Redacted => format!(
            "redacted: {}",
            if fields.is_empty() { "they had none of the fields".into() } else { quoted(fields) }
        ),
        Kind::Gone => "removed by other means, or no longer theirs".into(),
        Kind::Unfinished => "claimed, but unfinished".into(),
        Kind::ToDestroy => "to destroy".into(),
        Kind::ToRedact => format!("to redact: {}", quoted(fields)),
        Kind::InReview => "awaiting approval".into(),
        Kind::InDoubt => "kept for an error, which `--records` shows".into(),
        Kind::Kept => format!("kept{until}: {}", why.as_deref().unwrap_or_default()),
        Kind::Cancelled => "left as they were".into(),
    }
}
