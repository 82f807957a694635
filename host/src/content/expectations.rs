//! What the config says about content that would otherwise look like a mistake.

use serde::Deserialize;

/// `None` stands for a key that the config does not have.
#[derive(Clone, Copy, Debug, Default)]
pub struct Expectations {
    pub absent: Option<AbsentKeys>,
    /// Whether the GridFS files that share a name are revisions of one file.
    pub revisions: Option<bool>,
}

/// What becomes of records whose keys mostly have no content.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AbsentKeys {
    Accept,
    Error,
}
