use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::output::Output;
use crate::api::load::load;
use crate::api::{Exit, Session};
use crate::base::Result;

/// Fill the embedded store from `mongoexport` output
///
/// A row replaces a loaded one with the same `_id`. If any row is bad, none is loaded.
#[derive(Args)]
#[command(after_help = "\
Examples:
  mongoexport --db dms --collection documents --out documents.json
  dispono load documents documents.json")]
pub struct Load {
    /// `documents`, `dossiers`, `versions`, `objects`, `dispositions`, or any other that the config names
    collection: String,
    /// JSON Lines or a JSON array, in canonical or relaxed Extended JSON
    file: PathBuf,
}

impl Load {
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        let rows = load(session, &self.collection, &self.file).await?;
        output.end_progress();
        output.say(format!("Rows loaded into `{}`: {rows}", self.collection));
        output.data("load", json!({ "collection": self.collection, "rows": rows }));
        Ok(Exit::Done)
    }
}
