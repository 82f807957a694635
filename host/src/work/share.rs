//! A share is a batch that one worker has taken. All workers scan the same index, and each passes over
//! what the others hold.

use std::collections::HashSet;
use std::time::Duration;

use super::run::Run;
use super::{batch, lease};
use crate::base::{Id, Moment, Result};
use crate::ledger::leases::{Roster, ShareId, ShareRow};
use crate::record::Layout;
use crate::store::{self, Committed, Ids, StoreResult, Transaction, ids_of};

const POLL: Duration = Duration::from_millis(100);
/// Larger ids are left out of a share's row. Two workers may then do the same work, which is safe.
const MAX_ID_BYTES: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    Stamp,
    Mark,
    /// From CLAIM to FINALIZE.
    Destroy,
}

pub struct Share<'a> {
    run: &'a Run<'a>,
    id: ShareId,
}

impl Task {
    fn name(self, layout: &Layout) -> String {
        let verb = match self {
            Self::Stamp => "stamp",
            Self::Mark => "mark",
            Self::Destroy => "destroy",
        };
        format!("{verb} {}", layout.documents)
    }
}

/// Like [`batch::for_each`], without the ids that other workers have taken.
pub async fn for_each(
    run: &Run<'_>,
    task: Task,
    layout: &Layout,
    ids: Ids<'_>,
    work: impl AsyncFn(Vec<Id>, &Share) -> Result<()>,
) -> Result<()> {
    let one_batch = async |ids: Vec<Id>| {
        let started = tokio::time::Instant::now();
        let taken = take(run, task, layout, &ids).await?;
        run.pace.refund(ids.len() - taken.as_ref().map_or(0, |(_, free)| free.len()));
        let Some((id, ids)) = taken else { return Ok(()) };
        let records = ids.len();
        // After an error it stays, so that another worker takes it over.
        work(ids, &Share { run, id }).await?;
        drop_those(run, |roster| roster.shares.iter().filter(|it| it.id == id).collect()).await?;
        let millis = started.elapsed().as_millis() as u64;
        tracing::info!(task = task.name(layout), records, millis, "batch done");
        Ok(())
    };
    batch::for_each(run, ids, one_batch).await
}

/// Like [`for_each`], and then takes over what dead workers have left of the same task.
pub async fn for_all(
    run: &Run<'_>,
    task: Task,
    layout: &Layout,
    ids: Ids<'_>,
    work: impl AsyncFn(Vec<Id>, &Share) -> Result<()>,
) -> Result<()> {
    for_each(run, task, layout, ids, &work).await?;
    for_each(run, task, layout, ids_of(left_by_others(run, task, layout).await?), &work).await
}

/// Waits until each share that others hold is done, or has outlasted its lease. Returns the ids in
/// those whose workers are gone.
pub async fn left_by_others(run: &Run<'_>, task: Task, layout: &Layout) -> Result<Vec<Id>> {
    let (store, task) = (&*run.job.store, task.name(layout));
    let first = Roster::read(store).await?;
    let until =
        |share: &ShareRow| first.workers.iter().find(|it| it.run == share.run).map(|it| it.until.into());
    let mut awaited: Vec<(ShareId, Option<Moment>)> =
        first.shares.iter().filter(|share| share.task == task).map(|it| (it.id, until(it))).collect();
    let mut ids = Vec::new();
    while !awaited.is_empty() {
        run.pace.may_go_on()?;
        let now = store.now().await?;
        lease::end_the_dead(store).await?;
        let roster = Roster::read(store).await?;
        if roster.abandoned().any(|share| share.task == task) {
            let shares = drop_those(run, |roster| roster.abandoned().filter(|it| it.task == task).collect());
            for share in shares.await? {
                tracing::warn!(worker = share.run, task, records = share.ids.len(), "share taken over");
                ids.extend(share.ids);
            }
        }
        // One that is still there after that time has a worker who lives, and will see it through.
        let is_open = |share: &ShareRow, until: Option<Moment>| {
            let worker = roster.workers.iter().find(|it| it.run == share.run);
            worker.is_some_and(|it| until > Some(now) || !it.is_alive(now))
        };
        awaited.retain(|(id, until)| roster.shares.iter().any(|it| it.id == *id && is_open(it, *until)));
        if !awaited.is_empty() {
            tokio::time::sleep(POLL).await;
        }
    }
    Ok(ids)
}

impl Share<'_> {
    /// One try at `work`, which commits only while the share is this worker's.
    pub async fn attempt<T>(
        &self,
        work: impl AsyncFnOnce(&dyn Transaction) -> StoreResult<T>,
    ) -> StoreResult<Committed<T>> {
        store::attempt(&*self.run.job.store, async |tx| {
            let done = work(tx).await?;
            if !ShareRow::count_commit(tx, self.id).await? {
                return Err(self.run.pace.lose_lease());
            }
            self.run.pace.check_lease().map(|()| done)
        })
        .await
    }

    pub async fn count_marks(&self, tx: &dyn Transaction, records: u64) -> StoreResult<()> {
        ShareRow::count_marks(tx, self.id, records).await
    }

    /// The most that the other shares can still mark.
    pub fn open_to_others(&self, roster: &Roster) -> u64 {
        let others = roster.shares.iter().filter(|share| share.id != self.id);
        others.map(|share| share.may_mark.saturating_sub(share.marked)).sum()
    }
}

/// Those of `ids` that no other worker holds, as a new share.
async fn take(
    run: &Run<'_>,
    task: Task,
    layout: &Layout,
    ids: &[Id],
) -> StoreResult<Option<(ShareId, Vec<Id>)>> {
    let _turn = run.turn.lock().await;
    store::atomically(&*run.job.store, async |tx| {
        let shares = ShareRow::by_others_than(tx, &run.author.run, &task.name(layout)).await?;
        let held: HashSet<Id> = shares.into_iter().flat_map(|share| share.ids).collect();
        let free: Vec<Id> = ids.iter().filter(|id| !held.contains(id)).cloned().collect();
        if free.is_empty() {
            return Ok(None);
        }
        let share = ShareRow {
            id: ShareId::new(),
            run: run.author.run.clone(),
            task: task.name(layout),
            may_mark: if task == Task::Mark { free.len() as u64 } else { 0 },
            marked: 0,
            ids: free.iter().filter(|id| id.bytes().len() <= MAX_ID_BYTES).cloned().collect(),
        };
        Roster::read(tx).await?.add_share(tx, &share).await?;
        run.pace.check_lease().map(|()| Some((share.id, free)))
    })
    .await
}

/// Returns those that were another worker's, with their ids.
async fn drop_those(run: &Run<'_>, chosen: impl Fn(&Roster) -> Vec<&ShareRow>) -> StoreResult<Vec<ShareRow>> {
    let _turn = run.turn.lock().await;
    store::atomically(&*run.job.store, async |tx| {
        let roster = Roster::read(tx).await?;
        let shares = chosen(&roster);
        let others = shares.iter().filter(|share| share.run != run.author.run).map(|share| share.id);
        let whole = ShareRow::by_id(tx, others).await?;
        roster.drop_shares(tx, &shares).await?;
        run.pace.check_lease().map(|()| whole)
    })
    .await
}
