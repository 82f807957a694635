//! Fences. A transaction does not conflict with a write to what it only read, so MARK and CLAIM write
//! everything that their decisions rest on.

use std::collections::{BTreeMap, HashSet};

use super::case::Case;
use crate::base::{Id, is_off};
use crate::ledger::fences;
use crate::store::{StoreResult, Transaction, Write};

/// Fences the parents that were read for `cases`, and the placed holds. The caller writes the documents themselves,
/// and a claim their parts.
pub async fn what_was_read(tx: &dyn Transaction, cases: &[&Case]) -> StoreResult<()> {
    let mut rows: BTreeMap<&str, HashSet<Id>> = BTreeMap::new();
    for (collection, id) in cases.iter().flat_map(|case| case.family.parent_ids()) {
        rows.entry(collection).or_default().insert(id);
    }
    for (collection, ids) in rows.into_iter().filter(|_| !is_off("the dossier's fence")) {
        tx.write(collection, Write::Fence(ids.into_iter().map(Into::into).collect())).await?;
    }
    if cases.is_empty() || is_off("the register's fence") { Ok(()) } else { fences::write_one(tx).await }
}
