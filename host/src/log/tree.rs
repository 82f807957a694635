//! The RFC 6962 tree over the log's entries, as the store keeps it.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use bson::spec::BinarySubtype;
use bson::{Binary, Document, doc};
use serde::{Deserialize, Serialize};
use tlog_tiles::{EMPTY_HASH, HASH_SIZE, Hash, HashReader, node_hash};

use crate::store::{FORMAT, Query, Read, StoreError, StoreResult, check_format};

pub const COLLECTION: &str = "dispono_tree";
const HEAD: &str = "head";
/// Part of the stored format. The last row is written again by each seal, so rows are small.
const HASHES_PER_ROW: u64 = 1024;
/// 32 MiB.
const ROWS_CACHED: usize = 1024;

/// The latest checkpoint, and what it takes to check it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Head {
    /// Tells one rehearsal's log from the next.
    pub log: String,
    pub checkpoint: String,
    /// The newest. It proves nothing, since the database could lie.
    pub key: String,
    pub handovers: Vec<String>,
}

impl Head {
    pub async fn read(reader: &dyn Read) -> StoreResult<Option<Self>> {
        let Some(row) = reader.find(COLLECTION, &Query::by_id([HEAD])).await?.pop() else { return Ok(None) };
        check_format(COLLECTION, &row)?;
        Ok(Some(bson::deserialize_from_document(row)?))
    }

    /// The number of entries whose positions can no longer change. The signature is not checked.
    pub async fn settled_size(reader: &dyn Read) -> StoreResult<u64> {
        let head = reader.find(COLLECTION, &Query { is_durable: true, ..Query::by_id([HEAD]) }).await?.pop();
        let size = |row: Document| row.get_str("checkpoint").ok()?.lines().nth(1)?.parse().ok();
        head.map_or(Some(0), size)
            .ok_or_else(|| StoreError::Unsuitable("the log's checkpoint is damaged".into()))
    }

    pub fn row(&self) -> StoreResult<Document> {
        let mut row = doc! { "_id": HEAD, "format": FORMAT };
        row.extend(bson::serialize_to_document(self)?);
        Ok(row)
    }
}

/// The stored hashes, of leaves and of whole subtrees, that have been needed so far.
#[derive(Default)]
pub struct Hashes {
    rows: HashMap<u64, Vec<Hash>>,
    wanted: RefCell<BTreeSet<u64>>,
    changed: BTreeSet<u64>,
}

impl HashReader for Hashes {
    fn read_hashes(&self, indexes: &[u64]) -> Result<Vec<Hash>, tlog_tiles::Error> {
        let absent =
            indexes.iter().map(|index| index / HASHES_PER_ROW).filter(|row| !self.rows.contains_key(row));
        self.wanted.borrow_mut().extend(absent);
        let hash = |index: &u64| {
            self.rows.get(&(index / HASHES_PER_ROW))?.get((index % HASHES_PER_ROW) as usize).copied()
        };
        indexes
            .iter()
            .map(hash)
            .collect::<Option<_>>()
            .ok_or_else(|| tlog_tiles::Error::InvalidInput("missing".into()))
    }
}

impl Hashes {
    /// Computes something of the tree, reading the rows that it asks for. `None` if hashes are missing.
    pub async fn compute<T>(
        &mut self,
        reader: &dyn Read,
        work: impl Fn(&Self) -> Result<T, tlog_tiles::Error>,
    ) -> StoreResult<Option<T>> {
        if self.rows.len() > ROWS_CACHED && self.changed.is_empty() {
            self.rows.clear();
        }
        loop {
            let (result, wanted) = (work(self), self.wanted.take());
            if wanted.is_empty() {
                return Ok(result.ok());
            }
            self.load(reader, wanted).await?;
        }
    }

    /// Adds the leaf at `position`, which must be the next.
    pub async fn append(&mut self, reader: &dyn Read, position: u64, leaf: Hash) -> StoreResult<()> {
        let damaged = || StoreError::Unsuitable(format!("the hashes in `{COLLECTION}` are damaged"));
        let hashes =
            self.compute(reader, |it| tlog_tiles::stored_hashes_for_record_hash(position, leaf, it)).await?;
        for (index, hash) in (tlog_tiles::stored_hash_index(0, position)..).zip(hashes.ok_or_else(damaged)?) {
            let (number, offset) = (index / HASHES_PER_ROW, index % HASHES_PER_ROW);
            if offset > 0 && !self.rows.contains_key(&number) {
                self.load(reader, [number].into()).await?;
            }
            let row = self.rows.entry(number).or_default();
            if row.len() as u64 != offset {
                return Err(damaged());
            }
            row.push(hash);
            self.changed.insert(number);
        }
        Ok(())
    }

    pub fn changed_rows(&self) -> Vec<Document> {
        let row = |number: &u64| {
            let bytes = self.rows[number].iter().flat_map(|hash| hash.0).collect();
            doc! { "_id": *number as i64, "format": FORMAT, "hashes": Binary { subtype: BinarySubtype::Generic, bytes } }
        };
        self.changed.iter().map(row).collect()
    }

    async fn load(&mut self, reader: &dyn Read, numbers: BTreeSet<u64>) -> StoreResult<()> {
        self.rows.extend(numbers.iter().map(|number| (*number, Vec::new())));
        for row in reader.find(COLLECTION, &Query::by_id(numbers.iter().map(|number| *number as i64))).await?
        {
            let hashes =
                row.get_binary_generic("hashes").map_or(&[][..], |bytes| bytes.as_chunks::<HASH_SIZE>().0);
            let number = row.get("_id").and_then(crate::base::value::whole).unwrap_or(-1);
            self.rows.insert(number as u64, hashes.iter().copied().map(Hash).collect());
        }
        Ok(())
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
