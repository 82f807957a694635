//! Finds out whether a record could be seen through to the end, while its content still exists.

use std::collections::HashMap;

use bson::{Bson, Document};

use super::case::{self, Case};
use super::pass::Pass;
use super::sharing::{Scope, Sharing};
use super::{locks, stub};
use crate::record::{Id, Inventory, Layout, Versions, field};
use crate::store::{Query, Read, StoreError, StoreResult};

/// For a disposition record and for its entry in the log. MongoDB's own limit is 16 MiB.
const MAX_ACCOUNT_BYTES: usize = 10 << 20;
/// What a copy's outcome adds to its key, in either of them.
const BYTES_PER_COPY: usize = 96;

/// Lists the copies of the records that are to go.
pub async fn take_inventories(layout: &Layout, reader: &dyn Read, cases: &mut [Case]) -> StoreResult<()> {
    let versions = versions_of(layout, reader, &case::ids(cases.iter().filter(|case| case.goes()))).await?;
    for case in cases.iter_mut().filter(|case| case.goes()) {
        match Inventory::of(layout, &case.document, versions.get(&case.id).map_or(&[], Vec::as_slice)) {
            Ok(inventory) => case.inventory = inventory,
            Err(cause) => case.decision.fail("inventory", cause),
        }
    }
    Ok(())
}

/// Turns `dispose` into `error` wherever the record could not be finalized, or its counts are off.
pub async fn check(
    pass: &Pass<'_>,
    layout: &Layout,
    reader: &dyn Read,
    cases: &mut [Case],
    scope: Scope,
) -> StoreResult<Sharing> {
    for case in cases.iter_mut().filter(|case| case.goes()) {
        if account_bytes(layout, case) > MAX_ACCOUNT_BYTES {
            let copies = case.inventory.keys.len();
            let reason = format!("Its disposition record, with {copies} copies, would be larger than 10 MiB");
            case.decision.fail("too-large", reason);
        }
    }
    stub::check(pass, layout, cases).await?;
    locks::check(pass, layout, reader, cases).await?;
    Sharing::check(pass, layout, reader, cases, scope).await
}

/// The version rows of each document, with the fields that name content.
pub async fn versions_of(
    layout: &Layout,
    reader: &dyn Read,
    ids: &[Bson],
) -> StoreResult<HashMap<Id, Vec<Document>>> {
    let Some(place) = &layout.versions else { return Ok(HashMap::new()) };
    let paths = [&place.document, &place.key, &place.digest, &place.rendition_keys];
    by_document(
        place,
        ids,
        reader.find(&place.collection, &Query::by(&place.document, ids).reading(paths)).await?,
    )
}

pub fn by_document(
    place: &Versions,
    ids: &[Bson],
    rows: Vec<Document>,
) -> StoreResult<HashMap<Id, Vec<Document>>> {
    let mut versions: HashMap<Id, Vec<Document>> =
        ids.iter().map(|id| (Id::new(id.clone()), Vec::new())).collect();
    for row in rows {
        let owner = field::get(&row, &place.document).ok().flatten().cloned().map(Id::new);
        // The store matched it, by a collation or as one of a list, and it is unclear whose it is.
        let Some(own) = owner.and_then(|owner| versions.get_mut(&owner)) else {
            let id = Id::of(&row);
            return Err(StoreError::Refused(format!("version `{id}` does not name exactly one document")));
        };
        own.push(row);
    }
    Ok(versions)
}

fn account_bytes(layout: &Layout, case: &Case) -> usize {
    // JSON in the log is the longer spelling of a key: up to six bytes for one.
    let escaped = |key: &String| key.bytes().filter(|byte| *byte < b' ' || b"\"\\".contains(byte)).count();
    let copies = case.inventory.keys.iter().map(|key| key.len() + 5 * escaped(key) + BYTES_PER_COPY);
    let versions = case.inventory.versions.iter().map(|version| version.id.bytes().len() + 16);
    let pointers = (layout.lifecycle.iter().flat_map(|lifecycle| &lifecycle.pointers))
        .flat_map(|path| field::reach(&case.document, path))
        .filter_map(|pointer| Some(pointer.as_document()?.to_vec().ok()?.len()));
    copies.chain(versions).chain(pointers).sum()
}
