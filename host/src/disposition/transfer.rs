//! Transfer: writes the bags of marked records whose grace is over, and has each claimed as soon as it has one.

use super::claim::{self, Marks};
use super::collection::Collection;
use crate::base::{Error, Id, Result};
use crate::copies::transfer::{self, Bagging};
use crate::ledger::{Stage, brake, dispositions};
use crate::work::{Share, Task, share};

const RECORDS_AT_ONCE: usize = 100;

/// Works off what the `collections` have noted as unbagged. Where the archive fails, those records stay marked,
/// and `outage` has the first cause.
pub async fn all_noted(collections: &[Collection<'_>], outage: &mut Option<Error>) -> Result<()> {
    let mut is_out_of_reach = false;
    // Under a rate, records that stay could take all the turns of every short run.
    let mut skips_the_wait = collections.iter().any(|it| it.bookmarks.borrow().stops > 0);
    while collections.iter().any(|it| !it.unbagged.borrow().is_empty()) {
        for collection in collections {
            collection.pace.may_go_on()?;
            let count = collection.unbagged.borrow().len().min(collection.pace.at_most(RECORDS_AT_ONCE));
            let mut keys = Vec::from_iter(collection.unbagged.borrow_mut().drain(..count));
            if count > 0 && !std::mem::take(&mut skips_the_wait) {
                collection.pace.wait_for(count).await;
            }
            let bagging = if is_out_of_reach { Ok(Bagging::default()) } else { bag(collection, &keys).await };
            is_out_of_reach |= bagging.is_err();
            let Bagging { receipts, untried, outage: cause } =
                bagging.unwrap_or_else(|cause| Bagging { outage: Some(cause), ..Bagging::default() });
            *outage = outage.take().or(cause);
            keys.retain(|key| !untried.contains(key));
            collection.pace.refund(untried.len());
            untried.into_iter().for_each(|key| collection.unbagged.borrow_mut().push_front(key));
            // Even those without a bag, since they may have to be restored.
            let work = async |keys, share: &Share| {
                let marks = Marks { keys, receipts: Some(&receipts), ..Marks::default() };
                claim::one_batch(collection, share, marks).await.map(drop)
            };
            if !keys.is_empty() {
                share::one_batch(collection, Task::Destroy, collection.layout, keys, work).await?;
            }
        }
    }
    Ok(())
}

async fn bag(collection: &Collection<'_>, keys: &[Id]) -> Result<Bagging> {
    let Collection { run, copies, layout, .. } = *collection;
    let (view, looks) = (run.view(layout), copies.looks(run.job));
    let claimable = async |keys: &[Id]| {
        let marks = dispositions::read(view.reader, layout, keys, Stage::Marked).await?;
        let is_braked = brake::is_latched(view.reader).await?;
        Ok(claim::decide_marked(view, copies, &looks, marks, is_braked, None).await?.claimed)
    };
    transfer::write_bags(run, layout, keys, claimable).await
}
