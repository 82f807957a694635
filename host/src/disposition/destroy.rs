//! Destroy: deletes what a committed claim has planned, outside any transaction, and hands over to FINALIZE.

use super::collection::Collection;
use super::finalize;
use crate::base::{Id, Result, is_off};
use crate::copies::{Copies, DeletionPlan};
use crate::decide::Case;
use crate::ledger::{Stage, dispositions};
use crate::store::Committed;
use crate::store::records::derived_rows;
use crate::work::{Share, View};

/// Returns how many records it has finished.
pub async fn carry_out(
    collection: &Collection<'_>,
    share: &Share<'_>,
    plan: Committed<DeletionPlan>,
) -> Result<usize> {
    let Collection { run, copies, layout, .. } = *collection;
    plan.journal.tell(run);
    run.log(copies.late_parts(run.view(layout), &plan).await?).await?;
    if plan.records.is_empty() {
        return Ok(0);
    }
    let derived_revisions = copies.derived_revisions(run.view(layout), &plan).await?;
    // Proof first: nothing goes until a published checkpoint covers the claim.
    if !is_off("publishing the claim") {
        run.seal(&plan.journal.pages).await?;
    }
    let records = unless_held_meanwhile(run.view(layout), copies, &plan.records).await?;
    let (outcomes, result) = copies.destroy(run, layout, plan, &records, derived_revisions.as_ref()).await?;
    // Even after an outage, since only this run knows what it has deleted.
    let finished = finalize::all(run, layout, share, records, &outcomes).await?;
    result.map(|()| finished)
}

/// A hold on a derived row cannot be fenced, since the job may not update those rows. So the claim is followed
/// by another look. Returns those of the disposition records `keys` that may go on.
async fn unless_held_meanwhile(view: View<'_>, copies: &Copies, keys: &[Id]) -> Result<Vec<Id>> {
    let id_of = |key: &Id| dispositions::id_in_key(view.layout, key);
    let holds = derived_rows::holds_on(&*view.job.store, view.layout, keys.iter().map(id_of)).await?;
    let (held, mut free): (Vec<Id>, Vec<Id>) =
        keys.iter().cloned().partition(|key| holds.contains_key(&id_of(key)));
    for disposition in dispositions::read(view.reader, view.layout, &held, Stage::Claimed).await? {
        copies.pause(&disposition);
        let holds = holds.get(&disposition.id).cloned().unwrap_or_default();
        Case::held(&view, disposition, holds).paused(view.layout).inspect(|event| view.tell(event));
    }
    // Its copies are spared for the whole run, and would pass for another record's.
    for key in free.extract_if(.., |key| copies.is_paused(view.layout, &id_of(key))) {
        view.tell(&finalize::stuck(view.layout, &key, "it was under a hold when this run began"));
    }
    Ok(free)
}
