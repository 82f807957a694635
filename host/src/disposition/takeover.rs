//! Takeover: finishes the batches of workers that have died during this run, however far each had come.

use std::collections::HashSet;

use futures_util::{StreamExt, TryStreamExt};

use super::collection::Collection;
use super::{claim, mark, resume};
use crate::base::{Id, Result};
use crate::ledger::{Stage, dispositions};
use crate::store::{StoreResult, ids_of};
use crate::work::{Share, Task, share};

pub async fn of(collection: &Collection<'_>, task: Task) -> Result<()> {
    let Collection { run, layout, .. } = *collection;
    let left: HashSet<Id> = share::left_by_others(run, task, layout).await?.into_iter().collect();
    if left.is_empty() {
        return Ok(());
    }
    let keys_at = async |stage| {
        let is_left = |key: &Id| std::future::ready(share::covers(&left, Task::Destroy, layout, key));
        StoreResult::Ok(
            dispositions::keys_at(&*run.job.store, layout, stage).await?.try_filter(is_left).boxed_local(),
        )
    };
    resume::pause_the_held(collection).await?;
    let finish = async |keys, share: &Share| resume::one_batch(collection, share, keys).await;
    share::for_each(run, Task::Resume, layout, keys_at(Stage::Claimed).await?, finish).await?;
    // The marks that are in grace have their turn later.
    if task == Task::Destroy || !collection.has_grace() {
        claim::all(collection, keys_at(Stage::Marked).await?).await?;
    }
    let due = left.iter().filter(|id| task == Task::Mark && !collection.was_restored(id)).cloned();
    let work = async |ids, share: &Share| mark::one_batch(collection, share, ids).await;
    share::for_each(run, Task::Mark, layout, ids_of(due), work).await
}
