//! The parts that go with a batch.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::late_parts::Owner;
use super::paused::Paused;
use super::survivors::Leaving;
use super::{inventory, shared_parts};
use crate::base::Id;
use crate::decide::Case;
use crate::record::Layout;
use crate::record::parts::PartRow;
use crate::store::{StoreResult, Transaction, Write};
use crate::work::View;

/// Notes in each of `cases` that goes which of its parts stay, and brings its inventory up to date.
pub async fn find_shared(view: View<'_>, paused: &Paused, cases: &mut [Case]) -> StoreResult<()> {
    if view.layout.parts.is_empty() {
        return Ok(());
    }
    // A record that is redacted survives those that go, and the other way round a part is not its alone.
    for is_redaction in [false, true] {
        let mut cases =
            Vec::from_iter(cases.iter_mut().filter(|it| it.goes() && it.redaction.is_some() == is_redaction));
        let mut owners = Leaving::new();
        for case in &cases {
            let own = case.leaves().then(|| (view.layout.documents.clone(), case.id.clone()));
            for (collection, id) in own.into_iter().chain(case.family.parts.above.iter().cloned()) {
                owners.entry(collection).or_default().insert(id);
            }
        }
        shared_parts::mark(
            view,
            paused,
            cases.iter_mut().flat_map(|it| &mut it.family.parts.rows).collect(),
            owners,
        )
        .await?;
        // For each row, its last owner, and whether its owners differ in their stages.
        let (mut owners, stages) =
            (HashMap::new(), |case: &Case| case.redaction.as_ref().map(|it| it.stages.clone()));
        for (number, case) in cases.iter().enumerate() {
            for row in &case.family.parts.rows {
                let (last, differ) = owners
                    .entry((&view.layout.parts[row.part].collection, row.id.clone()))
                    .or_insert((number, false));
                *differ |= *last != number && stages(cases[*last]) != stages(case);
                *last = number;
            }
        }
        for (number, case) in cases.into_iter().enumerate() {
            for row in &mut case.family.parts.rows {
                let (last, differ) = owners[&(&view.layout.parts[row.part].collection, row.id.clone())];
                row.has_a_later_owner = last != number;
                row.is_shared |= differ;
            }
            inventory::note_parts(view.layout, case);
        }
    }
    Ok(())
}

fn rows_of(cases: &[Case], counts: fn(&Case) -> bool) -> impl Iterator<Item = &PartRow> {
    cases.iter().filter(move |case| counts(case)).flat_map(|case| &case.family.parts.rows)
}

/// The parts of `cases` that are not known to be shared.
pub fn leaving(cases: &[Case]) -> Leaving {
    let mut leaving = Leaving::new();
    for row in rows_of(cases, Case::goes).filter(|row| !row.is_shared) {
        leaving.entry(row.collection.clone()).or_default().insert(row.id.clone());
    }
    leaving
}

/// To delete a row fences it. One that stays is fenced too, for its holds, and so that its last two owners cannot
/// each leave it to the other. Notes in `owners` the rows that could have had parts.
pub async fn delete(
    layout: &Layout,
    tx: &dyn Transaction,
    cases: &[Case],
    owners: &mut Vec<Owner>,
) -> StoreResult<()> {
    let mut rows: BTreeMap<_, HashSet<&Id>> = BTreeMap::new();
    rows_of(cases, Case::goes_whole)
        .for_each(|row| _ = rows.entry((&row.collection, row.is_shared)).or_default().insert(&row.id));
    for ((collection, is_shared), ids) in rows {
        let ids = ids.into_iter().map(Into::into).collect();
        tx.write(collection, if is_shared { Write::Fence(ids) } else { Write::Delete(ids) }).await?;
    }
    let has_parts = |level| layout.parts_of(level).next().is_some();
    for case in cases.iter().filter(|case| case.goes_whole()) {
        let owner = |level, fields| Owner { record: case.id.clone(), level, fields };
        owners
            .extend((case.leaves() && has_parts(None)).then(|| owner(None, Arc::new(case.document.clone()))));
        let gone = case.family.parts.rows.iter().filter(|row| !row.is_shared && has_parts(Some(row.part)));
        owners.extend(gone.map(|row| owner(Some(row.part), row.fields.clone())));
    }
    Ok(())
}
