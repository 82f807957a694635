//! The batch driver. It works through ids at the job's pace, tries again after conflicts, and halves a batch
//! until a record at fault stands alone, so that one bad record never stops the others.

use std::time::Duration;

use futures_util::StreamExt;

use super::context::Context;
use crate::base::{Error, Id, Result};
use crate::store::{Ids, Retry, StoreError, StoreResult};

/// A batch that conflicts this often is halved, to get past a record that someone keeps writing.
const CONFLICTS_BEFORE_HALVING: u32 = 6;
/// A transaction lives a minute. One that failed after this long probably ran out of time.
const SLOW: Duration = Duration::from_secs(30);

/// How one part of a batch ended.
pub enum Settled<T> {
    Done(T),
    /// The store will not take this record, even alone.
    Refused(Id, String),
}

/// Gives `ids` to `attempt` a batch at a time, and how each part ended to `then`.
pub async fn run<T>(
    context: &Context<'_>,
    ids: Ids<'_>,
    attempt: impl AsyncFn(&[Id]) -> StoreResult<T>,
    then: impl AsyncFn(Settled<T>) -> Result<()>,
) -> Result<()> {
    for_each(context, ids, async |ids| settle(context, ids, &attempt, &then).await).await
}

/// Gives `ids` to `work` a batch at a time. After an error or a signal, the batches under way are finished,
/// so that none is left holding locks.
pub async fn for_each(
    context: &Context<'_>,
    ids: Ids<'_>,
    work: impl AsyncFn(Vec<Id>) -> Result<()>,
) -> Result<()> {
    let pace = &context.pace;
    let one = async |ids: Vec<StoreResult<Id>>| {
        pace.wait_for(ids.len()).await;
        pace.may_go_on()?;
        work(ids.into_iter().collect::<StoreResult<_>>()?).await
    };
    let batches =
        ids.chunks(pace.batch_records()).take_while(|_| std::future::ready(!context.has_failed.get()));
    let keep_first = async |first: Option<Error>, result: Result<()>| {
        context.has_failed.set(first.is_some() || result.is_err());
        first.or(result.err())
    };
    batches.map(one).buffer_unordered(pace.batches_at_once()).fold(None, keep_first).await.map_or(Ok(()), Err)
}

/// Settles one batch by `attempt`, halving it for as long as that may help.
pub async fn settle<T>(
    context: &Context<'_>,
    ids: Vec<Id>,
    attempt: impl AsyncFn(&[Id]) -> StoreResult<T>,
    mut then: impl AsyncFnMut(Settled<T>) -> Result<()>,
) -> Result<()> {
    let mut parts = vec![ids];
    while let Some(mut ids) = parts.pop().filter(|ids| !ids.is_empty()) {
        match despite_conflicts(context, &ids, &attempt).await {
            Ok(done) => then(Settled::Done(done)).await?,
            Err(StoreError::TooLarge | StoreError::Refused(_)) if ids.len() > 1 => {
                let second = ids.split_off(ids.len() / 2);
                parts.extend([second, ids]);
            }
            Err(cause @ (StoreError::TooLarge | StoreError::Refused(_))) => {
                then(Settled::Refused(ids.remove(0), cause.to_string())).await?
            }
            Err(cause) => return Err(cause.into()),
        }
    }
    Ok(())
}

async fn despite_conflicts<T>(
    context: &Context<'_>,
    ids: &[Id],
    attempt: &impl AsyncFn(&[Id]) -> StoreResult<T>,
) -> StoreResult<T> {
    let mut retry = Retry::start();
    loop {
        let result = if retry.failures == 0 {
            let _shared = context.turns.read().await;
            attempt(ids).await
        } else {
            let _alone = context.turns.write().await;
            attempt(ids).await
        };
        let Err(conflict @ StoreError::Conflict(_)) = result else { return result };
        tracing::info!(records = ids.len(), cause = %conflict, "batch conflicts");
        // A stop must not strand a batch over a passing conflict, nor wait out a lasting one.
        if retry.failures >= CONFLICTS_BEFORE_HALVING {
            context.pace.may_go_on()?;
        }
        if ids.len() > 1 && (retry.failures >= CONFLICTS_BEFORE_HALVING || retry.started.elapsed() > SLOW) {
            return Err(StoreError::TooLarge);
        }
        retry.pause(conflict).await?;
    }
}
