use std::path::PathBuf;

use clap::Subcommand;
use serde_json::json;

use super::Exit;
use super::session::{Session, open_store};
use crate::config::Config;
use crate::error::Result;
use crate::log::tree::Head;
use crate::log::{key, rotation};
use crate::store::Access;

/// Look after the key that signs the log
#[derive(Subcommand)]
pub enum Key {
    /// Print the public key, for auditors
    #[command(after_help = "\
Examples:
  dispono key show")]
    Show,
    /// Hand the log over to a new key. Either key then verifies all of it
    #[command(after_help = "\
Examples:
  dispono key rotate
  dispono key rotate --out new.key     Where the key is a mounted secret, which you then replace")]
    Rotate {
        /// Write the new key here, and leave the config's file alone
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        /// The old key is gone, and cannot vouch for the new one. Auditors then need the new one from you
        #[arg(long)]
        lost: bool,
    },
}

impl Key {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        let (config, output) = (session.config()?, &session.output);
        let public = match self {
            Self::Show => public_key(&config).await?,
            Self::Rotate { out, lost } => {
                let public = rotation::rotate(
                    &*open_store(&config, Access::Write).await?,
                    &config.log,
                    out.as_deref(),
                    lost,
                )
                .await?;
                let file = out.as_ref().unwrap_or(&config.log.key).display();
                output.say(format!("Every job must now have the key in {file}. Its public key is:"));
                public
            }
        };
        output.say(&public);
        output.data("key", json!({ "public_key": public }));
        Ok(Exit::Done)
    }
}

/// With the key file at hand, this needs no database.
pub async fn public_key(config: &Config) -> Result<String> {
    if let Ok(key) = key::Key::load(&config.log.key) {
        return Ok(key.public);
    }
    config.log.trusted_key(Head::read(&*open_store(config, Access::Read).await?).await?.as_ref()).await
}
