//! `hold list`, `hold show` and `hold history`.

use clap::Args;
use serde::Deserialize;
use serde_json::json;

use crate::api::holds::{self, Act, Cover, Coverage, Detail, Listed, Member};
use crate::api::{Exit, Session};
use crate::base::{Actor, Result};
use crate::cli::describe;
use crate::cli::output::Output;

/// List the holds in force: those placed here, and those that the platform wrote
///
/// It exits 1 if a condition no longer fits the bundle, and so keeps every record.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono hold list")]
pub struct List {}

/// Show who placed a hold and why, and every record that it covers today
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono hold show tax-audit")]
pub struct Show {
    name: String,
}

/// Show who placed and released each hold, when and why, including those that have ended
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono hold history
  dispono hold history tax-audit")]
pub struct History {
    /// Only this hold
    name: Option<String>,
}

pub async fn list(session: &Session, output: &Output) -> Result<Exit> {
    let all = holds::list(session).await?;
    output.end_progress();
    for listed in &all {
        output.data("hold", listed);
        output.say(hold_in_words(listed));
        output.lines(listed.problem.iter().map(|problem| format!("  It keeps EVERY record: {problem}")));
    }
    if all.is_empty() {
        output.say("No hold is in force.");
    }
    Ok(Exit::done(all.iter().any(|listed| listed.problem.is_some())))
}

pub async fn show(Show { name }: Show, session: &Session, output: &Output) -> Result<Exit> {
    let on_detail = |detail: Detail| match detail {
        Detail::Placement(entry) => output.entry(&json!(entry)),
        Detail::ByThePlatform { hold, count } => {
            output.say(format!("The platform wrote `{hold}` on records or dossiers: {count}"));
        }
        Detail::Member(member) => print_member(output, member, "held"),
    };
    let coverage = holds::show(session, &name, &on_detail).await?;
    output.end_progress();
    print_coverage(output, &coverage, (0, ""));
    output.data("coverage", coverage);
    Ok(Exit::Done)
}

pub async fn history(History { name }: History, session: &Session, output: &Output) -> Result<Exit> {
    let all = holds::history(session, name.as_deref()).await?;
    output.end_progress();
    for holds::History { hold, is_in_force, acts } in &all {
        output.say(format!("{hold}  ({})", if *is_in_force { "in force" } else { "released" }));
        for Act { is_a_release, at, actor, reason, records, dossiers, parents, conditions, ids, .. } in acts {
            let (verb, by) = (if *is_a_release { "released" } else { "placed" }, Actor::deserialize(actor));
            let by = by.map(|actor| format!(" by {actor}")).unwrap_or_default();
            output.say(format!(
                "  {at:.19}Z  {verb:<8}  {}{by}: {reason}",
                named([*records, *dossiers, *parents], conditions)
            ));
            output.lines(describe::some_of("      Among them", ids));
        }
        output.data("hold_history", json!({ "hold": hold, "in_force": is_in_force, "acts": acts }));
    }
    output.lines(all.is_empty().then_some("No hold has been placed through Dispono."));
    Ok(Exit::Done)
}

/// `2 records; 1 dossier`
fn named(counts: [u64; 3], conditions: &[String]) -> String {
    let counts = counts.into_iter().zip(["record", "dossier", "parent"]).filter(|it| it.0 > 0);
    let counts = counts.map(|(count, what)| describe::plural(count, what));
    Vec::from_iter(counts.chain(conditions.iter().map(|text| format!("where {text}")))).join("; ")
}

fn hold_in_words(listed: &Listed) -> String {
    let covers = named([listed.records, listed.dossiers, listed.parents], &listed.conditions);
    let origin = match (&listed.actor, listed.placed_at, &listed.reason) {
        (Some(actor), Some(at), Some(reason)) => {
            format!("placed by {actor} on {:.10}: {reason}", at.to_string())
        }
        _ => "written by the platform".to_owned(),
    };
    format!("{:<20}  {covers}  ({origin})", listed.hold)
}

pub fn print_member(output: &Output, member: &Member, held: &str) {
    let words = match (member.cover, member.disposed_at) {
        (Cover::Unknown, _) => return,
        (Cover::Held, _) => held.to_owned(),
        (Cover::InDoubt, _) => "kept: the condition cannot be evaluated on it, or nearly matches".to_owned(),
        (Cover::TooLate, Some(at)) => format!("too late: destroyed on {at}"),
        (Cover::TooLate, None) => "too late: claimed, and keeps what is left".to_owned(),
    };
    output.write(&output.rendered("covered", member, || format!("  {}  {words}", member.subject)));
}

/// `marked` is the line about its marked records.
pub fn print_coverage(output: &Output, coverage: &Coverage, marked: (u64, &str)) {
    output.say(format!("{:>9}  covered in all", coverage.covers));
    output.lines(describe::nonzero(&[
        (coverage.in_doubt, "kept as well, as the condition cannot be evaluated on them, or nearly matches"),
        marked,
        (coverage.too_late, "past their claim: the hold came too late"),
        (coverage.unknown, "destroyed earlier, whose stubs cannot tell whether they matched"),
    ]));
    if coverage.covers + coverage.in_doubt == 0 {
        output.say(format!(
            "The hold `{}` covers nothing: no record that exists today is kept by it.",
            coverage.hold
        ));
    }
}
