use std::path::PathBuf;

use clap::Subcommand;
use serde_json::json;

use super::output::Output;
use crate::api::{Exit, Session, keys};
use crate::base::Result;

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
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        let public_key = match self {
            Self::Show => keys::public_key(session).await?,
            Self::Rotate { out, lost } => {
                let rotated = keys::rotate(session, out, lost).await?;
                let file = rotated.file.display();
                output.say(format!("Every job must now have the key in {file}. Its public key is:"));
                rotated.public_key
            }
        };
        output.say(&public_key);
        output.data("key", json!({ "public_key": public_key }));
        Ok(Exit::Done)
    }
}
