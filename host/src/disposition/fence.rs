//! Fences. A transaction does not conflict with a write to what it only read, so MARK and CLAIM
//! write everything that their decisions rest on.

use std::sync::atomic::{AtomicI32, Ordering};

use bson::doc;
use bson::oid::ObjectId;

use super::case::{self, Case};
use crate::record::Layout;
use crate::store::{FORMAT, StoreResult, Transaction, Write};

/// Stands for what concerns all records at once. A batch writes one row and whoever changes such a
/// thing writes all, so that batches wait for that, but not for each other.
pub const REGISTER: &str = "dispono_fences";
/// Part of the stored format: every release must write the same set.
const REGISTER_ROWS: i32 = 64;

/// Fences the dossiers of `cases`, and the register. The caller writes the documents themselves.
pub async fn holds(layout: &Layout, tx: &dyn Transaction, cases: &[&Case]) -> StoreResult<()> {
    static NEXT_ROW: AtomicI32 = AtomicI32::new(0);
    if cases.is_empty() {
        return Ok(());
    }
    if let Some(place) = &layout.dossiers {
        let dossiers = case::dossier_ids(layout, cases.iter().map(|case| &case.document));
        tx.write(&place.collection, Write::Fence(dossiers.into_iter().map(Into::into).collect())).await?;
    }
    let row = NEXT_ROW.fetch_add(1, Ordering::Relaxed).wrapping_add(std::process::id() as i32);
    touch(tx, [row.rem_euclid(REGISTER_ROWS)]).await
}

/// Orders this transaction before or after every batch that marks or claims.
pub async fn all_batches(tx: &dyn Transaction) -> StoreResult<()> {
    touch(tx, 0..REGISTER_ROWS).await
}

async fn touch(tx: &dyn Transaction, rows: impl IntoIterator<Item = i32>) -> StoreResult<()> {
    let row = |id: i32| doc! { "_id": id, "format": FORMAT, "nonce": ObjectId::new() };
    tx.write(REGISTER, Write::Put(rows.into_iter().map(row).collect())).await
}
