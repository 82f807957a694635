//! Where records' bytes live: a small trait, and the stores behind it.

mod contents;
mod expectations;
mod folder;
pub mod forms;
mod gridfs;
mod location;
mod nowhere;
mod revision;
mod s3;
mod warrant;
mod writer;

#[cfg(test)]
mod conformance;

use std::collections::HashMap;

use async_trait::async_trait;
use futures_util::stream::{self, BoxStream, StreamExt, TryStreamExt};

pub use contents::{Contents, Place};
pub use expectations::{AbsentKeys, Expectations};
pub use gridfs::GridFsKeys;
pub use location::Location;
pub use revision::Revision;
pub use s3::BucketAddress;
pub use warrant::{Deadline, DecidedRevisions, Deletable, Warrant};
pub use writer::FileWriter;

use crate::base::Result;
use crate::store::Index;

/// The key of the marker that pairs a content location with a store.
pub const MARKER: &str = ".dispono";
/// Hides a distant store's latency, and stays far below what one prefix of a bucket serves.
const REQUESTS_AT_ONCE: usize = 16;

/// An error that asks for other input is about one key. Any other is about the store.
#[async_trait]
pub trait ContentStore: Sync {
    /// For messages.
    fn location(&self) -> String;

    async fn marker(&self) -> Result<Option<String>>;

    /// It appears whole or not at all, and never replaces another.
    async fn leave_marker(&self, text: &str) -> Result<()>;

    async fn contains(&self, key: &str) -> Result<bool>;

    /// What a deletion of each key would meet. Deletes nothing.
    async fn look(&self, keys: &[&str]) -> Result<Vec<Presence>>;

    /// Those of `keys` that this user is known not to be allowed to delete, though another may be.
    async fn read_only(&self, _keys: &[&str]) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Whether two revisions of a key can be two uploads that only share a name.
    fn has_namesakes(&self) -> bool {
        false
    }

    /// Writes and deletes a key of Dispono's own. Returns why it could not be deleted.
    async fn try_deleting(&self) -> Result<Option<String>> {
        Ok(None)
    }

    /// Every state of the key's bytes that the store still has, newest first.
    async fn revisions(&self, key: &str) -> Result<Vec<Revision>>;

    async fn read<'a>(&'a self, key: &str, revision: &Revision) -> Result<Chunks<'a>>;

    /// For each prefix, the keys that start with it and of which anything is left, or why it cannot be listed.
    async fn under(&self, prefixes: &[String]) -> Result<Vec<Result<Vec<String>, String>>>;

    /// One answer for each of the warrant's keys, in its order. What is reported as gone stays gone
    /// after a crash, in every revision. Safe to repeat.
    async fn destroy(&self, warrant: Warrant) -> Result<Vec<Removal>>;

    /// Whether [`Self::locks`] could find any.
    async fn may_lock(&self) -> Result<bool> {
        Ok(false)
    }

    /// Those among `keys`, or under `prefixes`, that the store is known to refuse to delete, and why.
    async fn locks(&self, _keys: &[&str], _prefixes: &[&str]) -> Result<HashMap<String, String>> {
        Ok(HashMap::new())
    }

    /// The places to which the store itself copies content, and which no deletion reaches.
    async fn replicas(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// The store's collections, if it lives in the database, each with the index that it needs.
    fn collections(&self) -> Vec<(String, Index)> {
        Vec::new()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Removal {
    Deleted,
    Absent,
    Refused(String),
    /// It has a revision that the warrant does not cover, which stays.
    Rewritten,
    /// The store has stopped answering.
    Failed(String),
    /// The warrant ran out first.
    TooLate,
}

#[derive(Clone, Debug)]
pub enum Presence {
    /// With its revisions that have bytes.
    There(Vec<Revision>),
    Absent,
    /// A deletion would be refused, for this cause.
    Undeletable(String),
}

impl Presence {
    pub fn is_there(&self) -> bool {
        matches!(self, Self::There(_))
    }

    /// Those of [`Revision::digest`], for the key at which it was found.
    pub fn digests(&self, key: &str) -> Vec<String> {
        let Self::There(revisions) = self else { return Vec::new() };
        revisions.iter().map(|revision| revision.digest(key)).collect()
    }
}

impl From<Removal> for Presence {
    fn from(outcome: Removal) -> Self {
        if let Removal::Refused(cause) = outcome { Self::Undeletable(cause) } else { Self::Absent }
    }
}

pub type Chunks<'a> = BoxStream<'a, Result<Vec<u8>>>;

/// The results in order, or the first error.
async fn side_by_side<T>(requests: Vec<impl Future<Output = Result<T>>>) -> Result<Vec<T>> {
    stream::iter(requests).buffered(REQUESTS_AT_ONCE).try_collect().await
}

/// Whether no file system, client or store would read `path` as another.
pub fn is_plain(path: &str) -> bool {
    !path.split('/').any(|part| ["", ".", ".."].contains(&part))
}

/// Why no store deletes `key`, if that is so.
fn is_off_limits(key: &str) -> Option<Removal> {
    let cause = match key {
        "" => "the key is empty",
        _ if key.eq_ignore_ascii_case(MARKER) => "the key is that of Dispono's own marker",
        _ => return None,
    };
    Some(Removal::Refused(cause.into()))
}
