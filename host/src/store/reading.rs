//! Ways of reading that every layer needs.

use std::collections::HashMap;

use bson::Document;
use futures_util::stream::{self, LocalBoxStream};
use futures_util::{Stream, StreamExt, TryStreamExt};

use super::error::{StoreError, StoreResult};
use super::meter::bytes_in_memory;
use super::query::Query;
use super::{Read, Scan};
use crate::base::Id;

/// Several times what a page of ordinary rows takes.
const PAGE_BYTES: usize = 16 << 20;

pub type Ids<'a> = LocalBoxStream<'a, StoreResult<Id>>;

pub async fn scan_ids<'a>(store: &'a dyn Scan, collection: &str, query: Query) -> StoreResult<Ids<'a>> {
    Ok(store.scan(collection, query.ids_only()).await?.map_ok(|row| Id::of(&row)).boxed_local())
}

/// As a scan would give them.
pub fn ids_of(ids: impl IntoIterator<Item = Id>) -> Ids<'static> {
    stream::iter(Vec::from_iter(ids.into_iter().map(Ok))).boxed_local()
}

pub async fn by_id(reader: &dyn Read, collection: &str, query: Query) -> StoreResult<HashMap<Id, Document>> {
    Ok(reader.find(collection, &query).await?.into_iter().map(|row| (Id::of(&row), row)).collect())
}

pub async fn has_any(reader: &dyn Read, collection: &str, query: Query) -> StoreResult<bool> {
    Ok(!reader.find(collection, &query.ids_only().at_most(1)).await?.is_empty())
}

pub async fn count(ids: Ids<'_>) -> StoreResult<u64> {
    ids.try_fold(0, async |count, _| Ok(count + 1)).await
}

/// For a lookup of many ids in a collection that is usually empty. To build the query, and for the store to
/// read it, takes far longer than to ask first.
pub async fn find_unless_empty(
    reader: &dyn Read,
    collection: &str,
    query: impl FnOnce() -> Query,
) -> StoreResult<Vec<Document>> {
    match has_any(reader, collection, Query::all()).await? {
        true => reader.find(collection, &query()).await,
        false => Ok(Vec::new()),
    }
}

/// Gives `visit` the rows `ids`, in as many reads as that takes. Unlike a scan, it works in a transaction.
pub async fn each_row_by_id(
    reader: &dyn Read,
    collection: &str,
    ids: &[Id],
    mut visit: impl FnMut(Document) -> StoreResult<()>,
) -> StoreResult<()> {
    let mut parts = vec![ids];
    while let Some(ids) = parts.pop() {
        match reader.find(collection, &Query::by_id(ids)).await {
            Err(StoreError::TooLarge) if ids.len() > 1 => {
                parts.extend(<[_; 2]>::from(ids.split_at(ids.len() / 2)))
            }
            rows => rows?.into_iter().try_for_each(&mut visit)?,
        }
    }
    Ok(())
}

/// Gives `visit` the rows `size` at a time, or fewer where they are large.
pub async fn each_page<E: From<StoreError>>(
    rows: impl Stream<Item = StoreResult<Document>>,
    size: usize,
    mut visit: impl AsyncFnMut(Vec<Document>) -> Result<(), E>,
) -> Result<(), E> {
    let (mut rows, mut page, mut bytes) = (std::pin::pin!(rows), Vec::new(), 0);
    while let Some(row) = rows.try_next().await? {
        bytes += bytes_in_memory(&row);
        page.push(row);
        if page.len() >= size || bytes >= PAGE_BYTES {
            visit(std::mem::take(&mut page)).await?;
            bytes = 0;
        }
    }
    if page.is_empty() { Ok(()) } else { visit(page).await }
}
