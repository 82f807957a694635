//! Listing a record's copies.

use crate::base::{Id, is_off};
use crate::decide::Case;
use crate::ledger::{Stage, dispositions, last_decisions};
use crate::record::holds::{self, Holds};
use crate::record::subject::names_one_of;
use crate::record::{FamilyPath, Inventory, KeyPath, Layout, Unreadable, Versions, field, spelling};
use crate::store::records::versions;
use crate::store::{Query, StoreResult, collation_of};
use crate::work::View;

/// For those of `cases` that are to go. A version that cannot be read, or is held, keeps its record.
pub async fn take_inventories(view: View<'_>, cases: &mut [Case]) -> StoreResult<()> {
    let (layout, ids) = (view.layout, Case::ids(cases.iter().filter(|case| case.goes())));
    let holders = Vec::from_iter(view.job.layouts.iter().flat_map(Layout::key_holders));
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
        let taken = layout.check_spelling(&case.document).and_then(|()| match &mut case.redaction {
            None => Inventory::of(layout, &case.document, rows),
            Some(it) => it
                .work_out(layout, &holders, &case.document, &case.family.parts)
                .map(|()| Inventory { keys: it.edits.going_keys.clone(), ..Inventory::default() }),
        });
        match taken {
            Ok(inventory) => case.inventory = inventory,
            Err(cause) => case.decision.fail("inventory", cause),
        }
        note_parts(layout, case);
        check_keys_for_the_subject(layout, case);
        if let Some(cause) = fault_in_fields_for_plugins(layout, case) {
            case.decision.fail("inventory", cause);
        }
        for (place, row) in layout.versions.iter().cycle().zip(rows) {
            case.keep_for(&view, Holds::on_row(row, &hold_paths, &place.collection));
        }
    }
    Ok(())
}

/// Brings the account of its parts up to date.
pub fn note_parts(layout: &Layout, case: &mut Case) {
    match &mut case.redaction {
        Some(redaction) => {
            redaction.note_its_own_fields(&case.family.parts);
            case.inventory.derived = redaction.accounts(layout, &case.family.parts);
        }
        None => case.inventory.note_parts(layout, &case.family.parts),
    }
}

/// A value that is passed over would have a plugin say `absent` of a copy that stays.
fn fault_in_fields_for_plugins(layout: &Layout, case: &Case) -> Option<Unreadable> {
    let mut given = layout
        .fields_for_plugins()
        .filter(|_| case.redaction.is_none() && !is_off("a plugin's unreadable field"));
    given.find_map(|FamilyPath { of, path }| {
        let Some(collection) = of else { return field::every(&case.document, path).err() };
        let mut rows = case.family.parts.rows.iter().filter(|row| row.collection == *collection);
        rows.find_map(|row| {
            let spelt = spelling::near_miss(&row.fields, path)
                .filter(|spelt| !path.contains('*') && !layout.parts[row.part].paths.contains(spelt));
            let cause =
                field::every(&row.fields, path).err().or(spelt.map(|it| spelling::misspelt(&it, path)))?;
            Some(format!("in the row `{}` of `{collection}`, {cause}", row.id))
        })
    })
}

/// The log has every key for ever.
fn check_keys_for_the_subject(layout: &Layout, case: &mut Case) {
    let erasure = layout.erasure.iter().filter(|_| case.request().is_some());
    let values = Vec::from_iter(erasure.flat_map(|it| it.telling_values(&case.document)));
    if case.inventory.keys.iter().any(|key| names_one_of(key, &values)) && !is_off("the subject in a key") {
        let reason = "The key of one of its files has its subject in it, which the log would keep: set `opaque_id = true` \
            if that value tells nothing of the person";
        case.decision.fail("subject", reason);
    }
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
