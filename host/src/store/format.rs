//! The version that each of Dispono's own rows carries.

use bson::Document;

use super::error::{StoreError, StoreResult};

/// The collection of the rows that describe the store itself.
pub const META: &str = "dispono_meta";

/// The version of the rows that Dispono writes. Each row carries it as `format`.
pub const FORMAT: i32 = 1;

/// By way of its bytes. The direct way rounds a date after the year 9999, which can be part of an id.
pub fn from_row<T: serde::de::DeserializeOwned>(row: &Document) -> bson::error::Result<T> {
    bson::deserialize_from_slice(&row.to_vec()?)
}

/// Refuses a row that a later release wrote, rather than misread it.
pub fn check_format(collection: &str, row: &Document) -> StoreResult<()> {
    format_up_to(FORMAT.into(), collection, row).map(drop)
}

pub fn format_up_to(latest: i64, collection: &str, row: &Document) -> StoreResult<i64> {
    let format = row.get("format").and_then(crate::base::value::whole);
    format.filter(|format| (1..=latest).contains(format)).ok_or_else(|| {
        StoreError::Unsuitable(format!(
            "a row of `{collection}` is not in format {latest}: it may need a newer release of Dispono"
        ))
    })
}
