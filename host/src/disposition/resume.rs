//! Resume: takes up the claimed records that an earlier run left unfinished. Their references are released
//! already, but holds and survivors are looked at again.

use std::collections::HashSet;

use futures_util::TryStreamExt;

use super::finalize;
use crate::base::{Id, Result, is_off};
use crate::copies::{Copies, DeletionPlan, Sharing};
use crate::decide::{self, Unfinished, logging};
use crate::ledger::{Disposition, Stage, dispositions};
use crate::log::Step;
use crate::log::search::Search;
use crate::record::Layout;
use crate::store::{StoreError, StoreResult, Transaction};
use crate::work::{Run, Settled, View, batch};

/// Notes those that have come under a hold, so that this run deletes their keys for no other record either.
pub async fn pause_the_held(run: &Run<'_>, copies: &Copies, layout: &Layout) -> Result<()> {
    let (store, look) = (&*run.job.store, async |keys: &[Id]| decide::claimed(run.view(layout), keys).await);
    batch::run(run, dispositions::keys_at(store, layout, Stage::Claimed).await?, look, async |settled| {
        let held: Vec<Disposition> = match settled {
            Settled::Done(claimed) => claimed.held.into_iter().filter_map(|case| case.disposition).collect(),
            // Its holds cannot be read.
            Settled::Refused(key, _) => match dispositions::read(store, layout, &[key], Stage::Claimed).await
            {
                Err(StoreError::Refused(_)) => Vec::new(),
                read => read?,
            },
        };
        held.iter().for_each(|disposition| copies.pause(disposition));
        Ok(())
    })
    .await
}

/// Plans the deletions that are still to be made for those of `keys` that are claimed.
pub async fn check_again(
    view: View<'_>,
    copies: &Copies,
    tx: &dyn Transaction,
    keys: &[Id],
    mut plan: DeletionPlan,
) -> StoreResult<DeletionPlan> {
    let (layout, Unfinished { held, mut free }) = (view.layout, decide::claimed(view, keys).await?);
    let claims =
        Search::among(&layout.documents, free.iter().map(|it| it.id.clone())).with("step", ["claim"]);
    let logged: HashSet<Option<Id>> =
        claims.read(&*view.job.store).await?.map_ok(|claim| claim.id()).try_collect().await?;
    for unlogged in free.extract_if(.., |it| !logged.contains(&Some(it.id.clone()))) {
        plan.journal.tell_without_logging(finalize::stuck(
            layout,
            &unlogged.key,
            "the log does not have its claim",
        ));
    }
    logging::decisions(view, tx, &mut plan.journal, &held, |_| Step::Pause).await?;
    held.iter()
        .filter_map(|case| case.paused(layout))
        .for_each(|event| plan.journal.tell_without_logging(event));
    held.iter().flat_map(|case| &case.disposition).for_each(|disposition| copies.pause(disposition));

    Sharing::check_again(view, tx, &free, &mut plan).await?;
    for disposition in free {
        if (disposition.bag.is_some() || !disposition.revisions.is_empty())
            && !is_off("content after the claim")
        {
            plan.limit_to(disposition.unsettled_keys(), &disposition.revisions);
        }
        plan.add_record(layout, disposition.key, &disposition.derived);
    }
    Ok(plan)
}
