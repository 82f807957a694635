use clap::Args;
use serde_json::json;

use super::describe;
use super::output::Output;
use crate::api::records::{self, Stage, Status};
use crate::api::{Exit, Session};
use crate::base::{Result, quoted};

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
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        let record = records::show(session, &self.id).await?;
        print_status(output, &record.status);
        output.say("");
        record.history.iter().for_each(|entry| output.entry(entry));
        record.history_read?;
        if record.history.is_empty() {
            output.say("The log has nothing about it yet.");
        }
        Ok(Exit::Done)
    }
}

pub fn print_status(output: &Output, status: &Status) {
    output.data("record", status);
    let number = status.registration_number.as_ref().map(|number| format!(" ({number})")).unwrap_or_default();
    output.say(format!("Record {}{number}: {}", status.subject, headline(status)));
    let line = |name: &str, value: Option<String>| {
        value.filter(|value| !value.is_empty()).inspect(|value| output.say(format!("  {name:<9} {value}")));
    };
    line("class", status.class.clone());
    line("schedule", status.schedule.clone());
    line("due", status.due.map(|due| due.to_string()));
    line("awaits", status.awaits.clone());
    let parents =
        status.parents.iter().flat_map(|(name, ids)| ids.iter().map(move |id| format!("{name} {id}")));
    line("parents", Some(Vec::from_iter(parents).join(", ")));
    line(
        "parts",
        Some(
            Vec::from_iter(status.parts.iter().map(|(name, count)| format!("{count} in {name}"))).join(", "),
        ),
    );
    line("holds", Some(status.holds.join(", ")));
    if let Some(it) = &status.disposition {
        line("policy", Some(it.policy_hash.clone()));
        line("copies", Some(describe::copies(&json!(it.copies)) + &describe::derived(&json!(it.derived))));
        line("bag", it.bag.as_ref().map(|bag| describe::bag(&json!(bag))));
    }
    line("stub", status.stub.as_ref().map(ToString::to_string));
}

fn headline(status: &Status) -> String {
    let state =
        status.state.as_deref().unwrap_or(if status.stored { "in the store" } else { "not in the store" });
    let Some(progress) = &status.disposition else { return state.to_owned() };
    let schedule = progress.schedule.as_ref().map(|id| format!(", under schedule {id}")).unwrap_or_default();
    if let Some(fields) = progress.fields.as_ref().map(quoted) {
        return match progress.stage {
            Stage::Marked => format!(
                "{state}, marked on {} to redact {fields}. A hold still saves them",
                progress.marked_at
            ),
            _ => format!("{state}, and redacted. The files that were in {fields} are not all gone"),
        };
    }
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
