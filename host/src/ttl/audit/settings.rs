//! The TTL settings of a MongoDB database, wherever it keeps them.

use bson::{Bson, Document, doc};
use futures_util::TryStreamExt;
use mongodb::Database;
use mongodb::error::ErrorKind;
use serde::Serialize;

use crate::base::{Error, Result, did_you_mean, value};
use crate::store::{StoreError, unfit};

/// How MongoDB lists an `expireAfterSeconds` of NaN, and what it repairs one to.
const LISTED_FOR_NAN: i64 = i32::MAX as i64;
const NAMESPACE_NOT_FOUND: i32 = 26;

#[derive(Clone, Debug)]
pub struct TtlSetting {
    pub collection: String,
    /// None where the TTL is an option of the collection.
    pub index: Option<String>,
    pub kind: TtlKind,
    pub field: String,
    /// None for NaN.
    pub seconds: Option<u64>,
    pub partial_filter: Option<Document>,
    /// The index's own, by which its partial filter compares text.
    pub collation: Option<Document>,
    /// False for a compound index, or one that is not in the order of its dates: the monitor skips those.
    pub is_usable: bool,
    /// What the collection is, if Dispono cannot govern it.
    pub unfit: Option<&'static str>,
    /// Whether it deletes the rows of GridFS files, whose chunks no TTL deletes.
    pub orphans_chunks: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case", tag = "type")]
pub enum TtlKind {
    Index,
    /// The collection's own TTL, or a partial index on it. Either deletes whole buckets.
    TimeSeries {
        bucket_seconds: u64,
    },
    Clustered,
}

/// The TTL settings, by collection. A database that does not exist is an error.
pub async fn list(database: &Database) -> Result<Vec<TtlSetting>> {
    let mut collections = rows(database, doc! { "listCollections": 1 }).await?;
    if collections.is_empty() {
        return Err(no_such(database).await);
    }
    collections.sort_by(|a, b| a.get_str("name").ok().cmp(&b.get_str("name").ok()));
    let mut settings = Vec::new();
    for collection in &collections {
        let name = collection.get_str("name").map_err(StoreError::from)?;
        // `system.buckets.*` repeats the settings of each time series.
        if name.starts_with("system.") || collection.get_str("type").is_ok_and(|kind| kind == "view") {
            continue;
        }
        let options = collection.get_document("options").cloned().unwrap_or_default();
        let series = options.get_document("timeseries").ok();
        settings.extend(of_collection(name, &options, series));
        // Read raw, since the driver's own type cannot hold a TTL of NaN.
        let indexes = rows(database, doc! { "listIndexes": name }).await?;
        settings.extend(indexes.iter().filter_map(|index| of_index(name, index, &options, series)));
    }
    let expiring = Vec::from_iter(settings.iter().map(|it| it.collection.clone()));
    for setting in &mut settings {
        let chunks = setting.collection.strip_suffix(".files").map(|bucket| format!("{bucket}.chunks"));
        setting.orphans_chunks = chunks.is_some_and(|chunks| {
            !expiring.contains(&chunks)
                && collections.iter().any(|it| it.get_str("name").is_ok_and(|name| name == chunks))
        });
    }
    Ok(settings)
}

fn of_collection(name: &str, options: &Document, series: Option<&Document>) -> Option<TtlSetting> {
    let lifetime = options.get("expireAfterSeconds").filter(|value| value.as_str() != Some("off"))?;
    Some(TtlSetting {
        collection: name.to_owned(),
        index: None,
        kind: series.map_or(TtlKind::Clustered, time_series),
        field: series.and_then(|series| series.get_str("timeField").ok()).unwrap_or("_id").to_owned(),
        seconds: seconds(lifetime),
        partial_filter: None,
        collation: None,
        is_usable: true,
        unfit: unfit(options),
        orphans_chunks: false,
    })
}

fn of_index(
    collection: &str,
    index: &Document,
    options: &Document,
    series: Option<&Document>,
) -> Option<TtlSetting> {
    // A clustered index repeats the collection's TTL.
    let lifetime = index.get("expireAfterSeconds").filter(|_| !index.contains_key("clustered"))?;
    let key = index.get_document("key").ok()?;
    let (field, order) = key.iter().next()?;
    Some(TtlSetting {
        collection: collection.to_owned(),
        index: index.get_str("name").ok().map(String::from),
        kind: series.map_or(TtlKind::Index, time_series),
        field: field.clone(),
        seconds: seconds(lifetime),
        partial_filter: index.get_document("partialFilterExpression").ok().cloned(),
        collation: index.get_document("collation").ok().cloned(),
        is_usable: key.len() == 1 && order.as_str().is_none(),
        unfit: unfit(options),
        orphans_chunks: false,
    })
}

fn time_series(options: &Document) -> TtlKind {
    TtlKind::TimeSeries { bucket_seconds: options.get("bucketMaxSpanSeconds").and_then(seconds).unwrap_or(0) }
}

fn seconds(value: &Bson) -> Option<u64> {
    let truncated = value.as_f64().map(|number| Bson::Double(number.trunc()));
    let whole = value::whole(truncated.as_ref().unwrap_or(value))?;
    whole.try_into().ok().filter(|_| whole != LISTED_FOR_NAN)
}

async fn rows(database: &Database, command: Document) -> Result<Vec<Document>, StoreError> {
    match async { database.run_cursor_command(command).await?.try_collect().await }.await {
        // The collection was dropped a moment ago.
        Err(cause) if matches!(&*cause.kind, ErrorKind::Command(it) if it.code == NAMESPACE_NOT_FOUND) => {
            Ok(Vec::new())
        }
        rows => Ok(rows?),
    }
}

async fn no_such(database: &Database) -> Error {
    let error = Error::input(format!("the database `{}` does not exist, or is empty", database.name()));
    let names = database.client().list_database_names().await.unwrap_or_default();
    let names = Vec::from_iter(names.iter().map(String::as_str));
    if names.is_empty() { error } else { error.hint(did_you_mean(database.name(), &names)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Only old servers list these as they are.
    #[test]
    fn a_lifetime_that_is_no_number_of_seconds_is_none() {
        assert_eq!(seconds(&Bson::Double(90.7)), Some(90));
        for value in [Bson::Double(f64::NAN), Bson::Int32(-1), Bson::from("60")] {
            assert_eq!(seconds(&value), None, "{value}");
        }
    }
}
