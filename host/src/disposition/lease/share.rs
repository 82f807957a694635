//! A share is a batch that one worker has taken. All workers scan the same index, and each passes over
//! what the others hold.

use std::collections::HashSet;
use std::time::Duration;

use bson::oid::ObjectId;
use bson::{Bson, Document, doc};
use futures_util::{Stream, stream};

use super::roster::{LEASES, Roster, Taken};
use super::{Lease, end_the_dead};
use crate::disposition::batch::{self, Batch};
use crate::disposition::pass::Pass;
use crate::error::Result;
use crate::record::{Id, Layout, Moment};
use crate::store::{self, Change, Committed, Query, StoreResult, Test, Transaction, Write};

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

/// Empty outside a run.
pub struct Share(Option<ObjectId>);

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

/// Like [`batch::for_each`], without the rows that other workers have taken.
pub async fn for_each(
    pass: &Pass<'_>,
    (task, layout): (Task, &Layout),
    rows: impl Stream<Item = StoreResult<Document>>,
    work: impl AsyncFn(Batch, &Share) -> Result<()>,
) -> Result<()> {
    let one_batch = async |batch: Batch| {
        let Some(lease) = &pass.lease else { return work(batch, &Share(None)).await };
        let started = tokio::time::Instant::now();
        let ids = batch.into_ids();
        let taken = take(pass, lease, task, layout, &ids).await?;
        pass.pace.refund(ids.len() - taken.as_ref().map_or(0, |(_, free)| free.len()));
        let Some((id, ids)) = taken else { return Ok(()) };
        let records = ids.len();
        // After an error it stays, so that another worker takes it over.
        work(Batch::of(ids), &Share(Some(id))).await?;
        drop_those(pass, lease, |roster| roster.shares.iter().filter(|it| it.id == id).collect()).await?;
        let millis = started.elapsed().as_millis() as u64;
        tracing::info!(task = task.name(layout), records, millis, "batch done");
        Ok(())
    };
    batch::for_each(pass, rows, one_batch).await
}

/// Waits until each share that others hold is done, or has outlasted its lease. Returns the ids in
/// those whose workers are gone.
pub async fn left_by_others(pass: &Pass<'_>, task: Task, layout: &Layout) -> Result<Vec<Bson>> {
    let (store, task) = (&*pass.job.store, task.name(layout));
    let Some(lease) = &pass.lease else { return Ok(Vec::new()) };
    let first = Roster::read(store).await?;
    let until = |share: &Taken| first.workers.iter().find(|it| it.run == share.run).map(|it| it.until.into());
    let mut awaited: Vec<(ObjectId, Option<Moment>)> =
        first.shares.iter().filter(|share| share.task == task).map(|it| (it.id, until(it))).collect();
    let mut ids = Vec::new();
    while !awaited.is_empty() {
        pass.may_go_on()?;
        let now = store.now().await?;
        end_the_dead(store).await?;
        let roster = Roster::read(store).await?;
        if roster.abandoned().any(|share| share.task == task) {
            let shares =
                drop_those(pass, lease, |roster| roster.abandoned().filter(|it| it.task == task).collect());
            for share in shares.await? {
                tracing::warn!(worker = share.run, task, records = share.ids.len(), "share taken over");
                ids.extend(share.ids);
            }
        }
        // One that is still there after that time has a worker who lives, and will see it through.
        let is_open = |share: &Taken, until: Option<Moment>| {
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

/// As a scan would give them.
pub fn rows(ids: &[Bson]) -> impl Stream<Item = StoreResult<Document>> {
    stream::iter(ids.iter().map(|id| Ok(doc! { "_id": id })))
}

impl Share {
    /// One try at `work`, which commits only while the share is this worker's.
    pub async fn attempt<T>(
        &self,
        pass: &Pass<'_>,
        work: impl AsyncFnOnce(&dyn Transaction) -> StoreResult<T>,
    ) -> StoreResult<Committed<T>> {
        store::attempt(&*pass.job.store, async |tx| {
            let done = work(tx).await?;
            if self.0.is_some() && tx.find(LEASES, &Query::by_id(self.0).ids_only()).await?.is_empty() {
                return Err(pass.lease()?.lose());
            }
            // The write is the fence against a takeover.
            self.add(tx, "commits", 1).await?;
            pass.check_lease().map(|()| done)
        })
        .await
    }

    pub async fn count_marks(&self, tx: &dyn Transaction, records: u64) -> StoreResult<()> {
        self.add(tx, "marked", records as i32).await
    }

    /// The most that the other shares can still mark.
    pub fn claims_of_others(&self, roster: &Roster) -> u64 {
        let others = roster.shares.iter().filter(|share| Some(share.id) != self.0);
        others.map(|share| share.may_mark.saturating_sub(share.marked)).sum()
    }

    async fn add(&self, tx: &dyn Transaction, field: &str, amount: i32) -> StoreResult<()> {
        let change = Change { add: Some((field.to_owned(), amount)), ..Change::default() };
        tx.write(LEASES, Write::Update(vec![(self.0.iter().map(Into::into).collect(), change)])).await
    }
}

/// Those of `ids` that no other worker holds, as a new share.
async fn take(
    pass: &Pass<'_>,
    lease: &Lease,
    task: Task,
    layout: &Layout,
    ids: &[Bson],
) -> StoreResult<Option<(ObjectId, Vec<Bson>)>> {
    let _turn = lease.turn.lock().await;
    let own = Test::In(vec![lease.run.as_str().into()]);
    let others = Query::by("task", [task.name(layout)]).and("run", own.negated());
    store::atomically(&*pass.job.store, async |tx| {
        let shares = Taken::read(tx, &others).await?;
        let held: HashSet<Id> = shares.into_iter().flat_map(|share| share.ids).map(Id::new).collect();
        let free: Vec<Id> = ids.iter().map(Id::new).filter(|id| !held.contains(id)).collect();
        if free.is_empty() {
            return Ok(None);
        }
        let share = Taken {
            id: ObjectId::new(),
            run: lease.run.clone(),
            task: task.name(layout),
            may_mark: if task == Task::Mark { free.len() as u64 } else { 0 },
            marked: 0,
            ids: free
                .iter()
                .filter(|id| id.bytes().len() <= MAX_ID_BYTES)
                .map(|id| id.value().clone())
                .collect(),
        };
        Roster::read(tx).await?.add_share(tx, &share).await?;
        lease.check().map(|()| Some((share.id, free.into_iter().map(Into::into).collect())))
    })
    .await
}

/// Returns them, with the ids of those that were another worker's.
async fn drop_those(
    pass: &Pass<'_>,
    lease: &Lease,
    chosen: impl Fn(&Roster) -> Vec<&Taken>,
) -> StoreResult<Vec<Taken>> {
    let _turn = lease.turn.lock().await;
    store::atomically(&*pass.job.store, async |tx| {
        let roster = Roster::read(tx).await?;
        let shares = chosen(&roster);
        let others = shares.iter().filter(|share| share.run != lease.run).map(|share| share.id);
        let whole = Taken::read(tx, &Query::by_id(others)).await?;
        roster.drop_shares(tx, &shares).await?;
        lease.check().map(|()| whole)
    })
    .await
}
