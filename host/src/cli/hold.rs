use clap::{ArgGroup, Args, Subcommand};
use serde_json::json;

use super::describe;
use super::output::Output;
use crate::api::holds::{self, Change, Cover, Coverage, Detail, Listed, Member};
use crate::api::{Event, Exit, Observer, Session};
use crate::base::Result;

/// A condition can match years of routine disposals. `--json` and `hold show` name them all.
const MOST_EARLIER_SHOWN: u64 = 50;

/// Place, release and look at legal holds
#[derive(Subcommand)]
pub enum Hold {
    Place(Place),
    Release(Release),
    List(List),
    Show(Show),
}

/// Place a hold, or widen one. It is in force when this returns, even against a run in flight
///
/// It restores the marked records that it covers. It exits 1 if it came too late for a record that you
/// name, or for one whose destruction is under way.
#[derive(Args)]
#[command(group = ArgGroup::new("scope").required(true).multiple(true), after_help = r#"Examples:
  dispono hold place tax-audit --dossier D-07 --reason 'Letter of 3 March'
  dispono hold place case-114 --parent team/legal --reason 'Letter of 3 March'
  dispono hold place case-114 --record INV-0042 --record INV-0043 --reason 'Disputed invoices'
  dispono hold place case-114 --where 'resource.class == "email"' --reason 'Discovery order'"#)]
pub struct Place {
    name: String,
    /// An id, bare or as Extended JSON, or a registration number. May be repeated
    #[arg(long, group = "scope", value_name = "ID", allow_negative_numbers = true)]
    record: Vec<String>,
    /// Every record that is in this dossier, now or later. May be repeated
    #[arg(long, group = "scope", value_name = "ID", allow_negative_numbers = true)]
    dossier: Vec<String>,
    /// Every record that is under this parent, now or later: its id, or `NAME/ID`. May be repeated
    #[arg(long, group = "scope", value_name = "ID", allow_negative_numbers = true)]
    parent: Vec<String>,
    /// Every record that matches this Cedar condition, now or later
    #[arg(long = "where", group = "scope", value_name = "EXPR")]
    condition: Option<String>,
    /// For the log
    #[arg(long, value_name = "TEXT")]
    reason: String,
}

/// End a hold. Every other hold on its records stays
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono hold release tax-audit --reason 'The audit closed on 9 June'")]
pub struct Release {
    name: String,
    /// For the log
    #[arg(long, value_name = "TEXT")]
    reason: String,
}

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

impl Hold {
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        match self {
            Self::Place(command) => place(command, session, output).await,
            Self::Release(command) => release(command, session, output).await,
            Self::List(_) => list(session, output).await,
            Self::Show(command) => show(command, session, output).await,
        }
    }
}

async fn place(command: Place, session: &Session, output: &Output) -> Result<Exit> {
    let Place { name, record: records, dossier: dossiers, parent: parents, condition, reason } = command;
    let most_earlier = if output.json { u64::MAX } else { MOST_EARLIER_SHOWN };
    let request = holds::Place { name, records, dossiers, parents, condition, reason, most_earlier };
    let on_in_force = |Change { hold, actor }: &Change| {
        output.say(format!("The hold `{hold}` is in force, placed by {actor}."));
        output.finish()
    };
    let on_event = |event: &Event| match event {
        Event::Decision(_) if !output.json => {}
        _ => output.event(event),
    };
    let placed = holds::place(session, request, &on_in_force, &on_event).await?;
    output.end_progress();
    if let more @ 1.. = placed.more_earlier {
        output.say(format!("... and {more} more. `dispono hold show` names them."));
    }
    placed.warning.inspect(|warning| output.warning(warning));
    print_coverage(output, &placed.coverage, placed.restored);
    let mut summary = json!(placed.coverage);
    summary["restored"] = json!(placed.restored);
    output.data("coverage", summary);
    Ok(Exit::done(placed.needs_a_person))
}

async fn release(Release { name, reason }: Release, session: &Session, output: &Output) -> Result<Exit> {
    let released = holds::release(session, &name, &reason).await?;
    let Change { hold, actor } = &released;
    output.say(format!("The hold `{hold}` is released by {actor}. Every other hold stays."));
    output.data("released", released);
    Ok(Exit::Done)
}

async fn list(session: &Session, output: &Output) -> Result<Exit> {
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

async fn show(Show { name }: Show, session: &Session, output: &Output) -> Result<Exit> {
    let on_detail = |detail: Detail| match detail {
        Detail::Placement(entry) => output.entry(&json!(entry)),
        Detail::ByThePlatform { hold, count } => {
            output.say(format!("The platform wrote `{hold}` on records or dossiers: {count}"));
        }
        Detail::Member(member) => print_member(output, member),
    };
    let coverage = holds::show(session, &name, &on_detail).await?;
    output.end_progress();
    print_coverage(output, &coverage, 0);
    output.data("coverage", coverage);
    Ok(Exit::Done)
}

fn hold_in_words(listed: &Listed) -> String {
    let named = [(listed.records, "record"), (listed.dossiers, "dossier"), (listed.parents, "parent")]
        .into_iter()
        .filter(|it| it.0 > 0);
    let named = named.map(|(count, what)| describe::plural(count, what));
    let covers = Vec::from_iter(named.chain(listed.conditions.iter().map(|text| format!("where {text}"))));
    let origin = match (&listed.actor, listed.placed_at, &listed.reason) {
        (Some(actor), Some(at), Some(reason)) => {
            format!("placed by {actor} on {:.10}: {reason}", at.to_string())
        }
        _ => "written by the platform".to_owned(),
    };
    format!("{:<20}  {}  ({origin})", listed.hold, covers.join("; "))
}

fn print_member(output: &Output, member: &Member) {
    let words = match (member.cover, member.disposed_at) {
        (Cover::Unknown, _) => return,
        (Cover::Held, _) => "held".to_owned(),
        (Cover::InDoubt, _) => "kept: the condition cannot be evaluated on it, or nearly matches".to_owned(),
        (Cover::TooLate, Some(at)) => format!("too late: destroyed on {at}"),
        (Cover::TooLate, None) => "too late: claimed, and keeps what is left".to_owned(),
    };
    output.write(&output.rendered("covered", member, || format!("  {}  {words}", member.subject)));
}

fn print_coverage(output: &Output, coverage: &Coverage, restored: u64) {
    output.say(format!("{:>9}  covered in all", coverage.covers));
    output.lines(describe::nonzero(&[
        (coverage.in_doubt, "kept as well, as the condition cannot be evaluated on them, or nearly matches"),
        (restored, "were marked, and are restored"),
        (coverage.too_late, "past their claim: the hold came too late"),
        (coverage.unknown, "destroyed earlier, whose stubs cannot tell whether they matched"),
    ]));
}
