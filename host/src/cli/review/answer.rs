use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use crate::api::reviews::{self, Answer, ReviewAnswer};
use crate::api::{Event, Exit, Observer, Session};
use crate::base::{Error, Result};
use crate::cli::describe;
use crate::cli::output::Output;

/// Approve records for disposal, as the user that you are connected as
///
/// It exits 1 if any is refused. The others still count.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono review approve CON-0049 CON-0055 --reason 'No claims are open'
  dispono review approve --file queue.csv --role legal")]
pub struct Approve {
    #[command(flatten)]
    records: Records,
    /// For the log
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    #[command(flatten)]
    common: Common,
}

/// Keep records until a date, and ask again then
///
/// It exits 1 if any is refused. The others still count.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono review reject CON-0049 --reason 'The warranty still runs' --until 2031-06-30")]
pub struct Reject {
    #[command(flatten)]
    records: Records,
    /// For the log, and for the next reviewer
    #[arg(long, value_name = "TEXT", required_unless_present = "file")]
    reason: Option<String>,
    /// When to ask again: YYYY-MM-DD in the bundle's time zone, or RFC 3339
    #[arg(long, visible_alias = "ask-again", value_name = "DATE", required_unless_present = "file")]
    until: Option<String>,
    #[command(flatten)]
    common: Common,
}

/// Record the decisions that are filled in on a list from `review list --csv`
///
/// A row with no decision is left alone, and one whose record has changed is refused. It exits 1 if any
/// is refused. The others still count.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono review import queue.csv
  dispono review import queue.xlsx --role finance")]
pub struct Import {
    /// CSV in UTF-8, or xlsx
    file: PathBuf,
    /// For the rows that give none
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// When to ask again, for the rejections that give no date
    #[arg(long, visible_alias = "ask-again", value_name = "DATE")]
    until: Option<String>,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
struct Records {
    /// Ids, bare or as Extended JSON, or registration numbers
    #[arg(value_name = "ID", allow_negative_numbers = true)]
    ids: Vec<String>,
    /// A list from `review list --csv`: all its rows or, if it has decisions, those that agree
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
}

#[derive(Args)]
struct Common {
    /// Which of your roles you act in, where a record needs more than one of them
    #[arg(long)]
    role: Option<String>,
    /// Replace an earlier answer in your role: lift or shorten a rejection, or take over an approval
    #[arg(long)]
    overrule: bool,
    /// The sheet, where a workbook has more than one such table
    #[arg(long, requires = "file", value_name = "NAME")]
    sheet: Option<String>,
}

impl From<Approve> for Answer {
    fn from(Approve { records: Records { ids, file }, reason, common }: Approve) -> Self {
        let Common { role, overrule, sheet } = common;
        Self { verdict: Some(ReviewAnswer::Approve), ids, file, sheet, reason, until: None, role, overrule }
    }
}

impl From<Reject> for Answer {
    fn from(Reject { records: Records { ids, file }, reason, until, common }: Reject) -> Self {
        let Common { role, overrule, sheet } = common;
        Self { verdict: Some(ReviewAnswer::Reject), ids, file, sheet, reason, until, role, overrule }
    }
}

impl From<Import> for Answer {
    fn from(Import { file, reason, until, common: Common { role, overrule, sheet } }: Import) -> Self {
        Self { verdict: None, ids: Vec::new(), file: Some(file), sheet, reason, until, role, overrule }
    }
}

pub async fn execute(request: Answer, session: &Session, output: &Output) -> Result<Exit> {
    let left_alone = match request.verdict {
        Some(_) => "left alone, as their `decision` is empty or another: see `dispono review import`",
        None => "left alone, as their `decision` is empty",
    };
    let on_refusal = |line: Option<usize>, id: &str, Error { message, hint, .. }: &Error| {
        let place = line.map(|line| format!("line {line}: ")).unwrap_or_default();
        let advice = hint.as_ref().map(|hint| format!(" ({hint})")).unwrap_or_default();
        output.say(format!("{place}{id:.100} is refused: {message}{advice}"));
        output.data("refused", json!({ "line": line, "record": id, "message": message, "hint": hint }));
    };
    let has_a_file = request.file.is_some();
    let on_event = |event: &Event| {
        if !has_a_file {
            output.event(event);
        }
    };
    let answered = reviews::answer(session, request, &on_refusal, &on_event).await?;
    output.end_progress();
    let (by, counts) = (answered.actor, answered.counts);
    let (approved, rejected) = (format!("approved by {by}"), format!("rejected by {by}"));
    let rows = [
        (counts.approved, approved.as_str()),
        (counts.rejected, &rejected),
        (counts.unchanged, "had that answer already"),
        (counts.left_alone, left_alone),
        (counts.refused, "refused (above)"),
    ];
    output.lines(describe::counted(&rows, "The list has no rows."));
    if counts.answers() == 0 {
        let error = Error::input("no answer was recorded");
        output.warning(&error.hint("fill in the column `decision`, and save the list"));
    }
    output.data("review", &counts);
    Ok(Exit::done(counts.needs_a_person()))
}
