//! One version of a key, or one delete marker.

use crate::content::revision::Revision;

#[derive(Clone)]
pub struct Entry {
    /// Without the location's own prefix.
    pub key: String,
    pub version: String,
    pub is_latest: bool,
    /// None for a delete marker.
    pub etag: Option<String>,
}

impl Entry {
    /// None for a delete marker.
    pub fn revision(&self) -> Option<Revision> {
        Some(Revision { id: self.version.clone(), stamp: self.etag.clone()? })
    }
}
