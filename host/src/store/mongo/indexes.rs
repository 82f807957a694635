//! Creating the collections and indexes that are missing.

use bson::{Bson, Document, doc};
use mongodb::Database;

use super::catalog::{list, options};
use super::error::{code, code_of};
use super::translate;
use crate::record::Id;
use crate::store::{Index, StoreError, StoreResult};

pub async fn prepare(database: &Database, collection: &str, indexes: &[Index]) -> StoreResult<()> {
    let unless = |expected: i32, result: mongodb::error::Result<Document>| match result {
        Err(cause) if code_of(&cause) != Some(expected) => Err(StoreError::from(cause)),
        _ => Ok(()),
    };
    if options(database, collection).await?.is_none() {
        unless(code::NAMESPACE_EXISTS, database.run_command(doc! { "create": collection }).await)?;
    }
    // Even asking for an index that is there takes the privilege to create one.
    for index in lacking(database, collection, indexes).await? {
        let create = doc! { "createIndexes": collection, "indexes": [spec_of(index)] };
        unless(code::INDEX_OPTIONS_CONFLICT, database.run_command(create).await)?;
    }
    Ok(())
}

/// The platform may have the same index under a name of its own.
pub async fn lacking<'a>(
    database: &Database,
    collection: &str,
    indexes: &'a [Index],
) -> StoreResult<Vec<&'a Index>> {
    let present = match options(database, collection).await? {
        Some(_) => list(database, doc! { "listIndexes": collection }).await?,
        None => Vec::new(),
    };
    let is_lacking = |index: &&Index| {
        let spec = spec_of(index);
        let same =
            |other: &Document, name| Id::new(spec.get(name).cloned()) == Id::new(other.get(name).cloned());
        let serves = |other: &Document| {
            ["key", "partialFilterExpression", "sparse"].into_iter().all(|name| same(other, name))
        };
        !present.iter().any(|other| {
            same(other, "name") || (serves(other) && other.get("collation") == present[0].get("collation"))
        })
    };
    Ok(indexes.iter().filter(is_lacking).collect())
}

fn spec_of(index: &Index) -> Document {
    let key: Document = index.paths.iter().map(|path| (path.clone(), Bson::Int32(1))).collect();
    let mut spec = doc! { "name": &index.name, "key": key };
    if !index.only.tests.is_empty() {
        spec.insert("partialFilterExpression", translate::filter(&index.only));
    }
    spec
}
