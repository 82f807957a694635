//! Ways of reading that every layer needs.

use std::collections::HashMap;

use bson::Document;
use futures_util::stream::{self, LocalBoxStream};
use futures_util::{Stream, StreamExt, TryStreamExt};

use super::error::{StoreError, StoreResult};
use super::query::Query;
use super::{Read, Scan};
use crate::base::Id;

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

/// Gives `visit` the rows, `size` at a time.
pub async fn each_page<T, E: From<StoreError>>(
    rows: impl Stream<Item = StoreResult<T>>,
    size: usize,
    mut visit: impl AsyncFnMut(Vec<T>) -> Result<(), E>,
) -> Result<(), E> {
    let mut pages = std::pin::pin!(rows.try_chunks(size));
    while let Some(rows) = pages.try_next().await.map_err(|failure| failure.1)? {
        visit(rows).await?;
    }
    Ok(())
}
