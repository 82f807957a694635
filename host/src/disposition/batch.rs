//! Working through records in batches, so that one bad record never stops the others.

use std::time::Duration;

use bson::{Bson, Document};
use futures_util::{Stream, StreamExt};

use super::pass::Pass;
use crate::error::{Error, Result};
use crate::store::{Retry, StoreError, StoreResult};

/// Large enough that round trips and commits hardly count, and small enough to take a fraction of a second.
pub const BATCH_RECORDS: usize = 500;
/// A batch that conflicts this often is halved, to get past a record that someone keeps writing.
const CONFLICTS_BEFORE_HALVING: u32 = 6;
/// A transaction lives a minute. One that failed after this long probably ran out of time.
const SLOW: Duration = Duration::from_secs(30);

/// Ids still to be settled, in parts that each get a transaction.
pub struct Batch(Vec<Vec<Bson>>);

pub enum Settled<T> {
    Done(T),
    /// The store will not take this record, even alone.
    Failed(Bson, String),
}

impl Batch {
    pub fn of(ids: Vec<Bson>) -> Self {
        Self(if ids.is_empty() { Vec::new() } else { vec![ids] })
    }

    pub fn into_ids(self) -> Vec<Bson> {
        self.0.into_iter().flatten().collect()
    }

    /// Settles the next part by `attempt`, halving it for as long as that may help.
    pub async fn next<T>(
        &mut self,
        pass: &Pass<'_>,
        attempt: impl AsyncFn(&[Bson]) -> StoreResult<T>,
    ) -> Result<Option<Settled<T>>> {
        while let Some(mut ids) = self.0.pop() {
            match despite_conflicts(pass, &ids, &attempt).await {
                Ok(done) => return Ok(Some(Settled::Done(done))),
                Err(StoreError::TooLarge | StoreError::Refused(_)) if ids.len() > 1 => {
                    let second = ids.split_off(ids.len() / 2);
                    self.0.extend([second, ids]);
                }
                Err(cause @ (StoreError::TooLarge | StoreError::Refused(_))) => {
                    return Ok(ids.pop().map(|id| Settled::Failed(id, cause.to_string())));
                }
                Err(cause) => return Err(cause.into()),
            }
        }
        Ok(None)
    }
}

async fn despite_conflicts<T>(
    pass: &Pass<'_>,
    ids: &[Bson],
    attempt: &impl AsyncFn(&[Bson]) -> StoreResult<T>,
) -> StoreResult<T> {
    let mut retry = Retry::start();
    loop {
        let result = if retry.failures == 0 {
            let _shared = pass.turns.read().await;
            attempt(ids).await
        } else {
            let _alone = pass.turns.write().await;
            attempt(ids).await
        };
        let Err(conflict @ StoreError::Conflict(_)) = result else { return result };
        tracing::info!(records = ids.len(), cause = %conflict, "batch conflicts");
        // A stop must not strand a batch over a passing conflict, nor wait out a lasting one.
        if retry.failures >= CONFLICTS_BEFORE_HALVING {
            pass.may_go_on()?;
        }
        if ids.len() > 1 && (retry.failures >= CONFLICTS_BEFORE_HALVING || retry.started.elapsed() > SLOW) {
            return Err(StoreError::TooLarge);
        }
        retry.pause(conflict).await?;
    }
}

/// Gives the ids of `rows` to `work`, a batch at a time. After an error or a signal, the batches
/// under way are finished, so that none is left holding locks.
pub async fn for_each(
    pass: &Pass<'_>,
    rows: impl Stream<Item = StoreResult<Document>>,
    work: impl AsyncFn(Batch) -> Result<()>,
) -> Result<()> {
    let one = async |rows: Vec<StoreResult<Document>>| {
        pass.pace.wait_for(rows.len()).await;
        pass.may_go_on()?;
        let ids = rows.into_iter().map(|row| Ok(row?.remove("_id").unwrap_or(Bson::Null)));
        work(Batch::of(ids.collect::<StoreResult<_>>()?)).await
    };
    let batches =
        rows.chunks(pass.pace.batch_records()).take_while(|_| std::future::ready(!pass.failed.get()));
    let results = batches.map(one).buffer_unordered(pass.pace.batches_at_once());
    let keep_first = async |first: Option<Error>, result: Result<()>| {
        pass.failed.set(first.is_some() || result.is_err());
        first.or(result.err())
    };
    results.fold(None, keep_first).await.map_or(Ok(()), Err)
}
