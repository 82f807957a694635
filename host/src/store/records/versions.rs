//! The rows of a record's versions.

use std::collections::HashMap;

use bson::Document;

use crate::base::Id;
use crate::record::{Layout, Versions, field};
use crate::store::Read;
use crate::store::error::{StoreError, StoreResult};
use crate::store::query::Query;
use crate::store::reading::each_row_by_id;

pub type RowsByDocument = HashMap<Id, Vec<Document>>;

/// The version rows of each of the documents `ids`. `choose` says what is read of them.
pub async fn read(
    reader: &dyn Read,
    layout: &Layout,
    ids: &[Id],
    choose: impl Fn(Query, &Versions) -> Query,
) -> StoreResult<RowsByDocument> {
    let Some(place) = &layout.versions else { return Ok(HashMap::new()) };
    let mut versions: RowsByDocument = ids.iter().map(|id| (id.clone(), Vec::new())).collect();
    for row in reader.find(&place.collection, &choose(Query::by(&place.document, ids), place)).await? {
        // The store matched it, by a collation or as one of a list, and it is unclear whose it is.
        let Some(own) = field::id(&row, &place.document).and_then(|owner| versions.get_mut(&owner)) else {
            return Err(StoreError::Refused(format!(
                "version `{}` does not name exactly one document",
                Id::of(&row)
            )));
        };
        own.push(row);
    }
    Ok(versions)
}

/// Gives `visit` each whole version row of the documents `ids`, with its document's id. One record's rows can be
/// more than one read holds.
pub async fn each_whole(
    reader: &dyn Read,
    layout: &Layout,
    ids: &[Id],
    mut visit: impl FnMut(Id, Document) -> StoreResult<()>,
) -> StoreResult<()> {
    let Some(place) = &layout.versions else { return Ok(()) };
    let named = read(reader, layout, ids, |query, place| query.reading([&place.document])).await?;
    let rows = Vec::from_iter(named.into_values().flatten().map(|row| Id::of(&row)));
    each_row_by_id(reader, &place.collection, &rows, |row| visit(owner(place, &row), row)).await
}

/// With only the fields that name content.
pub async fn with_keys(reader: &dyn Read, layout: &Layout, ids: &[Id]) -> StoreResult<RowsByDocument> {
    read(reader, layout, ids, |query, place| query.reading(place.fields())).await
}

/// The id of the document that a version names. It is null where the value can be no id.
pub fn owner(place: &Versions, row: &Document) -> Id {
    Id::new(field::get(row, &place.document).ok().flatten().filter(|id| Id::allows(id)))
}
