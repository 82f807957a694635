//! The store's own row: its id, its format, whether it is paired, and what it governs.

use bson::oid::ObjectId;
use bson::{Document, doc};

use super::mappings::Governed;
use super::schema;
use crate::base::{Error, Result};
use crate::log::pages;
use crate::record::Layout;
use crate::store::{
    Change, META, Query, Read, Store, StoreError, StoreResult, Transaction, Write, format_up_to,
};

const ROW: &str = "store";
const COLLECTIONS: &str = "collections";

/// From 2 on there can be holds, rejections and seals that a release which knows only 1 would not see, so
/// such a release must refuse the store.
const STORE_FORMAT: i64 = 2;

pub struct Identity {
    pub id: String,
    pub paired: bool,
    /// False where the pairing was made by a release that let absent keys and GridFS namesakes pass.
    pub is_strict: bool,
    format: i64,
    pub collections: Vec<Governed>,
}

/// `None` before `init`.
pub async fn read(reader: &dyn Read) -> Result<Option<Identity>> {
    let Some(row) = reader.find(META, &Query::by_id([ROW])).await?.pop() else { return Ok(None) };
    let format = format_up_to(STORE_FORMAT, META, &row)?;
    let id =
        row.get_str("id").map_err(|_| Error::input(format!("the store's id is missing from `{META}`")))?;
    let collections = match row.get(COLLECTIONS) {
        Some(stored) => bson::deserialize_from_bson(stored.clone()).map_err(StoreError::from)?,
        None => vec![Governed::of(&Layout::standard(None, &[]))],
    };
    Ok(Some(Identity {
        id: id.to_owned(),
        paired: row.get_bool("paired").unwrap_or(true),
        is_strict: row.get_bool("strict").unwrap_or(false),
        format,
        collections,
    }))
}

pub async fn require(reader: &dyn Read) -> Result<Identity> {
    read(reader)
        .await?
        .ok_or_else(|| Error::input("the store is not set up").hint("run `dispono init` first"))
}

pub async fn id(reader: &dyn Read) -> StoreResult<Option<String>> {
    let row = reader.find(META, &Query::by_id([ROW])).await?.pop();
    Ok(row.map(|row| row.get_str("id").map(String::from)).transpose()?)
}

pub fn new_id() -> String {
    ObjectId::new().to_hex()
}

/// Makes the store a new one, which is not yet paired.
pub async fn begin(tx: &dyn Transaction, id: &str, collections: &[Governed]) -> StoreResult<()> {
    let collections = bson::serialize_to_bson(collections)?;
    let row =
        doc! { "_id": ROW, "format": STORE_FORMAT, "id": id, "paired": false, COLLECTIONS: collections };
    tx.write(META, Write::Put(vec![row])).await
}

pub async fn set_collections(tx: &dyn Transaction, collections: &[Governed]) -> StoreResult<()> {
    tx.write(META, setting(doc! { COLLECTIONS: bson::serialize_to_bson(collections)? })).await
}

pub async fn set_paired(store: &dyn Store) -> StoreResult<()> {
    store.write_alone(vec![(META.into(), setting(doc! { "paired": true, "strict": true }))]).await
}

/// Brings a store of an earlier format up to date. It comes before a run, a hold or an answer.
pub async fn upgrade(store: &dyn Store) -> Result<()> {
    if require(store).await?.format < STORE_FORMAT {
        schema::create(store, schema::since_format_2()).await?;
        pages::adopt_the_unsealed(store).await?;
        store.write_alone(vec![(META.into(), setting(doc! { "format": STORE_FORMAT }))]).await?;
    }
    Ok(())
}

fn setting(fields: Document) -> Write {
    Write::update([ROW], Change::setting(fields))
}
