//! The fields by which rows name their records and their files, as far as they have been seen in use or a person has accepted them.

use bson::doc;
use serde::{Deserialize, Serialize};

use crate::store::{FORMAT, META, Query, Read, Store, StoreResult, Write};

const ROW: &str = "references";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct LinkField {
    pub collection: String,
    pub field: String,
    /// Set where rows are told apart by having this value there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// Set where it relates the rows of a family: what it leads to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
    /// What the references of such a link seem to start with, besides what the mapping says.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub prefixes: Vec<String>,
    /// Other paths at which rows seem to have the same thing.
    #[serde(default)]
    pub variants: Vec<String>,
}

impl LinkField {
    pub fn is_about_the_same_as(&self, other: &Self) -> bool {
        (&self.collection, &self.field, &self.value, &self.link)
            == (&other.collection, &other.field, &other.value, &other.link)
    }
}

pub async fn read(reader: &dyn Read) -> StoreResult<Vec<LinkField>> {
    let seen = reader.find(META, &Query::by_id([ROW])).await?.pop().and_then(|mut row| row.remove("seen"));
    Ok(seen.map(bson::deserialize_from_bson).transpose()?.unwrap_or_default())
}

pub async fn put(store: &dyn Store, seen: &[LinkField]) -> StoreResult<()> {
    let row = doc! { "_id": ROW, "format": FORMAT, "seen": bson::serialize_to_bson(seen)? };
    store.write_alone(vec![(META.into(), Write::Put(vec![row]))]).await
}
