//! What a TTL set-up is doing today, on MongoDB or DynamoDB. Everything here only reads.

#[cfg(feature = "dynamodb")]
mod dynamodb;
mod findings;
mod mongo;
pub mod settings;
mod spikes;

use serde::Serialize;
use serde_json::Value;

pub use findings::Finding;

use crate::config::pattern_in;
use crate::error::{Error, Result};
use crate::record::field;
use crate::store::MongoAddress;

pub struct Request<'a> {
    pub hold_fields: &'a [String],
    pub sample: Option<u64>,
    /// For DynamoDB, in place of the table's own.
    pub attribute: Option<&'a str>,
    /// Told a collection's or table's name, and how much of it has been read.
    pub progress: &'a dyn Fn(&str, u64),
}

#[derive(Default)]
pub struct Audit {
    pub reports: Vec<Report>,
    pub server_finding: Option<Finding>,
    /// A check that could not be made.
    pub doubt: Option<Error>,
}

/// What became of one TTL setting.
pub struct Report {
    /// The setting, for people.
    pub title: String,
    /// The JSON fields that name the setting.
    pub place: Value,
    /// The JSON fields that describe it.
    pub setting: Value,
    pub checked: u64,
    pub sample: Option<Sample>,
    pub findings: Vec<Finding>,
}

#[derive(Serialize)]
pub struct Sample {
    pub size: u64,
    /// The store's own estimate of the whole.
    pub of: u64,
    #[serde(skip)]
    pub words: String,
}

pub fn check_hold_fields(paths: &[String]) -> Result<()> {
    paths.iter().find(|path| !field::is_path(path) || pattern_in(path).is_some()).map_or(Ok(()), |path| {
        Err(Error::input(format!("the hold field `{path}` is not a path"))
            .hint("give names joined by dots, such as `lifecycle.holds`"))
    })
}

/// The errors never quote `url`.
pub async fn audit(url: &str, request: &Request<'_>) -> Result<Audit> {
    check_hold_fields(request.hold_fields)?;
    match url.trim().split_once("://") {
        Some(("mongodb" | "mongodb+srv", _)) if request.attribute.is_some() => {
            Err(Error::input("`--attribute` is for DynamoDB").hint("a TTL index names its own field"))
        }
        Some(("mongodb" | "mongodb+srv", _)) => {
            mongo::audit(&MongoAddress::parse(url.trim(), None)?.open().await?, request).await
        }
        #[cfg(feature = "dynamodb")]
        Some(("dynamodb", table)) => dynamodb::audit(table, request).await,
        #[cfg(not(feature = "dynamodb"))]
        Some(("dynamodb", _)) => Err(Error::input("this build of Dispono cannot read DynamoDB")
            .hint("build it with the cargo feature `dynamodb`, which is on by default")),
        _ => Err(Error::input("the URL is of an unknown kind")
            .hint("give `mongodb://HOST/DATABASE`, `mongodb+srv://HOST/DATABASE` or `dynamodb://TABLE`")),
    }
}
