//! Finds out whether a record could be seen through to the end, while its content still exists.

use std::collections::HashMap;

use bson::{Bson, Document};

use super::case::{self, Case};
use super::pass::Pass;
use super::sharing::{Scope, Sharing};
use super::{aliases, keys, locks, references, stub};
use crate::record::holds::{self, Holds};
use crate::record::{Id, Inventory, Layout, Versions, field};
use crate::store::{Query, Read, StoreError, StoreResult};

/// For a disposition record and for its entry in the log. MongoDB's own limit is 16 MiB.
const MAX_ACCOUNT_BYTES: usize = 10 << 20;
/// What a copy's outcome adds to its key, in either of them.
const BYTES_PER_COPY: usize = 96;

/// Lists the copies of the records that are to go.
pub async fn take_inventories(
    pass: &Pass<'_>,
    layout: &Layout,
    reader: &dyn Read,
    cases: &mut [Case],
) -> StoreResult<()> {
    let (ids, mut versions) = (case::ids(cases.iter().filter(|case| case.goes())), HashMap::new());
    if let Some(place) = &layout.versions {
        let paths = fields_of(place).into_iter().chain(holds::paths_in_parts(layout));
        let query = Query::by(&place.document, &ids)
            .reading_alike(paths)
            .compared_by(reader.collation(&layout.documents).await?);
        versions = by_document(place, &ids, reader.find(&place.collection, &query).await?)?;
    }
    for case in cases.iter_mut().filter(|case| case.goes()) {
        let rows = versions.get(&case.id).map_or(&[][..], Vec::as_slice);
        match layout.check_spelling(&case.document).and_then(|()| Inventory::of(layout, &case.document, rows))
        {
            Ok(inventory) => case.inventory = inventory,
            Err(cause) => case.decision.fail("inventory", cause),
        }
        for (place, row) in layout.versions.iter().cycle().zip(rows) {
            case.keep_for(pass, Holds::on_part(layout, row, &place.collection));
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
    references::check(pass, layout, cases).await?;
    keys::check(pass, layout, cases).await?;
    aliases::check(pass, cases).await?;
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
    by_document(
        place,
        ids,
        reader.find(&place.collection, &Query::by(&place.document, ids).reading(fields_of(place))).await?,
    )
}

fn fields_of(place: &Versions) -> [&str; 4] {
    [&place.document, &place.key, &place.digest, &place.rendition_keys]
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
