//! The production store: a MongoDB replica set or sharded cluster, 7.0 or later.

mod catalog;
mod client;
mod connect;
mod error;
mod indexes;
mod transaction;
mod translate;

use async_trait::async_trait;
use bson::{Document, doc};
use futures_util::StreamExt;

pub use catalog::unfit;
pub use client::Mongo;
pub use connect::MongoAddress;
pub use indexes::name_by_its_terms;

use self::client::collect;
use self::client::find;
use super::server::{Admin, Catalog};
use super::{Constraints, Index, Query, Read, Rows, Scan, Store, StoreError, StoreResult, Transaction};
use crate::base::{Id, Moment};

/// A cursor dies after ten idle minutes, so a page is no more than a slow run uses up in that time.
const SCAN_PAGE: u32 = 1000;

/// More than a run has open at once.
const SESSIONS_AHEAD: usize = 16;

#[async_trait]
impl Read for Mongo {
    async fn find(&self, collection: &str, query: &Query) -> StoreResult<Vec<Document>> {
        if query.matches_nothing() {
            return Ok(Vec::new());
        }
        collect(find(&self.rows(collection), query)?.await?).await
    }

    fn catalog(&self) -> Option<&dyn Catalog> {
        Some(self)
    }
}

#[async_trait]
impl Scan for Mongo {
    async fn scan(&self, collection: &str, query: Query) -> StoreResult<Rows<'_>> {
        let cursor = find(&self.rows(collection), &query)?.batch_size(SCAN_PAGE).await?;
        let malformed = format!("a row of `{collection}` is malformed: its text may not be UTF-8");
        Ok(cursor
            .map(move |row| translate::row(row?).map_err(|_| StoreError::Refused(malformed.clone())))
            .boxed())
    }

    async fn now(&self) -> StoreResult<Moment> {
        let hello = self.database.run_command(doc! { "hello": 1 }).await?;
        Ok((*hello.get_datetime("localTime")?).into())
    }

    fn is_shared(&self) -> bool {
        true
    }

    async fn lacks(&self, collection: &str, indexes: &[Index]) -> StoreResult<Vec<String>> {
        let lacking = indexes::lacking(&self.database, collection, indexes).await?;
        Ok(lacking.iter().map(|index| index.name.clone()).collect())
    }

    async fn describe(&self, collection: &str) -> StoreResult<Option<Constraints>> {
        catalog::describe(&self.database, collection, self.is_sharded().await?).await
    }
}

#[async_trait]
impl Store for Mongo {
    async fn begin(&self) -> StoreResult<Box<dyn Transaction>> {
        Ok(Box::new(transaction::MongoTransaction::begin(self.clone()).await?))
    }

    async fn prepare(&self, collection: &str, indexes: &[Index]) -> StoreResult<()> {
        indexes::prepare(&self.database, collection, indexes).await
    }

    fn admin(&self) -> Option<&dyn Admin> {
        Some(self)
    }
}

#[async_trait]
impl Admin for Mongo {
    async fn sessions(&self) -> StoreResult<Vec<Id>> {
        // The driver takes them from its pool, so these are the ones that it will use.
        let mut ahead = Vec::new();
        while self.sessions.lock().await.len() < SESSIONS_AHEAD {
            ahead.push(self.session().await?);
        }
        Ok(self.sessions.lock().await.iter().cloned().collect())
    }

    async fn end_sessions(&self, sessions: &[Id]) {
        // An empty list would mean all of this user's.
        if !sessions.is_empty() {
            self.database.run_command(doc! { "killSessions": sessions }).await.ok();
        }
    }

    async fn enforce(&self, collection: &str, condition: Document) -> StoreResult<()> {
        catalog::enforce(&self.database, collection, condition).await
    }
}
