//! The fields that the first rows of a collection have.

use std::collections::BTreeSet;

use bson::{Bson, Document, RawDocumentBuf};
use futures_util::StreamExt;

use crate::base::{Result, value};
use crate::record::{field, hold_names};
use crate::store::{Query, Scan, StoreError};

/// Either takes about a second.
const MOST_ROWS: usize = 10_000;
const MOST_BYTES: usize = 64 << 20;
/// An object whose names are ids has no end of paths.
const MOST_PATHS: usize = 2000;
const MOST_HOLD_PATHS: usize = 20;

#[derive(Default)]
pub struct Sample {
    pub rows: usize,
    /// Whether those are all that the query has.
    pub is_whole: bool,
    /// Those of the wanted paths that some row has.
    pub found: BTreeSet<String>,
    pub paths: BTreeSet<String>,
    /// The outermost paths whose names are like a hold's.
    pub hold_paths: BTreeSet<String>,
}

impl Sample {
    pub async fn of(store: &dyn Scan, collection: &str, query: Query, wanted: &[&str]) -> Result<Self> {
        let (mut sample, mut bytes) = (Self { is_whole: true, ..Self::default() }, 0);
        let mut rows = store.scan(collection, query.at_most(MOST_ROWS + 1)).await?;
        while let Some(row) = rows.next().await {
            if sample.rows == MOST_ROWS || bytes > MOST_BYTES {
                sample.is_whole = false;
                break;
            }
            let row = match row {
                // A run reports a malformed row, if it needs the part that is.
                Err(StoreError::Refused(_)) => continue,
                row => row?,
            };
            sample.rows += 1;
            bytes += RawDocumentBuf::try_from(&row).map_or(0, |raw| raw.as_bytes().len());
            sample.found.extend(
                wanted
                    .iter()
                    .filter(|path| field::exists(&row, path) || !field::reach_any(&row, path).is_empty())
                    .map(ToString::to_string),
            );
            sample.add_paths(&row, "");
        }
        Ok(sample)
    }

    fn add_paths(&mut self, document: &Document, parent: &str) {
        for (name, value) in document {
            let path = format!("{parent}{name}");
            if self.hold_paths.len() < MOST_HOLD_PATHS
                && hold_names::is_like_a_hold(name)
                && !parent.split('.').any(hold_names::is_like_a_hold)
            {
                self.hold_paths.insert(path.clone());
            }
            value::items(value)
                .iter()
                .filter_map(Bson::as_document)
                .for_each(|inner| self.add_paths(inner, &format!("{path}.")));
            if self.paths.len() < MOST_PATHS {
                self.paths.insert(path);
            }
        }
    }
}
