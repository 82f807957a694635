use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::describe;
use super::output::Output;
use super::table::TableFlags;
use crate::api::events::{self, Request};
use crate::api::{Exit, Session};
use crate::base::{Error, Result};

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
    #[command(flatten)]
    table: TableFlags,
    /// When it happened, or will: RFC 3339, or YYYY-MM-DD in the bundle's time zone. By default, now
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
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        let Self { name, record, dossier, file, table, at, replace, reason } = self;
        let request = Request { name, record, dossier, file: table.of_any(file), at, replace, reason };
        let on_bad_row = |line: usize, cause: &Error| output.bad_row(line, cause);
        let done = events::record(session, request, &on_bad_row, &|event| output.event(event)).await?;
        output.end_progress();
        let counts = [
            (done.recorded, "recorded"),
            (done.to_come, "of those are in the future, and count when their day comes"),
            (done.unchanged, "had that date already, or are disposed of"),
            (done.not_recorded, "not recorded (above)"),
        ];
        output.lines(describe::counted(&counts, "The file has no rows."));
        output.data("events", &done);
        Ok(Exit::done(done.not_recorded > 0 || done.recorded + done.unchanged == 0))
    }
}
