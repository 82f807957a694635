//! Which stages of redaction are done for each record. The record itself is given no field to say so.

use std::collections::HashMap;

use bson::{Document, doc};

use crate::base::Id;
use crate::record::{Layout, field};
use crate::store::{FORMAT, Query, Read, StoreResult, Transaction, Write, check_format};

pub const REDACTIONS: &str = "dispono_redactions";

/// The receipts, for those of `ids` that have any.
pub async fn read(
    reader: &dyn Read,
    layout: &Layout,
    ids: impl Iterator<Item = Id>,
) -> StoreResult<HashMap<Id, Vec<String>>> {
    let keys = ids.filter(|_| layout.has_timed_redactions()).map(|id| id.key_in(&layout.documents));
    let parse = |row: &Document| {
        check_format(REDACTIONS, row)?;
        Ok((
            Id::new(row.get_document("_id")?.get("id")),
            field::texts(row, "done").map(String::from).collect(),
        ))
    };
    reader.find(REDACTIONS, &Query::by_id(keys)).await?.iter().map(parse).collect()
}

/// `gone` are records that have been claimed whole.
pub async fn update(
    tx: &dyn Transaction,
    layout: &Layout,
    done: Vec<(&Id, Vec<String>)>,
    gone: Vec<&Id>,
) -> StoreResult<()> {
    if !layout.has_timed_redactions() {
        return Ok(());
    }
    let key = |id: &Id| id.key_in(&layout.documents);
    let row = |(id, receipts)| doc! { "_id": key(id), "format": FORMAT, "done": receipts };
    tx.write(REDACTIONS, Write::Put(done.into_iter().map(row).collect())).await?;
    tx.write(REDACTIONS, Write::DeleteIfThere(gone.into_iter().map(key).collect())).await
}
