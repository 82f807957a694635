use clap::Subcommand;
use futures_util::TryStreamExt;

use super::Exit;
use super::output::Output;
use super::session::{Session, open_store};
use crate::disposition::history;
use crate::error::Result;
use crate::log::{Subject, pages};
use crate::store::{Access, Store};

/// Read the decision log
#[derive(Subcommand)]
pub enum Log {
    /// Print the log, or one record's entries, oldest first
    #[command(after_help = "\
Examples:
  dispono log show
  dispono log show INV-2016-0042 --json")]
    Show {
        /// An id, bare or as Extended JSON, or a registration number
        #[arg(allow_negative_numbers = true)]
        id: Option<String>,
    },
}

impl Log {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        let Self::Show { id } = self;
        let config = session.config()?;
        let store = open_store(&config, Access::Read).await?;
        let subject = match id {
            Some(text) => Some(history::identify(&*store, &config.layouts, &text).await?),
            None => None,
        };
        let subject = subject.map(|(layout, id)| Subject::new(layout, id));
        if print(&session.output, &*store, subject.as_ref()).await? == 0 {
            session.output.say("There are no entries yet.");
        }
        Ok(Exit::Done)
    }
}

/// Returns the number of entries.
pub async fn print(output: &Output, store: &dyn Store, about: Option<&Subject>) -> Result<u64> {
    let mut entries = std::pin::pin!(pages::read(store, about).await?);
    let mut count = 0;
    while let Some(entry) = entries.try_next().await?.filter(|_| !output.is_closed()) {
        output.entry(&entry);
        count += 1;
    }
    Ok(count)
}
