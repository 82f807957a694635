mod account;
mod request;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::json;

pub use self::account::print_account;
use self::account::state;
use super::output::Output;
use crate::api::erasures::{self, Group, Kind};
use crate::api::{Exit, Session};
use crate::base::Result;

/// Erase one person from every governed collection
#[derive(Subcommand)]
pub enum Erase {
    Request(request::Request),
    List(List),
    Show(Show),
    Cancel(Cancel),
}

/// List erasure requests, by their deadlines
///
/// It exits 1 if one is late, or the grace will make it so.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono erase list
  dispono erase list --open")]
pub struct List {
    /// Leave out those that are done or cancelled
    #[arg(long)]
    open: bool,
}

/// Say how a request stands, and write the page to send to the person
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono erase show 6790a1f2c3d4e5f60718293a
  dispono erase show ann@example.com --records --out answer.html")]
pub struct Show {
    /// The request's id or, while it is open, its subject
    #[arg(allow_negative_numbers = true)]
    request: String,
    /// By default, erasure-ID.html
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Also print each record with its decision, which is not for the person
    #[arg(long)]
    records: bool,
}

/// End a request, and restore what it has marked
///
/// What has gone stays gone.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono erase cancel 6790a1f2c3d4e5f60718293a --reason 'Withdrawn'")]
pub struct Cancel {
    /// The request's id or, while it is open, its subject
    #[arg(allow_negative_numbers = true)]
    request: String,
    /// For the log
    #[arg(long, value_name = "TEXT")]
    reason: String,
}

impl Erase {
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        match self {
            Self::Request(command) => command.execute(session, output).await,
            Self::List(List { open }) => {
                let all = erasures::list(session, !open).await?;
                for it in &all {
                    let subject =
                        it.subjects.first().map(|subject| format!("  {subject}")).unwrap_or_default();
                    output.say(format!("{}  {}{subject}  {}", it.request, state(it), it.reason));
                    output.data("erasure", it);
                }
                output.lines(all.is_empty().then_some(if open {
                    "No request is open."
                } else {
                    "There is no request."
                }));
                Ok(Exit::done(all.iter().any(|it| it.lateness.is_some())))
            }
            Self::Show(Show { request, out, records }) => {
                let (account, path) = erasures::show(session, &request, out).await?;
                print_account(output, &account, records);
                output.say(format!("Wrote {}, to send to the person", path.display()));
                output.data("erasure_page", json!({ "written": path }));
                Ok(Exit::done(account.needs_a_person()))
            }
            Self::Cancel(Cancel { request, reason }) => {
                let account = erasures::cancel(session, &request, &reason).await?;
                print_account(output, &account, false);
                let is_too_late = |it: &Group| ![Kind::Cancelled, Kind::Gone].contains(&it.standing);
                Ok(Exit::done(account.groups.iter().any(is_too_late)))
            }
        }
    }
}
