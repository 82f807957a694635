//! What was last sent to each address, so that no digest goes twice.

use bson::{DateTime, doc};
use serde::{Deserialize, Serialize};

use crate::policy::sha256;
use crate::store::{FORMAT, META, Query, Read, StoreResult, Transaction, Write, check_format, from_row};

#[derive(Clone, Serialize, Deserialize)]
pub struct Notice {
    /// Of what it said.
    pub digest: String,
    pub at: DateTime,
}

/// The row has no address in it.
pub fn key(role: &str, address: &str) -> String {
    format!("notice {}", sha256(serde_json::json!([role, address]).to_string().as_bytes()))
}

pub async fn read(reader: &dyn Read, key: &str) -> StoreResult<Option<Notice>> {
    let Some(row) = reader.find(META, &Query::by_id([key])).await?.pop() else { return Ok(None) };
    check_format(META, &row)?;
    Ok(Some(from_row(&row)?))
}

pub async fn put(tx: &dyn Transaction, key: &str, notice: Option<&Notice>) -> StoreResult<()> {
    let Some(notice) = notice else { return tx.write(META, Write::DeleteIfThere(vec![key.into()])).await };
    let mut row = doc! { "_id": key, "format": FORMAT };
    row.extend(bson::serialize_to_document(notice)?);
    tx.write(META, Write::Put(vec![row])).await
}
