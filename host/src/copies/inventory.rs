//! Listing a record's copies.

use crate::decide::Case;
use crate::record::holds::{self, Holds};
use crate::record::{Inventory, Versions};
use crate::store::records::versions;
use crate::store::{Query, StoreResult, collation_of};
use crate::work::View;

/// For those of `cases` that are to go. A version that cannot be read, or is held, keeps its record.
pub async fn take_inventories(view: View<'_>, cases: &mut [Case]) -> StoreResult<()> {
    let (layout, ids) = (view.layout, Case::ids(cases.iter().filter(|case| case.goes())));
    let collation = collation_of(view.reader, &layout.documents).await?;
    let with_holds = |query: Query, place: &Versions| {
        query
            .reading_alike(place.fields().into_iter().chain(holds::paths_in_parts(layout)))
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
        for (place, row) in layout.versions.iter().cycle().zip(rows) {
            case.keep_for(&view, Holds::on_part(layout, row, &place.collection));
        }
    }
    Ok(())
}
