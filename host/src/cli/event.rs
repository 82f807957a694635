use std::cell::Cell;
use std::path::PathBuf;

use clap::{ArgGroup, Args};
use serde_json::json;

use super::session::Session;
use super::{Exit, describe};
use crate::error::{Error, Result};
use crate::governance::event_list::{self, List, Notice, Scope, Target};
use crate::governance::events::{self, Options};
use crate::log::{Event, Tally};
use crate::policy::Vocabulary;
use crate::record::Moment;
use crate::store::Access;

/// Record an event that starts a retention period
///
/// Of several dates for one event the latest counts, so only `--replace` can shorten a retention.
#[derive(Args)]
#[command(group = ArgGroup::new("target").required(true), after_help = "\
Examples:
  dispono event closed --record CON-0042
  dispono event left --dossier HR-0007 --at 2024-03-31
  dispono event --file events.csv          With the columns `record` or `dossier`, `event` and `date`")]
pub struct RecordEvent {
    /// A trigger of the bundle's schedules, or an event that it declares
    #[arg(required_unless_present = "file")]
    name: Option<String>,
    /// An id, bare or as Extended JSON, or a registration number
    #[arg(long, group = "target", value_name = "ID", allow_negative_numbers = true)]
    record: Option<String>,
    /// Every record that is in this dossier now
    #[arg(long, group = "target", value_name = "ID", allow_negative_numbers = true)]
    dossier: Option<String>,
    /// A CSV or xlsx file of records or dossiers. A bad row stops only the records that it names
    #[arg(long, group = "target", value_name = "FILE")]
    file: Option<PathBuf>,
    /// The sheet, where a workbook has more than one such table
    #[arg(long, requires = "file", value_name = "NAME")]
    sheet: Option<String>,
    /// When it happened: RFC 3339, or YYYY-MM-DD in the bundle's time zone. By default, now
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    /// Correct a later date that is wrong
    #[arg(long)]
    replace: bool,
    /// For the log
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

impl RecordEvent {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        let (output, job) = (&session.output, session.open_job(Access::Write).await?);
        let mut list = self.list(&job.bundle.vocabulary)?;
        let mut bad_rows = std::mem::take(&mut list.bad_rows);
        output.progress(|| "finding the records".into());
        let (resolved, refused) = events::resolve(&job, &list).await?;
        for (target, cause) in refused {
            let Some(line) = target.line else { return Err(cause) };
            bad_rows.push((line, cause));
        }
        bad_rows.sort_by_key(|(line, _)| *line);
        for (line, Error { message, hint, .. }) in &bad_rows {
            let advice = hint.as_ref().map(|hint| format!(": {hint}")).unwrap_or_default();
            output.say(format!("line {line}: {message}{advice}"));
            output.data("bad_row", json!({ "line": line, "message": message, "hint": hint }));
        }
        let [recorded, unchanged, refused] = [0, 0, bad_rows.len() as u64].map(Cell::new);
        let watcher = |event: &Event, _: &Tally| {
            let count = match event {
                Event::Happened(_) => &recorded,
                Event::AlreadyKnown(_) => &unchanged,
                _ => {
                    output.entry(&json!(event));
                    &refused
                }
            };
            count.update(|count| count + 1);
            output.progress(|| format!("{} recorded", recorded.get()));
        };
        events::record(&job, &resolved, &Options { replace: self.replace, reason: self.reason }, &watcher)
            .await?;
        output.end_progress();
        let [recorded, unchanged, refused] = [recorded, unchanged, refused].map(Cell::into_inner);
        let counts = [
            (recorded, "recorded"),
            (unchanged, "had that date already, or are disposed of"),
            (refused, "not recorded (above)"),
        ];
        describe::counted(&counts, "The file has no rows.").iter().for_each(|line| output.say(line));
        output
            .data("events", json!({ "recorded": recorded, "unchanged": unchanged, "not_recorded": refused }));
        Ok(Exit::done(refused > 0 || recorded + unchanged == 0))
    }

    fn list(&self, vocabulary: &Vocabulary) -> Result<List> {
        let event = self.name.as_ref().map(|name| event_list::event_name(name, vocabulary)).transpose()?;
        let date = self.at.as_ref().map(|date| event_list::event_date(date, vocabulary)).transpose()?;
        if let Some(file) = &self.file {
            return event_list::read(file, self.sheet.as_deref(), event, date, vocabulary);
        }
        let scope = if self.record.is_some() { Scope::Record } else { Scope::Dossier };
        let id = self.record.clone().or(self.dossier.clone()).unwrap_or_default();
        let (event, date) = (event.unwrap_or_default(), date.unwrap_or_else(Moment::now));
        let notice = Notice { target: Target { line: None, scope, id }, event, date };
        Ok(List { notices: vec![notice], ..List::default() })
    }
}
