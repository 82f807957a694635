use std::cell::Cell;
use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::account::{day, print_account, print_records, state};
use crate::api::erasures::{self, Near, Open, Opened, Typed};
use crate::api::{Exit, Session};
use crate::base::{Result, for_a_shell};
use crate::cli::describe;
use crate::cli::output::Output;
use crate::cli::table::TableFlags;

/// Open a request to erase a person, which the next runs carry out
///
/// It exits 1 if the subject matches nothing, if records have it in another spelling, or if the deadline cannot be met.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono erase request ann@example.com --dry-run
  dispono erase request ann@example.com --also 4711 --reason 'Ticket 88'
  dispono erase request --file requests.csv      With the columns `subject` and `reason`")]
pub struct Request {
    /// The value by which records name the person: bare, or as Extended JSON
    #[arg(required_unless_present = "file", allow_negative_numbers = true)]
    subject: Option<String>,
    /// Another value for the same person, such as another spelling
    #[arg(long, conflicts_with = "file", value_name = "SUBJECT", allow_negative_numbers = true)]
    also: Vec<String>,
    /// A CSV or xlsx file with a request in each row. It may also have the columns `also`, `received` and `deadline`
    #[arg(long, conflicts_with = "subject", value_name = "FILE")]
    file: Option<PathBuf>,
    #[command(flatten)]
    table: TableFlags,
    /// For the log, so it must not name the person
    #[arg(long, required_unless_present_any = ["file", "dry_run"], value_name = "TEXT")]
    reason: Option<String>,
    /// When the person asked. By default, now
    #[arg(long, value_name = "TIME")]
    received: Option<String>,
    /// By default, one month after it was received
    #[arg(long, value_name = "TIME")]
    deadline: Option<String>,
    /// Show what it would do, and open nothing
    #[arg(long)]
    dry_run: bool,
    /// Also print each record with its decision
    #[arg(long)]
    records: bool,
}

impl Request {
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        let Self { subject, also, file, table, reason, received, deadline, dry_run, records } = self;
        let reason = reason.or(dry_run.then(|| "A dry run".into()));
        let typed = Typed { subjects: subject.into_iter().chain(also).collect(), reason, received, deadline };
        let (counts, needs_a_person) = ([0; 4].map(Cell::new), Cell::new(false));
        let [opened, already, unmatched, refused] = &counts;
        let on_request = |line: Option<usize>, it: Opened| {
            let place = line.map(|line| format!("line {line}: ")).unwrap_or_default();
            let (count, is_in_order) = match it {
                Opened::New(account, near) => {
                    if dry_run {
                        let lateness = account.summary.lateness.map_or("", |_| ", which cannot be met");
                        output.say(format!(
                            "{place}A request would be due by {}{lateness}:",
                            day(account.summary.deadline)
                        ));
                        print_records(output, &account, records);
                    } else {
                        output.lines(line.map(|line| format!("line {line}:")));
                        print_account(output, &account, records);
                    }
                    print_near(output, line, &near);
                    (opened, near.is_empty() && !account.needs_a_person())
                }
                Opened::Already(summary) => {
                    output.say(format!(
                        "{place}The subject has the request {} already, which is {}.",
                        summary.request,
                        state(&summary)
                    ));
                    output.data("erasure", &summary);
                    (already, summary.lateness.is_none())
                }
                Opened::NoMatch(near) => {
                    output.say(format!(
                        "{place}No record has that subject, so no request is opened and nothing is erased."
                    ));
                    output.data("no_match", json!({ "line": line }));
                    print_near(output, line, &near);
                    (unmatched, false)
                }
                Opened::Refused(cause) => {
                    output.bad_row(line.unwrap_or_default(), &cause);
                    (refused, false)
                }
            };
            count.update(|count| count + 1);
            needs_a_person.update(|so_far| so_far || !is_in_order);
        };
        let is_a_table = file.is_some();
        erasures::open(session, Open { typed, file: table.of_any(file), is_a_dry_run: dry_run }, &on_request)
            .await?;
        output.end_progress();
        let [opened, already, unmatched, refused] = counts.map(Cell::into_inner);
        let rows = [
            (opened, if dry_run { "would be opened" } else { "opened" }),
            (already, "were open already"),
            (unmatched, "match no record"),
            (refused, "refused (above)"),
        ];
        if is_a_table {
            output.say("The requests:");
            output.lines(describe::counted(&rows, "The file has no rows."));
        }
        output.data("erasures", json!({ "opened": opened, "already_open": already, "no_match": unmatched, "refused": refused, "dry_run": dry_run }));
        Ok(Exit::done(needs_a_person.get() || opened + already == 0))
    }
}

fn print_near(output: &Output, line: Option<usize>, all: &[Near]) {
    for near @ Near { collection, value, records } in all {
        let value = for_a_shell(value.as_ref());
        output.say(format!("{records:>9}  in {collection} have another spelling or type, and are not covered. If it is the same person: --also {value}"));
        let mut fields = json!(near);
        fields["line"] = json!(line);
        output.data("near_match", fields);
    }
}
