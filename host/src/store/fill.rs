//! Filling a store from an export, all or nothing.

use super::{Store, StoreError, Write};
use crate::base::Result;
use crate::record::export::Export;

/// Returns the number of rows. A row replaces a stored one with the same id.
pub async fn fill(
    store: &dyn Store,
    collection: &str,
    mut export: Export,
    progress: impl Fn(u64),
) -> Result<u64> {
    // Dropped uncommitted on any error, which undoes it.
    let tx = store.begin().await?;
    // An empty export still makes the collection.
    tx.write(collection, Write::Put(Vec::new())).await?;
    let mut rows = 0;
    while let Some(row) = export.next_row()? {
        tx.write(collection, Write::Put(vec![row])).await.map_err(|cause| match cause {
            StoreError::TooLarge => export.error("the document is larger than 16 MiB"),
            StoreError::Refused(_) => export.error("the document cannot be stored as BSON"),
            other => other.into(),
        })?;
        rows += 1;
        progress(rows);
    }
    tx.commit().await?;
    Ok(rows)
}
