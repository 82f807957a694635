//! Creating the collections and indexes that are missing.

use bson::{Bson, Document, doc};
use mongodb::Database;
use sha2::{Digest, Sha256};

use super::catalog::{list, options};
use super::error::{code, code_of};
use super::translate;
use crate::base::Id;
use crate::store::{Collation, Index, StoreError, StoreResult};

/// MongoDB refuses an index that has the key of another under a new name. So each of Dispono's ends with
/// this field, which no row has, and the application stays free to make any index of its own.
const OWN_FIELD: &str = "_dispono";
/// The names of Dispono's indexes, and of its own collections, start so.
const OWN_PREFIX: &str = "dispono_";
/// After the name of an index that has taken the place of one without [`OWN_FIELD`].
const REPLACED: &str = "_2";
const INDEX_NOT_FOUND: i32 = 27;
const CANNOT_CREATE_INDEX: i32 = 67;

pub async fn prepare(database: &Database, collection: &str, indexes: &[Index]) -> StoreResult<()> {
    if options(database, collection).await?.is_none() {
        unless(&[code::NAMESPACE_EXISTS], database.run_command(doc! { "create": collection }).await)?;
    }
    let present = present(database, collection).await?;
    // Even asking for an index that is there takes the privilege to create one.
    for index in indexes.iter().filter(|index| !is_among(index, &present)) {
        let create =
            doc! { "createIndexes": collection, "indexes": [with_own_field(collection, spec_of(index))] };
        unless(&[code::INDEX_OPTIONS_CONFLICT], database.run_command(create).await)?;
    }
    for old in present.iter().filter(|index| is_in_the_way(collection, index)) {
        // It still serves where the user may not replace it, or there is no room for one more.
        let harmless =
            [code::UNAUTHORIZED, code::INDEX_OPTIONS_CONFLICT, CANNOT_CREATE_INDEX, INDEX_NOT_FOUND];
        unless(&harmless, replace(database, collection, old).await)?;
    }
    Ok(())
}

pub async fn lacking<'a>(
    database: &Database,
    collection: &str,
    indexes: &'a [Index],
) -> StoreResult<Vec<&'a Index>> {
    let present = present(database, collection).await?;
    Ok(indexes.iter().filter(|index| !is_among(index, &present)).collect())
}

async fn present(database: &Database, collection: &str) -> StoreResult<Vec<Document>> {
    match options(database, collection).await? {
        Some(_) => list(database, doc! { "listIndexes": collection }).await,
        None => Ok(Vec::new()),
    }
}

/// The application may have the same index under a name of its own.
fn is_among(index: &Index, present: &[Document]) -> bool {
    let (spec, names) = (spec_of(index), [index.name.clone(), format!("{}{REPLACED}", index.name)]);
    present.iter().any(|other| {
        let mut other = other.clone();
        other.get_document_mut("key").map(|key| key.remove(OWN_FIELD)).ok();
        let same = |name| Id::new(spec.get(name).cloned()) == Id::new(other.get(name).cloned());
        let serves = ["key", "partialFilterExpression", "sparse", "hidden"].into_iter().all(same)
            && other.get("collation") == spec.get("collation").or(present[0].get("collation"));
        serves || names.iter().any(|name| other.get_str("name").is_ok_and(|its| its == name))
    })
}

fn spec_of(index: &Index) -> Document {
    let key: Document = index.paths.iter().map(|path| (path.clone(), Bson::Int32(1))).collect();
    let mut spec = doc! { "name": &index.name, "key": key };
    if !index.only.tests.is_empty() {
        spec.insert("partialFilterExpression", translate::filter(&index.only));
    }
    if let Some(Collation(collation)) = &index.only.collation {
        spec.insert("collation", collation);
    }
    spec
}

/// The one index with a wildcard starts with a field of Dispono's already. MongoDB allows no second index
/// on `_id` alone, in any collection.
fn with_own_field(collection: &str, mut spec: Document) -> Document {
    if let Ok(key) = spec.get_document_mut("key")
        && (!collection.starts_with(OWN_PREFIX) || key.keys().eq(["_id"]))
        && !key.keys().any(|path| path.ends_with("$**"))
    {
        key.insert(OWN_FIELD, 1);
    }
    spec
}

/// Whether an earlier release made it without [`OWN_FIELD`], and nobody has changed it since.
fn is_in_the_way(collection: &str, index: &Document) -> bool {
    let plain = ["v", "name", "key", "partialFilterExpression", "collation"];
    index.get_str("name").is_ok_and(|name| name.starts_with(OWN_PREFIX))
        && index.keys().all(|option| plain.contains(&option.as_str()))
        && with_own_field(collection, index.clone()) != *index
}

/// The new one comes first, since the application's queries may have come to rely on the old.
async fn replace(database: &Database, collection: &str, old: &Document) -> mongodb::error::Result<Document> {
    let (name, mut new) = (old.get_str("name").unwrap_or_default(), with_own_field(collection, old.clone()));
    new.insert("name", format!("{name}{REPLACED}"));
    database.run_command(doc! { "createIndexes": collection, "indexes": [new] }).await?;
    database.run_command(doc! { "dropIndexes": collection, "index": name }).await
}

fn unless(expected: &[i32], result: mongodb::error::Result<Document>) -> StoreResult<()> {
    match result {
        Err(cause) if !code_of(&cause).is_some_and(|code| expected.contains(&code)) => {
            Err(StoreError::from(cause))
        }
        _ => Ok(()),
    }
}

/// An index that has its name is taken to be there, so one that a config can change needs a name that changes too.
pub fn name_by_its_terms(index: &mut Index) {
    let terms = doc! { "paths": &index.paths, "only": translate::filter(&index.only) };
    index.name = format!("{}_{}", index.name, hex::encode(&Sha256::digest(Id::new(terms).bytes())[..4]));
}
