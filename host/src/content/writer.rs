//! A place that Dispono writes files to, and from which it deletes none.

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::Chunks;
use crate::base::Result;

/// Paths are Dispono's own, and always plain.
#[async_trait]
pub trait FileWriter: Sync {
    /// Where people find `path`.
    fn place(&self, path: &str) -> String;

    /// The file appears whole and durable or, after any error among `chunks`, not at all. An error that
    /// asks for other input is about this file alone.
    async fn put(&self, path: &str, chunks: Chunks<'_>) -> Result<()>;

    async fn get<'a>(&'a self, path: &str) -> Result<Option<Chunks<'a>>>;

    /// The paths that start with `folder`, which ends in `/`, in order.
    async fn list(&self, folder: &str) -> Result<Vec<String>>;

    /// Removes what is left of files that were being written when their writer was killed.
    async fn remove_drafts(&self) -> Result<()> {
        Ok(())
    }

    async fn put_bytes(&self, path: &str, bytes: Vec<u8>) -> Result<()> {
        self.put(path, stream::iter([Ok(bytes)]).boxed()).await
    }

    /// For small files.
    async fn get_bytes(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let Some(chunks) = self.get(path).await? else { return Ok(None) };
        chunks.try_concat().await.map(Some)
    }
}
