use clap::Args;
use serde_json::json;

use crate::cli::Exit;
use crate::cli::session::{Session, open_store};
use crate::disposition::setup;
use crate::error::{Error, Result};
use crate::log::notary::{Notary, Occasion};
use crate::store::Access;

/// Seal and publish now what people without the key have logged, as each run does
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono log seal")]
pub struct Seal {}

impl Seal {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        let (config, output) = (session.config()?, &session.output);
        let store = open_store(&config, Access::Write).await?;
        setup::upgrade(&*store).await?;
        output.progress(|| "sealing".into());
        let notary = Notary::open(&*store, &config.log, Occasion::Work).await?;
        let seal = notary.seal(&*store, &[]).await.map_err(Error::midway)?;
        output.end_progress();
        output.say(format!("Entries under the published checkpoint: {}", seal.size));
        output.data("seal", json!({ "entries": seal.size, "checkpoint": seal.note }));
        Ok(Exit::Done)
    }
}
