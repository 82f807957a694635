//! Fences. A transaction does not conflict with a write to what it only read, so MARK and CLAIM
//! write everything that their decisions rest on.

use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

use bson::doc;
use bson::oid::ObjectId;

use super::case::{self, Case};
use super::pass::Pass;
use crate::record::Layout;
use crate::store::{
    Committed, Equality, FORMAT, Query, Retry, Store, StoreError, StoreResult, Test, Transaction, Write,
    atomically, attempt,
};

/// Stands for what concerns all records at once. A batch writes one row and whoever changes such a
/// thing writes all, so that batches wait for that, but not for each other.
pub const REGISTER: &str = "dispono_fences";
/// Part of the stored format: every release must write the same set.
const REGISTER_ROWS: i32 = 64;
/// One more row, which asks that no batch begin.
const GIVE_WAY: &str = "give way";
/// Outlasts the pause between two tries, and holds a run up only briefly if its writer has died.
const RIGHT_OF_WAY: Duration = Duration::from_secs(5);

/// Fences the dossiers of `cases`, and the register. The caller writes the documents themselves.
pub async fn holds(layout: &Layout, tx: &dyn Transaction, cases: &[&Case]) -> StoreResult<()> {
    static NEXT_ROW: AtomicI32 = AtomicI32::new(0);
    if cases.is_empty() {
        return Ok(());
    }
    if let Some(place) = &layout.dossiers {
        let dossiers = case::dossier_ids(layout, cases.iter().map(|case| &case.document));
        let equality = Equality::among(tx, &place.collection, dossiers.iter().cloned()).await?;
        let dossiers = dossiers.iter().map(|id| equality.common(id).value().clone());
        tx.write(&place.collection, Write::Fence(dossiers.collect())).await?;
    }
    let row = NEXT_ROW.fetch_add(1, Ordering::Relaxed).wrapping_add(std::process::id() as i32);
    touch(tx, [row.rem_euclid(REGISTER_ROWS)]).await
}

/// Orders this transaction before or after every batch that marks or claims.
pub async fn all_batches(tx: &dyn Transaction) -> StoreResult<()> {
    touch(tx, 0..REGISTER_ROWS).await
}

/// Does `work` as one transaction behind [`all_batches`]. Batches overlap, so they are asked to leave a gap.
pub async fn ahead_of_all_batches<T>(
    store: &dyn Store,
    work: impl AsyncFn(&dyn Transaction) -> StoreResult<T>,
) -> StoreResult<T> {
    let mut retry = Retry::start();
    let fenced = async |tx: &dyn Transaction| {
        all_batches(tx).await?;
        tx.write(REGISTER, Write::DeleteIfThere(vec![GIVE_WAY.into()])).await?;
        work(tx).await
    };
    loop {
        match attempt(store, &fenced).await {
            Err(conflict @ StoreError::Conflict(_)) => {
                let row = doc! { "_id": GIVE_WAY, "format": FORMAT, "until": store.now().await?.plus(RIGHT_OF_WAY) };
                atomically(store, async |tx| tx.write(REGISTER, Write::Put(vec![row.clone()])).await).await?;
                retry.pause(conflict).await?;
            }
            result => return result.map(Committed::into_inner),
        }
    }
}

/// Waits, before a batch, for as long as someone is trying to get [`ahead_of_all_batches`].
pub async fn give_way(pass: &Pass<'_>) -> StoreResult<()> {
    let wanted = || Query::by_id([GIVE_WAY]).and("until", Test::After(pass.stamp()));
    while pass.may_go_on().is_ok() && !pass.job.store.find(REGISTER, &wanted()).await?.is_empty() {
        tokio::time::sleep(RIGHT_OF_WAY / 100).await;
    }
    Ok(())
}

async fn touch(tx: &dyn Transaction, rows: impl IntoIterator<Item = i32>) -> StoreResult<()> {
    let row = |id: i32| doc! { "_id": id, "format": FORMAT, "nonce": ObjectId::new() };
    tx.write(REGISTER, Write::Put(rows.into_iter().map(row).collect())).await
}
