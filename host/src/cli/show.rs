use clap::Args;
use serde_json::json;

use super::output::Output;
use super::session::{Session, open_store};
use super::{Exit, describe, log, pinned};
use crate::disposition::Stage;
use crate::disposition::history::{self, Status};
use crate::error::Result;
use crate::log::search::Search;
use crate::store::Access;

/// Show a record's state and history, or when it was destroyed
#[derive(Args)]
#[command(after_help = r#"Examples:
  dispono show 65f1c0de9a1b2c3d4e5f6071
  dispono show INV-2016-0042
  dispono show '{"$numberLong":"42"}'      Where the bare text matches more than one record"#)]
pub struct Show {
    /// An id, bare or as Extended JSON, or a registration number
    #[arg(allow_negative_numbers = true)]
    id: String,
}

impl Show {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        let (config, output) = (session.config()?, &session.output);
        let store = open_store(&config, Access::Read).await?;
        let (layout, id) = history::identify(&*store, &config.layouts, &self.id).await?;
        // What became of a record can be asked while the bundle is broken.
        let vocabulary = pinned::vocabulary(&config, &*store).await.ok();
        let status = history::status(&*store, layout, id, vocabulary.as_ref()).await?;
        output.data("record", &status);
        print_status(output, &status);
        output.say("");
        if log::print(output, &*store, Search::about(&status.subject)).await? == 0 {
            output.say("The log has nothing about it yet.");
        }
        Ok(Exit::Done)
    }
}

pub fn print_status(output: &Output, status: &Status) {
    let number = status.registration_number.as_ref().map(|number| format!(" ({number})")).unwrap_or_default();
    output.say(format!("Record {}{number}: {}", status.subject, headline(status)));
    let line = |name: &str, value: Option<String>| {
        value.filter(|value| !value.is_empty()).inspect(|value| output.say(format!("  {name:<9} {value}")));
    };
    line("class", status.class.clone());
    line("schedule", status.schedule.clone());
    line("due", status.due.map(|due| due.to_string()));
    line("awaits", status.awaits.clone());
    line("holds", Some(status.holds.join(", ")));
    line("policy", status.disposition.as_ref().map(|it| it.policy_hash.clone()));
    line(
        "copies",
        status
            .disposition
            .as_ref()
            .map(|it| describe::copies(&json!(it.copies)) + &describe::derived(&json!(it.derived))),
    );
    line("bag", status.disposition.as_ref().and_then(|it| Some(describe::bag(&json!(it.bag.as_ref()?)))));
    line("stub", status.stub.as_ref().map(ToString::to_string));
}

fn headline(status: &Status) -> String {
    let state =
        status.state.as_deref().unwrap_or(if status.stored { "in the store" } else { "not in the store" });
    let Some(progress) = &status.disposition else { return state.to_owned() };
    let schedule = progress.schedule.as_ref().map(|id| format!(", under schedule {id}")).unwrap_or_default();
    match (progress.stage, progress.disposed_at) {
        (_, Some(at)) if status.stub.is_some() || status.state.is_none() => {
            format!("destroyed on {at}{schedule}")
        }
        (_, Some(at)) => {
            format!("{state}, although it was destroyed on {at}: a backup may have brought it back")
        }
        (Stage::Marked, _) => {
            format!("{state}, marked on {}{schedule}. A hold still saves it", progress.marked_at)
        }
        _ => format!("{state}, claimed{schedule}. Its destruction has begun, and is not finished"),
    }
}
