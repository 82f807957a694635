use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use crate::cli::session::{Session, open_store};
use crate::cli::{Exit, files};
use crate::error::Result;
use crate::log::{export, pages};
use crate::store::Access;

/// Write the sealed log and its checkpoints to a folder, which verifies with no database
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono log export audit-2031")]
pub struct Export {
    /// A folder to make
    dir: PathBuf,
}

impl Export {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        let (config, output) = (session.config()?, &session.output);
        let store = open_store(&config, Access::Read).await?;
        files::new_folder(&self.dir)?;
        let entries = export::write(&*store, &config.log, &self.dir, &|count| {
            output.progress(|| format!("{count} entries"))
        })
        .await?;
        let is_whole =
            store.find(pages::COLLECTION, &pages::pending().ids_only().at_most(1)).await?.is_empty();
        output.end_progress();
        output.say(format!("Entries written to {}: {entries}", self.dir.display()));
        if !is_whole {
            output.say("The newest are left out, until the next run or `dispono log seal` has sealed them.");
        }
        output.data("export", json!({ "written": self.dir, "entries": entries, "is_whole": is_whole }));
        Ok(Exit::Done)
    }
}
