//! The production store: a MongoDB replica set or sharded cluster, 7.0 or later.

mod catalog;
mod connect;
mod error;
mod indexes;
mod transaction;
mod translate;

pub use translate::filter;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use async_trait::async_trait;
use bson::{Bson, Document, RawDocumentBuf, doc};
use futures_util::{Stream, StreamExt, TryStreamExt};
use mongodb::action::Find;
use mongodb::{ClientSession, Database};
use tokio::sync::Mutex;

pub use catalog::unfit;
pub use connect::MongoAddress;

use super::{
    Collation, Constraints, Index, MAX_READ_BYTES, Query, Read, Rows, Store, StoreError, StoreResult,
    Transaction,
};
use crate::record::{Id, Moment};

/// A cursor dies after ten idle minutes, so a page is no more than a slow run uses up in that time.
const SCAN_PAGE: u32 = 1000;
/// The server's default first page of 101 rows would cost every batch another round trip.
const FIND_PAGE: u32 = 100_000;

/// More than a run has open at once.
const SESSIONS_AHEAD: usize = 16;

#[derive(Clone)]
pub struct Mongo {
    database: Database,
    /// Collections whose validator has refused a fence's scratch field.
    strict: Arc<Mutex<HashSet<String>>>,
    /// Those in which transactions have run, or will.
    sessions: Arc<Mutex<HashSet<Id>>>,
    /// A collection keeps the collation that it was created with.
    collations: Arc<Mutex<HashMap<String, Option<Collation>>>>,
}

impl Mongo {
    fn on(database: Database) -> Self {
        Self { database, strict: Arc::default(), sessions: Arc::default(), collations: Arc::default() }
    }

    async fn session(&self) -> StoreResult<ClientSession> {
        let session = self.database.client().start_session().await?;
        self.sessions.lock().await.insert(Id::new(session.id()));
        Ok(session)
    }

    fn rows(&self, collection: &str) -> mongodb::Collection<RawDocumentBuf> {
        self.database.collection(collection)
    }
}

fn find<'a>(
    rows: &'a mongodb::Collection<RawDocumentBuf>,
    query: &Query,
) -> StoreResult<Find<'a, RawDocumentBuf>> {
    let filter = translate::filter(query);
    translate::encoded(&filter)?;
    Ok(rows.find(filter).with_options(translate::options(query)?).batch_size(FIND_PAGE))
}

async fn collect(
    rows: impl Stream<Item = mongodb::error::Result<RawDocumentBuf>>,
) -> StoreResult<Vec<Document>> {
    let mut rows = std::pin::pin!(rows);
    let (mut documents, mut bytes) = (Vec::new(), 0);
    while let Some(row) = rows.try_next().await? {
        bytes += row.as_bytes().len();
        if bytes > MAX_READ_BYTES {
            return Err(StoreError::TooLarge);
        }
        documents.push(translate::row(row)?);
    }
    Ok(documents)
}

#[async_trait]
impl Read for Mongo {
    async fn find(&self, collection: &str, query: &Query) -> StoreResult<Vec<Document>> {
        if query.matches_nothing() {
            return Ok(Vec::new());
        }
        collect(find(&self.rows(collection), query)?.await?).await
    }

    async fn collation(&self, collection: &str) -> StoreResult<Option<Collation>> {
        let mut known = self.collations.lock().await;
        if !known.contains_key(collection) {
            known.insert(collection.to_owned(), catalog::collation(&self.database, collection).await?);
        }
        Ok(known.get(collection).cloned().flatten())
    }

    async fn equal_groups(&self, collation: &Collation, ids: Vec<Id>) -> StoreResult<Vec<Vec<Id>>> {
        catalog::equal_groups(&self.database, collation, ids).await
    }
}

#[async_trait]
impl Store for Mongo {
    async fn begin(&self) -> StoreResult<Box<dyn Transaction>> {
        Ok(Box::new(transaction::MongoTransaction::begin(self.clone()).await?))
    }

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

    async fn user(&self) -> StoreResult<Option<(String, String)>> {
        let status = self.database.run_command(doc! { "connectionStatus": 1 }).await?;
        let users = status.get_document("authInfo")?.get_array("authenticatedUsers")?;
        let Some(user) = users.first().and_then(Bson::as_document) else { return Ok(None) };
        Ok(Some((user.get_str("user")?.to_owned(), user.get_str("db")?.to_owned())))
    }

    fn is_shared(&self) -> bool {
        true
    }

    async fn sessions(&self) -> StoreResult<Vec<Bson>> {
        // The driver takes them from its pool, so these are the ones that it will use.
        let mut ahead = Vec::new();
        while self.sessions.lock().await.len() < SESSIONS_AHEAD {
            ahead.push(self.session().await?);
        }
        Ok(self.sessions.lock().await.iter().cloned().map(Into::into).collect())
    }

    async fn end_sessions(&self, sessions: &[Bson]) {
        // An empty list would mean all of this user's.
        if !sessions.is_empty() {
            self.database.run_command(doc! { "killSessions": sessions }).await.ok();
        }
    }

    async fn prepare(&self, collection: &str, indexes: &[Index]) -> StoreResult<()> {
        indexes::prepare(&self.database, collection, indexes).await
    }

    async fn lacks(&self, collection: &str, indexes: &[Index]) -> StoreResult<Vec<String>> {
        Ok(indexes::lacking(&self.database, collection, indexes)
            .await?
            .iter()
            .map(|index| index.name.clone())
            .collect())
    }

    async fn describe(&self, collection: &str) -> StoreResult<Option<Constraints>> {
        catalog::describe(&self.database, collection).await
    }

    async fn check_deleting(&self, collection: &str) -> StoreResult<()> {
        // To explain a deletion takes the same privilege as to make it.
        let delete = doc! { "delete": collection, "deletes": [translate::delete_many(Vec::new())] };
        self.database.run_command(doc! { "explain": delete, "verbosity": "queryPlanner" }).await?;
        Ok(())
    }

    async fn meet(&self, condition: &Document, documents: &[Document]) -> StoreResult<Vec<bool>> {
        catalog::meet(&self.database, condition, documents).await
    }

    async fn enforce(&self, collection: &str, condition: Document) -> StoreResult<()> {
        catalog::enforce(&self.database, collection, condition).await
    }
}
