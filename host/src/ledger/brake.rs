//! The row that is there while the brake is latched.

use bson::doc;

use super::fences;
use crate::base::Moment;
use crate::store::{FORMAT, META, Query, Read, StoreResult, Transaction, Write};

const ROW: &str = "brake";

pub async fn is_latched(reader: &dyn Read) -> StoreResult<bool> {
    Ok(!reader.find(META, &Query::by_id([ROW])).await?.is_empty())
}

pub async fn latch(tx: &dyn Transaction, run: &str, at: Moment) -> StoreResult<()> {
    fences::write_all(tx).await?;
    tx.write(META, Write::Put(vec![doc! { "_id": ROW, "format": FORMAT, "at": at, "run": run }])).await
}

pub async fn release(tx: &dyn Transaction) -> StoreResult<()> {
    tx.write(META, Write::delete([ROW])).await
}
