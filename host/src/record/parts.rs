//! What a record's parts come to.

use std::collections::BTreeMap;
use std::sync::Arc;

use bson::Document;
use sha2::{Digest, Sha256};

use super::derived::{DerivedCopy, OfParts};
use super::found_holds::Holds;
use crate::base::{Id, Moment};

#[derive(Clone, Default)]
pub struct Parts {
    /// A row that two parts of the mapping reach is here for each. Of a large family, only those of one step.
    pub rows: Vec<PartRow>,
    /// Whether they are too many for one transaction.
    pub is_large: bool,
    pub holds: Holds,
    pub latest: Option<Moment>,
    /// By collection.
    pub counts: BTreeMap<String, u64>,
    /// The sum of each row's [`hash`].
    pub checksum: u64,
    /// In one step of a large family, the collection and the id of each row that will go after these.
    pub above: Vec<(String, Id)>,
}

#[derive(Clone)]
pub struct PartRow {
    /// Its position among the layout's parts.
    pub part: usize,
    pub collection: String,
    pub id: Id,
    pub fields: Arc<Document>,
    pub keys: Vec<String>,
    /// Whether it stays for another owner, once that has been looked into.
    pub is_shared: bool,
    /// Whether it goes with a later record of the same batch too, whose account counts it.
    pub has_a_later_owner: bool,
}

impl Parts {
    pub fn count(&self) -> u64 {
        self.counts.values().sum()
    }

    /// It changes when a row comes or goes. Disposition records store it.
    pub fn fingerprint(&self) -> String {
        format!("{} {:016x}", self.count(), self.checksum)
    }

    /// Each row once.
    pub fn distinct(&self) -> Vec<&PartRow> {
        let mut rows = Vec::from_iter(&self.rows);
        rows.sort_by(|a, b| (&a.collection, a.id.bytes()).cmp(&(&b.collection, b.id.bytes())));
        rows.dedup_by(|a, b| a.collection == b.collection && a.id == b.id);
        rows
    }

    /// The account of its rows in `collection`, once they have gone.
    pub fn account(&self, collection: &str) -> DerivedCopy {
        let mut account = DerivedCopy::pending(collection, collection, Some(OfParts::Rows));
        let rows = self.distinct().into_iter().filter(|row| row.collection == collection);
        let (shared, gone): (Vec<_>, Vec<_>) = rows.partition(|row| row.is_shared || row.has_a_later_owner);
        account.settle(gone.len() as u64, shared.len() as u64);
        account
    }
}

/// Eight bytes for a row, by which a million of them can be told from newcomers.
pub fn hash(collection: &str, id: &Id) -> u64 {
    let digest = Sha256::new().chain_update(collection).chain_update([0]).chain_update(id.bytes()).finalize();
    digest[..8].iter().fold(0, |hash, byte| hash << 8 | u64::from(*byte))
}
