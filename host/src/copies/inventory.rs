//! Listing a record's copies.

use crate::base::Id;
use crate::decide::Case;
use crate::ledger::{Stage, dispositions, last_decisions};
use crate::record::holds::{self, Holds};
use crate::record::{Inventory, KeyPath, Versions};
use crate::store::records::versions;
use crate::store::{Query, StoreResult, collation_of};
use crate::work::View;

/// For those of `cases` that are to go. A version that cannot be read, or is held, keeps its record.
pub async fn take_inventories(view: View<'_>, cases: &mut [Case]) -> StoreResult<()> {
    let (layout, ids) = (view.layout, Case::ids(cases.iter().filter(|case| case.goes())));
    let collation = collation_of(view.reader, &layout.documents).await?;
    let hold_paths = holds::paths_in_parts(layout);
    let with_holds = |query: Query, place: &Versions| {
        query
            .reading_alike(place.fields().into_iter().chain(hold_paths.iter().map(String::as_str)))
            .compared_by(collation.clone())
    };
    let versions = versions::read(view.reader, layout, &ids, with_holds).await?;
    for case in cases.iter_mut().filter(|case| case.goes()) {
        let rows = versions.get(&case.id).map_or(&[][..], Vec::as_slice);
        match layout.check_spelling(&case.document).and_then(|()| Inventory::of(layout, &case.document, rows))
        {
            Ok(inventory) => case.inventory = inventory,
            Err(cause) => case.decision.fail("inventory", cause),
        }
        case.inventory.note_parts(layout, &case.family.parts);
        for (place, row) in layout.versions.iter().cycle().zip(rows) {
            case.keep_for(&view, Holds::on_row(row, &hold_paths, &place.collection));
        }
    }
    Ok(())
}

/// The own keys of those of the due documents `ids` that will probably be marked: all that were not kept last time,
/// and have no mark yet.
pub async fn likely_keys(View { layout, reader, .. }: View<'_>, ids: &[Id]) -> StoreResult<Vec<String>> {
    let kept = last_decisions::read(reader, layout, ids.iter()).await?;
    // Only a flat document is still found while it is marked.
    let earlier =
        dispositions::histories(reader, layout, if layout.state().is_none() { ids } else { &[] }).await?;
    let is_new =
        |id: &&Id| !kept.contains_key(id) && !earlier.get(id).is_some_and(|it| it.has(Stage::Marked));
    let ((holders, entries), owner) =
        (layout.own_key_holders(), layout.versions.as_ref().map_or("_id", |it| &it.document));
    let query = Query::by(owner, ids.iter().filter(|id| !entries.is_empty() && is_new(id)));
    let rows = reader.find(holders, &query.reading(entries.iter().flat_map(KeyPath::paths))).await?;
    Ok(rows.iter().flat_map(|row| entries.iter().flat_map(|entry| entry.found_in(row))).collect())
}
