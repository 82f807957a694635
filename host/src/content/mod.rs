//! Where records' bytes live: a small trait, and the stores behind it.

mod folder;
mod warrant;

#[cfg(test)]
mod conformance;

use async_trait::async_trait;

pub use folder::Folder;
pub use warrant::{Condemns, Deadline, Warrant};

use crate::error::Result;

/// The key of the marker that pairs a content location with a store.
pub const MARKER: &str = ".dispono";

#[async_trait]
pub trait ContentStore {
    /// For messages.
    fn location(&self) -> String;

    /// Fails if the location itself is out of reach.
    async fn marker(&self) -> Result<Option<String>>;

    /// Never replaces a marker.
    async fn leave_marker(&self, text: &str) -> Result<()>;

    async fn contains(&self, key: &str) -> Result<bool>;

    /// One answer for each of the warrant's keys, in its order. What is reported as gone stays gone
    /// after a crash. Safe to repeat.
    async fn destroy(&self, warrant: Warrant) -> Result<Vec<Removal>>;
}

#[derive(Clone, Debug, PartialEq)]
pub enum Removal {
    Deleted,
    Absent,
    Refused(String),
    /// The warrant ran out first, so nothing was sent.
    TooLate,
}
