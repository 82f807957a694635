//! Stands in for a content store where no collection has content.

use async_trait::async_trait;

use super::{Chunks, ContentStore, Presence, Removal, Revision, Warrant};
use crate::base::{Error, Result};

pub struct Nowhere;

/// Never "absent": content that an earlier config knew may well exist.
fn unknown<T>() -> Result<T> {
    Err(Error::unfinished("a record has content, but the config has no `[content]`"))
}

#[async_trait]
impl ContentStore for Nowhere {
    fn location(&self) -> String {
        "(no content)".into()
    }

    async fn marker(&self) -> Result<Option<String>> {
        Ok(None)
    }

    async fn leave_marker(&self, _: &str) -> Result<()> {
        unknown()
    }

    async fn contains(&self, _: &str) -> Result<bool> {
        unknown()
    }

    async fn look(&self, _: &[&str]) -> Result<Vec<Presence>> {
        unknown()
    }

    async fn revisions(&self, _: &str) -> Result<Vec<Revision>> {
        unknown()
    }

    async fn read<'a>(&'a self, _: &str, _: &Revision) -> Result<Chunks<'a>> {
        unknown()
    }

    async fn under(&self, _: &[String]) -> Result<Vec<Result<Vec<String>, String>>> {
        unknown()
    }

    async fn destroy(&self, _: Warrant) -> Result<Vec<Removal>> {
        unknown()
    }
}
