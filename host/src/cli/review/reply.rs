use std::cell::RefCell;
use std::path::PathBuf;

use clap::Args;
use serde::Serialize;
use serde_json::json;

use crate::cli::output::Output;
use crate::cli::session::Session;
use crate::cli::{Exit, describe};
use crate::disposition::pass::Pass;
use crate::error::{Error, Result};
use crate::governance;
use crate::governance::replies::{self, Fate, Reply, Verdict};
use crate::governance::reply_check::Options;
use crate::governance::review_list::{self, Given, List};
use crate::log::{Event, Tally};
use crate::policy::Vocabulary;
use crate::store::Access;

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

/// What the three commands come to.
pub struct Replying {
    verdict: Option<Verdict>,
    records: Records,
    reason: Option<String>,
    until: Option<String>,
    common: Common,
}

impl From<Approve> for Replying {
    fn from(Approve { records, reason, common }: Approve) -> Self {
        Self { verdict: Some(Verdict::Approve), records, reason, until: None, common }
    }
}

impl From<Reject> for Replying {
    fn from(Reject { records, reason, until, common }: Reject) -> Self {
        Self { verdict: Some(Verdict::Reject), records, reason, until, common }
    }
}

impl From<Import> for Replying {
    fn from(Import { file, reason, until, common }: Import) -> Self {
        Self { verdict: None, records: Records { ids: Vec::new(), file: Some(file) }, reason, until, common }
    }
}

#[derive(Default, Serialize)]
struct Counts {
    approved: u64,
    rejected: u64,
    unchanged: u64,
    left_alone: u64,
    refused: u64,
}

impl Replying {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        let (output, job) = (&session.output, session.open_job(Access::Write).await?);
        let watcher = |event: &Event, _: &Tally| {
            if self.records.file.is_none() {
                output.entry(&json!(event));
            }
        };
        let pass = Pass::start(&job, &watcher).await?;
        let options = Options { role: self.common.role.clone(), overrule: self.common.overrule };
        options.check(&pass)?;
        output.progress(|| "finding the records".into());
        let List { replies, bad_rows, left_alone } = self.list(&job.bundle.vocabulary)?;
        let in_doubt: Vec<&str> = bad_rows.iter().map(|(_, id, _)| id.as_str()).collect();
        let (resolved, mut settled) = replies::resolve(&job, &replies, &in_doubt).await?;
        settled.sort_by_key(|(reply, _)| reply.line);
        let is_unknown =
            |(reply, fate): &mut (&Reply, Fate)| reply.line.is_none() && matches!(fate, Fate::Refused(_));
        if let Some((_, Fate::Refused(cause))) = settled.extract_if(.., is_unknown).next() {
            return Err(cause);
        }

        bad_rows.iter().for_each(|(line, id, cause)| print_refusal(output, Some(*line), id, cause));
        let counts = RefCell::new(Counts { left_alone, refused: bad_rows.len() as u64, ..Counts::default() });
        let report = |reply: &Reply, fate| {
            let counts = &mut *counts.borrow_mut();
            *match (fate, reply.verdict) {
                (Fate::Recorded, Verdict::Approve) => &mut counts.approved,
                (Fate::Recorded, Verdict::Reject) => &mut counts.rejected,
                (Fate::Unchanged, _) => &mut counts.unchanged,
                (Fate::Refused(cause), _) => {
                    print_refusal(output, reply.line, &reply.id, &cause);
                    &mut counts.refused
                }
            } += 1;
            let done = counts.approved + counts.rejected + counts.unchanged + counts.refused;
            output.progress(|| format!("{done} of {} rows", replies.len() + bad_rows.len()));
        };
        settled.into_iter().for_each(|(reply, fate)| report(reply, fate));
        replies::record(&pass, &resolved, &options, &report).await?;
        output.end_progress();

        let counts = counts.into_inner();
        let by = &pass.author.actor;
        let (approved, rejected) = (format!("approved by {by}"), format!("rejected by {by}"));
        let left_alone = match self.verdict {
            Some(_) => "left alone, as their `decision` is empty or another: see `dispono review import`",
            None => "left alone, as their `decision` is empty",
        };
        let rows = [
            (counts.approved, approved.as_str()),
            (counts.rejected, &rejected),
            (counts.unchanged, "had that answer already"),
            (counts.left_alone, left_alone),
            (counts.refused, "refused (above)"),
        ];
        describe::counted(&rows, "The list has no rows.").iter().for_each(|line| output.say(line));
        let is_idle = counts.approved + counts.rejected + counts.unchanged + counts.refused == 0;
        if is_idle {
            let error = Error::input("no answer was recorded");
            output.problem("warning", &error.hint("fill in the column `decision`, and save the list"));
        }
        output.data("review", &counts);
        Ok(Exit::done(counts.refused > 0 || is_idle && counts.left_alone == 0))
    }

    fn list(&self, vocabulary: &Vocabulary) -> Result<List> {
        let reason = self.reason.as_deref().map(governance::reason).transpose()?;
        let until =
            self.until.as_ref().map(|date| review_list::ask_again(date, &vocabulary.zone)).transpose()?;
        if let Some(file) = &self.records.file {
            let given = Given { verdict: self.verdict, reason, until };
            return review_list::read(file, self.common.sheet.as_deref(), &given, &vocabulary.zone);
        }
        let reply = |id: &String| {
            Some(Reply {
                line: None,
                collection: None,
                id: id.clone(),
                verdict: self.verdict?,
                reason: reason.clone(),
                until,
                check: None,
            })
        };
        Ok(List {
            replies: self.records.ids.iter().filter_map(reply).collect(),
            bad_rows: Vec::new(),
            left_alone: 0,
        })
    }
}

fn print_refusal(output: &Output, line: Option<usize>, id: &str, Error { message, hint, .. }: &Error) {
    let place = line.map(|line| format!("line {line}: ")).unwrap_or_default();
    let advice = hint.as_ref().map(|hint| format!(" ({hint})")).unwrap_or_default();
    output.say(format!("{place}{id:.100} is refused: {message}{advice}"));
    output.data("refused", json!({ "line": line, "record": id, "message": message, "hint": hint }));
}
