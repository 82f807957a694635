//! A digest of each kept record's last logged decision, so that the same one is not logged every night.

use std::collections::HashMap;

use bson::{Document, doc};

use crate::base::Id;
use crate::record::Layout;
use crate::store::{FORMAT, Query, Read, StoreResult, Transaction, Write, find_unless_empty};

pub const LAST_DECISIONS: &str = "dispono_last_decisions";

pub async fn read(
    reader: &dyn Read,
    layout: &Layout,
    ids: impl Iterator<Item = &Id>,
) -> StoreResult<HashMap<Id, String>> {
    let query = || Query::by_id(ids.map(|id| id.key_in(&layout.documents)));
    let parse = |row: &Document| {
        Some((Id::new(row.get_document("_id").ok()?.get("id")), row.get_str("digest").ok()?.to_owned()))
    };
    Ok(find_unless_empty(reader, LAST_DECISIONS, query).await?.iter().filter_map(parse).collect())
}

pub async fn update(
    tx: &dyn Transaction,
    layout: &Layout,
    forgotten: Vec<&Id>,
    changed: Vec<(&Id, String)>,
) -> StoreResult<()> {
    let key = |id: &Id| id.key_in(&layout.documents);
    tx.write(LAST_DECISIONS, Write::delete(forgotten.into_iter().map(key))).await?;
    let row = |(id, digest)| doc! { "_id": key(id), "format": FORMAT, "digest": digest };
    tx.write(LAST_DECISIONS, Write::Put(changed.into_iter().map(row).collect())).await
}
