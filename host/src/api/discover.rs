//! Drafting a config from a sample of a database, which is only read.

use std::path::Path;

pub use crate::discover::Clue;

use super::files;
use super::session::Session;
use crate::base::{Error, Result};
use crate::discover::Survey;
use crate::store::MongoAddress;

pub struct Drafted {
    /// The collections that the draft maps as records.
    pub records: Vec<String>,
    pub warnings: Vec<Error>,
}

/// Samples `collections`, or else all, tells `on_clue` what they suggest, and writes the new file `out`.
pub async fn draft(
    session: &Session,
    url: &str,
    collections: &[String],
    out: &Path,
    on_clue: &dyn Fn(&Clue),
) -> Result<Drafted> {
    if out.exists() {
        return Err(
            Error::file(out, "it exists, and a draft replaces nothing").hint("name a new file with `--out`")
        );
    }
    let url = url.trim();
    if !url.starts_with("mongodb") {
        return Err(
            Error::input("only a database of MongoDB can be sampled").hint("give `mongodb://HOST/DATABASE`")
        );
    }
    let database = MongoAddress::parse(url, None)?.open().await?;
    let survey =
        Survey::of(&database, collections, &|what| session.progress(|| format!("sampling {what}"))).await?;
    survey.clues().iter().for_each(on_clue);
    let (config, records) = survey.draft(MongoAddress::unless_secret(url));
    files::replace(out, config.as_bytes())?;
    let too_slow = |field| {
        Error::input(format!("references to `{field}` took too long to look for"))
            .hint("give it an index, and try again")
    };
    Ok(Drafted {
        records: records.into_iter().map(String::from).collect(),
        warnings: survey.unsearched.iter().map(too_slow).collect(),
    })
}
