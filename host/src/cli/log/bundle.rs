use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use crate::cli::session::{Session, open_store};
use crate::cli::{Exit, files};
use crate::error::Result;
use crate::log::bundles;
use crate::store::Access;

/// Write the store's copy of a bundle to a folder
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono log bundle sha256:71185b50f10c0be8d0d5ce168175d0a3c47c6b48258a02f2218c004245c7c452 policies-2031")]
pub struct Bundle {
    /// Its policy hash
    hash: String,
    /// A folder to make
    dir: PathBuf,
}

impl Bundle {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        let (config, output, hash) = (session.config()?, &session.output, bundles::hash_from(&self.hash)?);
        let stored = bundles::fetch(&*open_store(&config, Access::Read).await?, &hash).await?;
        files::new_folder(&self.dir)?;
        files::write_all(&self.dir, &stored)?;
        let written: Vec<String> =
            stored.iter().map(|(name, _)| self.dir.join(name).display().to_string()).collect();
        written.iter().for_each(|path| output.say(format!("Wrote {path}")));
        output.data("stored_bundle", json!({ "policy_hash": hash, "written": written }));
        Ok(Exit::Done)
    }
}
