//! The disposition record: a record's mark, then its claim, then the account of its copies.

use std::collections::HashMap;

use bson::{Bson, DateTime, Document, doc};
use serde::{Deserialize, Serialize};

use crate::log::Bag;
use crate::record::derived::DerivedCopy;
use crate::record::{CopyOutcome, Id, Layout};
use crate::store::{Query, Read, StoreResult, check_format, from_row};

/// Where a flat layout's disposition record keeps the document's id.
pub const RECORD_ID: &str = "recordId";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Marked,
    Claimed,
    Disposed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Disposition {
    /// The document's id. A flat layout's ids can be used again, so there it also has a serial number.
    #[serde(rename = "_id")]
    pub key: Bson,
    pub format: i32,
    pub collection: String,
    pub record_id: Bson,
    pub stage: Stage,
    /// When it was marked.
    pub at: DateTime,
    pub run_id: String,
    pub schedule_id: Option<String>,
    pub action: String,
    /// Of the latest decision.
    pub policy_hash: String,
    pub objects: Vec<ContentCopy>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub derived: Vec<DerivedCopy>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bag: Option<Bag>,
    /// Digests of the only revisions that may go, until they are destroyed: those in the bag, or those that
    /// the claim saw where a later one could be another record's. Without a bag, none stands for all.
    #[serde(rename = "bagged", default, skip_serializing_if = "Vec::is_empty")]
    pub revisions: Vec<String>,
    /// The ids of the inventoried version rows, until they are dropped.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub versions: Vec<Bson>,
    /// The state and the pointers that MARK took off the document, until it is disposed of. For a flat
    /// document, a digest of its date.
    #[serde(default, skip_serializing_if = "Document::is_empty")]
    pub before: Document,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claimed_at: Option<DateTime>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disposed_at: Option<DateTime>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ContentCopy {
    pub key: String,
    pub outcome: CopyOutcome,
    pub deleted_at: Option<DateTime>,
    pub shared: bool,
}

impl Disposition {
    /// Those of `keys` that are still at `stage`. Another run may have moved the others on.
    pub async fn read(
        reader: &dyn Read,
        layout: &Layout,
        keys: &[Bson],
        stage: Stage,
    ) -> StoreResult<Vec<Self>> {
        // The stage is tested here, so that the store has no choice but the index on `_id`.
        let rows = reader.find(&layout.dispositions, &Query::by_id(keys)).await?;
        rows.into_iter().filter(|row| stage.is_that_of(row)).map(|row| Self::parse(layout, row)).collect()
    }

    pub fn parse(layout: &Layout, row: Document) -> StoreResult<Self> {
        check_format(&layout.dispositions, &row)?;
        Ok(from_row(&row)?)
    }

    pub fn row(&self) -> StoreResult<Document> {
        Ok(bson::serialize_to_document(self)?)
    }

    pub fn id(&self) -> Id {
        Id::new(self.record_id.clone())
    }

    pub fn unsettled_keys(&self) -> impl Iterator<Item = &String> {
        self.objects.iter().filter(|copy| !copy.outcome.is_settled()).map(|copy| &copy.key)
    }
}

impl Stage {
    pub fn is_that_of(self, row: &Document) -> bool {
        row.get("stage") == Some(&self.into())
    }
}

impl From<Stage> for Bson {
    fn from(stage: Stage) -> Self {
        Self::from(match stage {
            Stage::Marked => "marked",
            Stage::Claimed => "claimed",
            Stage::Disposed => "disposed",
        })
    }
}

/// Every row in the dispositions collection about these documents, whoever wrote it.
pub async fn rows_about(
    reader: &dyn Read,
    layout: &Layout,
    ids: &[Bson],
) -> StoreResult<HashMap<Id, Vec<Document>>> {
    let (path, query) = match layout.lifecycle {
        Some(_) => ("_id", Query::by_id(ids)),
        None => (RECORD_ID, Query::by(RECORD_ID, ids).and_by("collection", [&layout.documents])),
    };
    let mut found: HashMap<Id, Vec<Document>> = HashMap::new();
    for row in reader.find(&layout.dispositions, &query).await? {
        found.entry(Id::new(row.get(path).cloned().unwrap_or(Bson::Null))).or_default().push(row);
    }
    Ok(found)
}

/// Each document's latest disposition record. Rows that another tool wrote have no format, and say
/// nothing that could be vouched for.
pub async fn latest_about(
    reader: &dyn Read,
    layout: &Layout,
    ids: &[Bson],
) -> StoreResult<HashMap<Id, Disposition>> {
    let own = rows_about(reader, layout, ids)
        .await?
        .into_values()
        .flatten()
        .filter(|row| row.contains_key("format"));
    let mut all = own.map(|row| Disposition::parse(layout, row)).collect::<StoreResult<Vec<_>>>()?;
    all.sort_by_key(|disposition| disposition.at);
    Ok(all.into_iter().map(|disposition| (disposition.id(), disposition)).collect())
}

/// The `_id` for a new disposition record, given the `earlier` ones about the same id.
pub fn next_key(layout: &Layout, id: &Id, earlier: &[Document]) -> Bson {
    if layout.lifecycle.is_some() {
        return id.value().clone();
    }
    let number = |row: &Document| row.get_document("_id").and_then(|key| key.get_i32("disposal")).ok();
    let disposal = earlier.iter().filter_map(number).max().unwrap_or(0) + 1;
    doc! { "collection": &layout.documents, "id": id.value(), "disposal": disposal }.into()
}

/// The document's id, from the `_id` of its disposition record.
pub fn id_in_key(layout: &Layout, key: &Bson) -> Id {
    let inner = key.as_document().filter(|_| layout.lifecycle.is_none()).and_then(|key| key.get("id"));
    Id::new(inner.unwrap_or(key).clone())
}
