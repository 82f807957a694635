//! Where records live: a small transactional trait that holds no rules, and its two stores.

mod address;
mod embedded;
mod equality;
mod error;
mod fill;
mod mongo;
mod query;
mod transact;

#[cfg(test)]
mod conformance;
#[cfg(test)]
pub mod scratch;

use async_trait::async_trait;
use bson::{Bson, Document};
use futures_util::stream::BoxStream;

pub use address::{Access, Address};
pub use embedded::Selection;
#[cfg(any(test, feature = "lab"))]
pub use embedded::in_memory;
pub use equality::{Collation, Equality, by_asked_id};
pub use error::{StoreError, StoreResult};
pub use fill::fill;
pub use mongo::{MongoAddress, unfit};
pub use query::{Change, Index, Kind, Query, Test, Write};
pub use transact::{Committed, Retry, atomically, attempt, persistently};

use crate::record::{Id, Moment};

/// The collection of the rows that describe the store itself.
pub const META: &str = "dispono_meta";

/// The version of the rows that Dispono writes. Each row carries it as `format`.
pub const FORMAT: i32 = 1;
/// The most that one [`Read::find`] returns. Twice MongoDB's limit on a document, so that any one fits.
const MAX_READ_BYTES: usize = 32 << 20;

#[async_trait]
pub trait Read: Sync {
    /// Fails with [`StoreError::TooLarge`] rather than fill the memory.
    async fn find(&self, collection: &str, query: &Query) -> StoreResult<Vec<Document>>;

    async fn collation(&self, _collection: &str) -> StoreResult<Option<Collation>> {
        Ok(None)
    }

    /// `ids`, with those that `collation` takes for the same side by side. See [`Equality`].
    async fn equal_groups(&self, _collation: &Collation, ids: Vec<Id>) -> StoreResult<Vec<Vec<Id>>> {
        Ok(ids.into_iter().map(|id| vec![id]).collect())
    }
}

#[async_trait]
pub trait Store: Read + Send {
    async fn begin(&self) -> StoreResult<Box<dyn Transaction>>;

    /// Any number of rows, a page at a time. A row that changes meanwhile may or may not be among them.
    async fn scan(&self, collection: &str, query: Query) -> StoreResult<Rows<'_>>;

    /// The store's own clock.
    async fn now(&self) -> StoreResult<Moment>;

    /// The authenticated user, and the database that knows them.
    async fn user(&self) -> StoreResult<Option<(String, String)>>;

    /// Whether other processes can be using it too.
    fn is_shared(&self) -> bool {
        false
    }

    /// What another process needs to abort this one's transactions.
    async fn sessions(&self) -> StoreResult<Vec<Bson>> {
        Ok(Vec::new())
    }

    /// Aborts another process's transactions, if the store allows it. Otherwise they time out.
    async fn end_sessions(&self, _sessions: &[Bson]) {}

    /// Makes a collection ready for use in transactions. Safe to repeat.
    async fn prepare(&self, collection: &str, indexes: &[Index]) -> StoreResult<()>;

    /// The names of those `indexes` that [`Self::prepare`] would create.
    async fn lacks(&self, collection: &str, indexes: &[Index]) -> StoreResult<Vec<String>>;

    /// `None` if there is no such collection.
    async fn describe(&self, collection: &str) -> StoreResult<Option<Constraints>>;

    /// Fails where this user may not delete from the collection. Writes nothing.
    async fn check_deleting(&self, _collection: &str) -> StoreResult<()> {
        Ok(())
    }

    /// Which of `documents` meet a condition from [`Constraints`]. Refused if it fails on any of
    /// them. Writes nothing.
    async fn meet(&self, condition: &Document, documents: &[Document]) -> StoreResult<Vec<bool>>;

    /// Has the store refuse rows that do not meet `condition`, besides what it refuses already.
    async fn enforce(&self, collection: &str, condition: Document) -> StoreResult<()>;

    /// A transaction that reads nothing. Unlike [`atomically`], it can be awaited on any thread.
    async fn write_alone(&self, writes: Vec<(String, Write)>) -> StoreResult<()> {
        let mut retry = Retry::start();
        loop {
            let tx = self.begin().await?;
            let mut result = Ok(());
            for (collection, write) in &writes {
                if result.is_ok() {
                    result = tx.write(collection, write.clone()).await;
                }
            }
            match result {
                Ok(()) => result = tx.commit().await,
                Err(_) => tx.abort().await,
            }
            let Err(conflict @ StoreError::Conflict(_)) = result else { return result };
            retry.pause(conflict).await?;
        }
    }
}

/// Reads see one snapshot, and the transaction's own writes. A read takes no lock: only a write to
/// a row conflicts with another write to it.
#[async_trait]
pub trait Transaction: Read + Send {
    async fn write(&self, collection: &str, write: Write) -> StoreResult<()>;

    /// [`StoreError::Conflict`] means that nothing was committed.
    async fn commit(self: Box<Self>) -> StoreResult<()>;

    async fn abort(self: Box<Self>);
}

pub type Rows<'a> = BoxStream<'a, StoreResult<Document>>;

/// What a collection does to its rows, beyond storing them.
#[derive(Debug, Default)]
pub struct Constraints {
    /// What it is, if no transaction can delete from it.
    pub unfit: Option<&'static str>,
    /// Only where it is enforced.
    pub validator: Option<Document>,
    pub unique: Vec<UniqueIndex>,
    /// Empty where it is not sharded, or the user may neither ask nor write to it.
    pub shard_key: Vec<String>,
    /// The names of its TTL indexes.
    pub expiring: Vec<String>,
    /// For change streams.
    pub keeps_pre_images: bool,
}

#[derive(Debug)]
pub struct UniqueIndex {
    pub name: String,
    pub paths: Vec<String>,
    /// The condition that the indexed rows meet, unless all are indexed.
    pub covers: Option<Document>,
}

/// By way of its bytes. The direct way rounds a date after the year 9999, which can be part of an id.
pub fn from_row<T: serde::de::DeserializeOwned>(row: &Document) -> bson::error::Result<T> {
    bson::deserialize_from_slice(&row.to_vec()?)
}

/// Refuses a row that a later release wrote, rather than misread it.
pub fn check_format(collection: &str, row: &Document) -> StoreResult<()> {
    format_up_to(FORMAT.into(), collection, row).map(drop)
}

pub fn format_up_to(latest: i64, collection: &str, row: &Document) -> StoreResult<i64> {
    let format = row.get("format").and_then(crate::record::field::whole);
    format.filter(|format| (1..=latest).contains(format)).ok_or_else(|| {
        StoreError::Unsuitable(format!(
            "a row of `{collection}` is not in format {latest}: it may need a newer release of Dispono"
        ))
    })
}
