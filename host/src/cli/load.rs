use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::Exit;
use super::session::Session;
use crate::disposition::schema;
use crate::error::{Error, Result, did_you_mean};
use crate::record::Layout;
use crate::record::export::Export;
use crate::store::{Access, Address, fill};

/// Fill the embedded store from `mongoexport` output
///
/// A row replaces a loaded one with the same `_id`. If any row is bad, none is loaded.
#[derive(Args)]
#[command(after_help = "\
Examples:
  mongoexport --db dms --collection documents --out documents.json
  dispono load documents documents.json")]
pub struct Load {
    /// `documents`, `dossiers`, `versions`, `objects`, `dispositions`, or a derived one of the config
    collection: String,
    /// JSON Lines or a JSON array, in canonical or relaxed Extended JSON
    file: PathBuf,
}

impl Load {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        let (config, output, collection) = (session.config()?, &session.output, &self.collection);
        if !matches!(config.store, Address::Embedded(_)) {
            return Err(Error::input("`load` fills only the embedded store, and the store is MongoDB")
                .hint("to rehearse, use a config with `url = \"embedded:FILE\"`"));
        }
        let derived =
            config.layouts.iter().flat_map(|layout| &layout.derived).filter_map(|it| Some(it.rows()?.0));
        let known: Vec<&str> =
            config.layouts.iter().flat_map(Layout::collections).chain(derived).map(String::as_str).collect();
        if !known.contains(&collection.as_str()) {
            return Err(Error::input(format!("no run reads a collection `{collection}`"))
                .hint(did_you_mean(collection, &known)));
        }
        let export = Export::open(&self.file)?;
        let store = config.store.open(Access::Create).await?;
        let rows =
            fill(&*store, collection, export, |rows| output.progress(|| format!("{rows} rows"))).await?;
        schema::create(&*store, schema::of_store(&*store, &config.layouts).await?).await?;
        output.end_progress();
        output.say(format!("Rows loaded into `{collection}`: {rows}"));
        output.data("load", json!({ "collection": collection, "rows": rows }));
        Ok(Exit::Done)
    }
}
