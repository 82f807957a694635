//! Rows that stand for what concerns all records at once, such as a new hold. A batch writes one and whoever
//! changes such a thing writes all, so that batches wait for that, but not for each other.

use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

use bson::doc;
use bson::oid::ObjectId;

use crate::base::Moment;
use crate::store::{
    Committed, FORMAT, Query, Read, Retry, Store, StoreResult, Test, Transaction, Write, atomically, attempt,
};

pub const FENCES: &str = "dispono_fences";
/// Part of the stored format: every release must write the same set.
const ROWS: i32 = 64;
/// One more row, which asks that no batch begin.
const GIVE_WAY: &str = "give way";
/// Outlasts the pause between two tries, and holds a run up only briefly if its writer has died.
pub const RIGHT_OF_WAY: Duration = Duration::from_secs(5);

/// For a batch that marks or claims.
pub async fn write_one(tx: &dyn Transaction) -> StoreResult<()> {
    static NEXT_ROW: AtomicI32 = AtomicI32::new(0);
    let row = NEXT_ROW.fetch_add(1, Ordering::Relaxed).wrapping_add(std::process::id() as i32);
    write(tx, [row.rem_euclid(ROWS)]).await
}

/// Orders this transaction before or after every batch that marks or claims.
pub async fn write_all(tx: &dyn Transaction) -> StoreResult<()> {
    write(tx, 0..ROWS).await
}

/// Does `work` as one transaction behind [`write_all`]. Batches overlap, so they are asked to leave a gap.
pub async fn ahead_of_all_batches<T>(
    store: &dyn Store,
    work: impl AsyncFn(&dyn Transaction) -> StoreResult<T>,
) -> StoreResult<T> {
    let mut retry = Retry::start();
    let fenced = async |tx: &dyn Transaction| {
        write_all(tx).await?;
        tx.write(FENCES, Write::DeleteIfThere(vec![GIVE_WAY.into()])).await?;
        work(tx).await
    };
    loop {
        match attempt(store, &fenced).await {
            Err(conflict) if conflict.is_a_conflict() => {
                let row = doc! { "_id": GIVE_WAY, "format": FORMAT, "until": store.now().await?.plus(RIGHT_OF_WAY) };
                atomically(store, async |tx| tx.write(FENCES, Write::Put(vec![row.clone()])).await).await?;
                retry.pause(conflict).await?;
            }
            result => return result.map(Committed::into_inner),
        }
    }
}

/// Whether someone is trying to get [`ahead_of_all_batches`].
pub async fn is_way_wanted(reader: &dyn Read, now: Moment) -> StoreResult<bool> {
    Ok(!reader.find(FENCES, &Query::by_id([GIVE_WAY]).and("until", Test::After(now))).await?.is_empty())
}

async fn write(tx: &dyn Transaction, rows: impl IntoIterator<Item = i32>) -> StoreResult<()> {
    let row = |id: i32| doc! { "_id": id, "format": FORMAT, "nonce": ObjectId::new() };
    tx.write(FENCES, Write::Put(rows.into_iter().map(row).collect())).await
}
