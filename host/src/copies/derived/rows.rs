//! Derived rows, in other collections of the store.

use std::collections::{HashMap, HashSet};

use super::counts::{DeletedCounts, Foreseen};
use super::owners;
use crate::base::{Id, Result, is_off};
use crate::copies::paused::Paused;
use crate::record::Layout;
use crate::record::derived::Derived;
use crate::store::records::derived_rows::{DerivedRow, RowSearch};
use crate::store::{self, StoreResult, Write};
use crate::work::{Run, Settled, View, batch};

pub async fn foresee(
    view: View<'_>,
    paused: &Paused,
    derived: &Derived,
    leaving: &HashSet<Id>,
) -> Result<Foreseen> {
    let (mut found, mut without) = (Foreseen::default(), leaving.clone());
    let Some(search) = RowSearch::new(view.layout, derived, leaving.clone()) else { return Ok(found) };
    let count = async |rows: Vec<DerivedRow>| {
        let others = rows
            .iter()
            .flat_map(DerivedRow::all_owners)
            .filter(|id| !leaving.contains(id))
            .cloned()
            .collect();
        let survivors = owners::survivors_among(view, paused, others).await?;
        for row in rows {
            let is_shared = row.all_owners().any(|id| survivors.contains_key(id));
            *if is_shared { &mut found.shared } else { &mut found.going } += 1;
            row.owners.iter().for_each(|id| _ = without.remove(id));
        }
        StoreResult::Ok(())
    };
    search.each_page(&*view.job.store, count).await?;
    Ok(Foreseen { records_without: without.len() as u64, ..found })
}

/// Deletes the rows of the records in `counts`, and counts them there.
pub async fn destroy(
    run: &Run<'_>,
    layout: &Layout,
    paused: &Paused,
    derived: &Derived,
    counts: &mut HashMap<Id, DeletedCounts>,
) -> Result<()> {
    let Some(search) = RowSearch::new(layout, derived, counts.keys().cloned().collect()) else {
        return Ok(());
    };
    // Returns the rows as they are now, each with whether another record needs it.
    let attempt = async |ids: &[Id]| {
        let deleting = store::attempt(&*run.job.store, async |tx| {
            let rows = search.read_again(tx, ids).await?;
            let all_owners = rows.iter().flat_map(DerivedRow::all_owners).cloned().collect();
            let survivors = owners::survivors_among(run.view_in(tx, layout), paused, all_owners).await?;
            let is_shared = |row: &DerivedRow| {
                row.all_owners().any(|id| survivors.contains_key(id)) && !is_off("a row's other owners")
            };
            let going = rows.iter().filter(|row| !is_shared(row) && row.holds.are_ruled_out());
            tx.write(search.collection, Write::delete(going.map(|row| &row.id))).await?;
            // The records' holds were read at the claim, which may be long ago for a stalled worker.
            run.pace.check_lease()?;
            Ok(Vec::from_iter(rows.into_iter().map(|row| (is_shared(&row), row))))
        });
        deleting.await
    };
    let mut note = |row: &DerivedRow, change: &dyn Fn(&mut DeletedCounts)| {
        row.owners.iter().for_each(|owner| _ = counts.get_mut(owner).map(change));
    };
    let delete = async |page: Vec<DerivedRow>| {
        batch::settle(run, page.iter().map(|row| row.id.clone()).collect(), &attempt, async |settled| {
            match settled {
                Settled::Done(rows) => rows.iter().for_each(|(is_shared, row)| {
                    note(row, &|count| match is_shared {
                        _ if !row.holds.are_ruled_out() => {
                            count.refusal = Some(format!("the row `{}` has come under a hold", row.id))
                        }
                        true => count.shared += 1,
                        false => count.deleted += 1,
                    });
                }),
                Settled::Refused(id, cause) => {
                    let refused = page.iter().filter(|row| row.id == id);
                    refused.for_each(|row| note(row, &|count| count.refusal = Some(cause.to_string())));
                }
            }
            Ok(())
        })
        .await
    };
    search.each_page(&*run.job.store, delete).await
}
