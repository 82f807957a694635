//! A row for each key that a claim kept. Two last owners, each claimed while the other looks like a
//! survivor, conflict on it.

use bson::doc;
use bson::oid::ObjectId;

use crate::base::Moment;
use crate::store::{FORMAT, Query, StoreResult, Test, Transaction, Write};

pub const KEPT_KEYS: &str = "dispono_kept_keys";

pub async fn put(tx: &dyn Transaction, keys: impl Iterator<Item = &str>, until: Moment) -> StoreResult<()> {
    let row = |key| doc! { "_id": key, "format": FORMAT, "until": until, "nonce": ObjectId::new() };
    tx.write(KEPT_KEYS, Write::Put(keys.map(row).collect())).await
}

pub fn expired(now: Moment) -> Query {
    Query::all().and("until", Test::After(now).negated())
}
