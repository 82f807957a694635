//! What an audit is asked, and what it answers, on any kind of database.

use serde::Serialize;
use serde_json::Value;

use super::findings::Finding;
use crate::base::Error;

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

/// What the audit found for one TTL setting.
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
