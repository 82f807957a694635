//! The records that an erasure request covers: a row for each, which says in the end what became of it.

use bson::{DateTime, Document, doc};
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};

use crate::base::{Id, Moment};
use crate::record::Layout;
use crate::record::subject::digest;
use crate::store::{
    FORMAT, Index, Query, Read, Scan, StoreResult, Transaction, Write, check_format, from_row,
};

pub const COVERS: &str = "dispono_erasure_records";
/// A row has these two only until it ends.
const ON: &str = "on";
const OPEN_IN: &str = "openIn";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cover {
    pub request: String,
    pub collection: String,
    #[serde(rename = "recordId", with = "crate::base::stored_id")]
    pub id: Id,
    /// Of the values by which the record names the person, until it ends. An id can come to be someone else's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    digests: Vec<String>,
    /// When it was written, and later when it ended.
    pub at: DateTime,
    pub ending: Option<Ending>,
    /// After a redaction: the fields that went, and when the rest is due.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<DateTime>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    Destroyed,
    Transferred,
    Redacted,
    /// Something else deleted it, or it no longer names the person.
    Gone,
    Cancelled,
}

impl Cover {
    /// `subjects` are the values by which the record names the person.
    pub fn new(request: &str, layout: &Layout, id: Id, subjects: &[&Id], at: Moment) -> Self {
        Self {
            request: request.into(),
            collection: layout.documents.clone(),
            id,
            digests: subjects.iter().map(|it| digest(request, it)).collect(),
            at: at.into(),
            ending: None,
            fields: Vec::new(),
            until: None,
        }
    }

    pub fn is_about(&self, subject: &Id) -> bool {
        self.digests.contains(&digest(&self.request, subject))
    }

    pub fn ended(&self, ending: Ending, at: Moment) -> Self {
        Self { digests: Vec::new(), at: at.into(), ending: Some(ending), ..self.clone() }
    }

    fn key(&self) -> Document {
        doc! { "request": &self.request, "collection": &self.collection, "id": &self.id }
    }

    fn parse(row: &Document) -> StoreResult<Self> {
        check_format(COVERS, row)?;
        Ok(from_row(row)?)
    }
}

pub fn indexes() -> Vec<Index> {
    vec![
        Index::on("dispono_request", "request"),
        Index::on("dispono_on", ON),
        Index::on("dispono_open", OPEN_IN),
    ]
}

/// Those on the records `ids` that have not ended.
pub async fn on(
    reader: &dyn Read,
    layout: &Layout,
    ids: impl Iterator<Item = Id>,
) -> StoreResult<Vec<Cover>> {
    let keys = ids.filter(|_| layout.erasure.is_some()).map(|id| id.key_in(&layout.documents));
    reader.find(COVERS, &Query::by(ON, keys)).await?.iter().map(Cover::parse).collect()
}

/// All in one collection that have not ended.
pub async fn open_in<'a>(
    store: &'a dyn Scan,
    layout: &Layout,
) -> StoreResult<BoxStream<'a, StoreResult<Cover>>> {
    scan(store, Query::by(OPEN_IN, [&layout.documents])).await
}

pub async fn of_request(store: &dyn Scan, request: &str) -> StoreResult<Vec<Cover>> {
    scan(store, Query::by("request", [request])).await?.try_collect().await
}

async fn scan(store: &dyn Scan, query: Query) -> StoreResult<BoxStream<'_, StoreResult<Cover>>> {
    Ok(store.scan(COVERS, query).await?.map(|row| Cover::parse(&row?)).boxed())
}

pub async fn put(tx: &dyn Transaction, covers: &[Cover]) -> StoreResult<()> {
    let row = |cover: &Cover| {
        let mut row = doc! { "_id": cover.key(), "format": FORMAT };
        row.extend(bson::serialize_to_document(cover)?);
        if cover.ending.is_none() {
            row.extend(doc! { ON: cover.id.key_in(&cover.collection), OPEN_IN: &cover.collection });
        }
        Ok(row)
    };
    tx.write(COVERS, Write::Put(covers.iter().map(row).collect::<StoreResult<_>>()?)).await
}
