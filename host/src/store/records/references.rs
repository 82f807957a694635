//! Which of some values any row still has, however many rows have one of them.

use std::collections::HashSet;

use bson::Document;

use crate::base::Id;
use crate::record::field;
use crate::store::{Equality, Query, Read, StoreResult, collation_of};

/// One row is enough for each value, so only this many are read at a time.
const PAGE_ROWS: usize = 2000;
/// Keeps each query far below the largest command.
const VALUES_AT_ONCE: usize = 20_000;

pub struct Lookup<'a> {
    pub collection: &'a str,
    pub path: &'a str,
    pub also_read: Vec<&'a String>,
    /// The collection whose collation says which values are equal.
    pub compared_as_in: &'a str,
}

impl Lookup<'_> {
    /// Those of `values` that are in a row which counts. `counting` takes the others out of a page of rows.
    pub async fn in_use(
        &self,
        reader: &dyn Read,
        values: HashSet<Id>,
        counting: impl AsyncFn(Vec<Document>) -> StoreResult<Vec<Document>>,
    ) -> StoreResult<HashSet<Id>> {
        let (mut used, paths) =
            (HashSet::new(), self.also_read.iter().map(|it| it.as_str()).chain([self.path]));
        for values in Vec::from_iter(values).chunks(VALUES_AT_ONCE) {
            let (mut open, mut limit) = (values.to_vec(), values.len() + PAGE_ROWS);
            while !open.is_empty() {
                let query = Query::by(self.path, &open).reading(paths.clone()).at_most(limit);
                let query = query.compared_by(collation_of(reader, self.compared_as_in).await?);
                let rows = reader.find(self.collection, &query).await?;
                let (is_complete, rows) = (rows.len() < limit, counting(rows).await?);
                let found =
                    Vec::from_iter(rows.iter().flat_map(|row| field::reach(row, self.path)).map(Id::new));
                let equality =
                    Equality::among(reader, self.compared_as_in, found.iter().chain(&open).cloned()).await?;
                let (found, before) =
                    (HashSet::<&Id>::from_iter(found.iter().map(|it| equality.common(it))), open.len());
                used.extend(open.extract_if(.., |value| found.contains(equality.common(value))));
                if is_complete {
                    break;
                }
                limit *= if open.len() == before { 2 } else { 1 };
            }
        }
        Ok(used)
    }
}
