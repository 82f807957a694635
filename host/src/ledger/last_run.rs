//! How the last run ended, for `status` and the metrics.

use std::collections::BTreeMap;

use bson::{DateTime, doc};
use serde::{Deserialize, Serialize};

use crate::store::{FORMAT, META, Query, Read, StoreResult, Transaction, Write, check_format};

const ROW: &str = "last run";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LastRun {
    pub run: String,
    pub started: DateTime,
    pub ended: DateTime,
    /// Why it could not finish.
    pub stopped: Option<String>,
    pub needs_a_person: bool,
    /// When a run last finished with nothing for a person to do.
    pub last_good: Option<DateTime>,
    /// By decision, the earliest due date among the records that it left unmarked.
    pub oldest_due: BTreeMap<String, DateTime>,
}

pub async fn read(reader: &dyn Read) -> StoreResult<Option<LastRun>> {
    let Some(row) = reader.find(META, &Query::by_id([ROW])).await?.pop() else { return Ok(None) };
    check_format(META, &row)?;
    Ok(Some(bson::deserialize_from_document(row)?))
}

pub async fn put(tx: &dyn Transaction, last: &LastRun) -> StoreResult<()> {
    let mut row = doc! { "_id": ROW, "format": FORMAT };
    row.extend(bson::serialize_to_document(last)?);
    tx.write(META, Write::Put(vec![row])).await
}
