//! The head of the RFC 6962 tree over the log's entries.

use bson::{Document, doc};
use serde::{Deserialize, Serialize};
use tlog_tiles::{EMPTY_HASH, Hash, node_hash};

use super::keyring::claimed_size;
use crate::store::{Query, Read, StoreError, StoreResult, format_up_to};

pub const COLLECTION: &str = "dispono_tree";
const HEAD: &str = "head";
/// From 2 on, the lowest hashes of new entries are not stored. A release that knows only 1 must not add any.
const HEAD_FORMAT: i32 = 2;

/// The latest checkpoint, and what it takes to check it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Head {
    /// Tells one rehearsal's log from the next.
    pub log: String,
    pub checkpoint: String,
    /// The newest. It proves nothing, since the database could lie.
    pub key: String,
    pub handovers: Vec<String>,
    /// For so many of the first entries, every hash is stored. Without it, that is so for all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub whole: Option<u64>,
}

impl Head {
    pub async fn read(reader: &dyn Read) -> StoreResult<Option<Self>> {
        let Some(row) = reader.find(COLLECTION, &Query::by_id([HEAD])).await?.pop() else { return Ok(None) };
        format_up_to(HEAD_FORMAT.into(), COLLECTION, &row)?;
        Ok(Some(bson::deserialize_from_document(row)?))
    }

    /// The signature is not checked.
    pub fn size(&self) -> u64 {
        claimed_size(&self.checkpoint)
    }

    /// The number of entries whose positions can no longer change. The signature is not checked.
    pub async fn settled_size(reader: &dyn Read) -> StoreResult<u64> {
        let head = reader.find(COLLECTION, &Query { is_durable: true, ..Query::by_id([HEAD]) }).await?.pop();
        let size = |row: Document| row.get_str("checkpoint").ok()?.lines().nth(1)?.parse().ok();
        head.map_or(Some(0), size)
            .ok_or_else(|| StoreError::Unsuitable("the log's checkpoint is damaged".into()))
    }

    pub fn row(&self) -> StoreResult<Document> {
        let mut row = doc! { "_id": HEAD, "format": if self.whole.is_some() { HEAD_FORMAT } else { 1 } };
        row.extend(bson::serialize_to_document(self)?);
        Ok(row)
    }
}

/// The roots of a growing tree, from the roots of its whole subtrees alone.
#[derive(Default)]
pub struct Frontier {
    pub size: u64,
    subtrees: Vec<Hash>,
}

impl Frontier {
    pub fn push(&mut self, leaf: Hash) {
        let merged = self.subtrees.drain(self.subtrees.len() - self.size.trailing_ones() as usize..);
        let subtree = merged.rfold(leaf, |right, left| node_hash(left, right));
        self.subtrees.push(subtree);
        self.size += 1;
    }

    pub fn root(&self) -> Hash {
        self.subtrees.iter().rev().copied().reduce(|right, left| node_hash(left, right)).unwrap_or(EMPTY_HASH)
    }
}
