//! What only a database server can say or do. A store that has none leaves it out.

use std::collections::BTreeMap;

use async_trait::async_trait;
use bson::{Bson, Document};

use super::error::StoreResult;
use super::query::Collation;
use crate::base::Id;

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

/// The questions, none of which writes.
#[async_trait]
pub trait Catalog: Sync {
    /// The authenticated user, and the database that knows them.
    async fn user(&self) -> StoreResult<Option<(String, String)>>;

    async fn collation(&self, collection: &str) -> StoreResult<Option<Collation>>;

    /// `ids`, with those that `collation` takes for the same side by side.
    async fn equal_groups(&self, collation: &Collation, ids: Vec<Id>) -> StoreResult<Vec<Vec<Id>>>;

    /// Those of `collections` from which no transaction can delete, each with what it is.
    async fn unfit_among(&self, collections: &[String]) -> StoreResult<BTreeMap<String, &'static str>>;

    /// Fails where this user may not delete from the collection.
    async fn check_deleting(&self, collection: &str) -> StoreResult<()>;

    /// Which of `documents` meet a condition from [`Constraints`]. Refused if it fails on any of them.
    async fn meet(&self, condition: &Document, documents: &[Document]) -> StoreResult<Vec<bool>>;
}

/// The changes that are no write to a row.
#[async_trait]
pub trait Admin: Sync {
    /// What another process needs to abort this one's transactions.
    async fn sessions(&self) -> StoreResult<Vec<Id>>;

    /// Aborts another process's transactions, if the user may. Otherwise they time out.
    async fn end_sessions(&self, sessions: &[Id]);

    /// Has the server refuse rows that do not meet `condition`, besides what it refuses already.
    async fn enforce(&self, collection: &str, condition: Document) -> StoreResult<()>;
}

/// The fields that a validator most likely insists on. Only for advice.
pub fn required_fields(validator: &Document) -> Vec<String> {
    let texts = |items: &Vec<Bson>| items.iter().filter_map(Bson::as_str).map(String::from).collect();
    let in_part = |(name, value): (&String, &Bson)| match (name.as_str(), value) {
        ("$jsonSchema", Bson::Document(schema)) => {
            schema.get_array("required").map(texts).unwrap_or_default()
        }
        ("$and", Bson::Array(parts)) => {
            parts.iter().filter_map(Bson::as_document).flat_map(required_fields).collect()
        }
        _ if name.starts_with('$') => Vec::new(),
        _ => vec![name.clone()],
    };
    validator.iter().flat_map(in_part).collect()
}
