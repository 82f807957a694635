use clap::Args;

use crate::cli::session::{Session, open_store};
use crate::cli::{Exit, describe, pinned};
use crate::error::Result;
use crate::governance::hold_list::{self, Listed};
use crate::store::Access;

/// List the holds in force: those placed here, and those that the platform wrote
///
/// It exits 1 if a condition no longer fits the bundle, and so keeps every record.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono hold list")]
pub struct List {}

impl List {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        let (config, output) = (session.config()?, &session.output);
        let store = open_store(&config, Access::Read).await?;
        // Holds can be listed while the bundle is broken.
        let vocabulary = pinned::vocabulary(&config, &*store).await.ok();
        output.progress(|| "looking for the platform's holds".into());
        let all = hold_list::all(&*store, &config.layouts, vocabulary.as_ref()).await?;
        output.end_progress();
        for listed in &all {
            output.data("hold", listed);
            output.say(listed.in_words());
            listed
                .problem
                .iter()
                .for_each(|problem| output.say(format!("  It keeps EVERY record: {problem}")));
        }
        if all.is_empty() {
            output.say("No hold is in force.");
        }
        Ok(Exit::done(all.iter().any(|listed| listed.problem.is_some())))
    }
}

impl Listed {
    fn in_words(&self) -> String {
        let named = [(self.records, "record"), (self.dossiers, "dossier")]
            .into_iter()
            .filter(|(count, _)| *count > 0);
        let named = named.map(|(count, what)| describe::plural(count, what));
        let covers: Vec<String> =
            named.chain(self.conditions.iter().map(|text| format!("where {text}"))).collect();
        let origin = match (&self.actor, self.placed_at, &self.reason) {
            (Some(actor), Some(at), Some(reason)) => {
                format!("placed by {actor} on {:.10}: {reason}", at.to_string())
            }
            _ => "written by the platform".to_owned(),
        };
        format!("{:<20}  {}  ({origin})", self.hold, covers.join("; "))
    }
}
