//! Leases let several workers share one job. No promise rests on them: without them, workers would
//! only get in each other's way.

pub mod roster;
pub mod share;

use std::cell::Cell;
use std::convert::Infallible;
use std::time::Duration;

use bson::{Bson, doc};
use tokio::sync::Mutex;
use tokio::time::Instant;

use self::roster::{LEASES, Roster, Worker};
use super::brake::Allowance;
use super::pass::Pass;
use crate::store::{self, Change, FORMAT, Query, Store, StoreError, StoreResult, Test, Write};

/// Also how soon a dead worker is noticed.
const LONGEST_BEAT: Duration = Duration::from_secs(2);
/// So that a lease outlasts two renewals that fail.
const BEATS_TO_A_LEASE: u32 = 4;

pub struct Lease {
    run: String,
    length: Duration,
    /// By this machine's clock, and never later than by the store's. None where there can be no rival.
    ends: Cell<Option<Instant>>,
    pub allowance: Allowance,
    /// This worker's batches would only conflict over the row on which all take turns.
    turn: Mutex<()>,
}

impl Lease {
    /// `max_disposals` is a person's word.
    pub async fn take(pass: &Pass<'_>, max_disposals: Option<u64>) -> StoreResult<Self> {
        let (store, run, length) = (&*pass.job.store, &pass.author.run, pass.job.settings.lease);
        end_the_dead(store).await?;
        let (ends, allowance) = store::atomically(store, async |tx| {
            let (ends, until) = (Instant::now() + length, store.now().await?.plus(length));
            let roster = Roster::read(tx).await?;
            let allowance = Allowance::among(&roster, max_disposals, pass.job.settings.max_disposals);
            let worker = Worker {
                run: run.clone(),
                host: rustix::system::uname().nodename().to_string_lossy().into_owned(),
                process: std::process::id(),
                started: pass.stamp().into(),
                until: until.into(),
                marked_before: roster.marked(),
                allowed: max_disposals.map(|limit| limit.min(i64::MAX as u64)),
                sessions: store.sessions().await?,
            };
            tx.write(LEASES, Write::Insert(vec![worker.row()?])).await?;
            // This run's scans find whatever those were about.
            roster.drop_shares(tx, &Vec::from_iter(roster.abandoned())).await?;
            Ok((ends, allowance))
        })
        .await?;
        let ends = Cell::new(store.is_shared().then_some(ends));
        Ok(Self { run: run.clone(), length, ends, allowance, turn: Mutex::default() })
    }

    /// Renews the lease, and ends those of the dead, for as long as it is awaited.
    pub async fn keep(&self, store: &dyn Store) -> Infallible {
        while store.is_shared() && self.check().is_ok() {
            tokio::time::sleep(LONGEST_BEAT.min(self.length / BEATS_TO_A_LEASE)).await;
            if let Err(cause) = self.renew(store).await.and(end_the_dead(store).await) {
                tracing::warn!(%cause, "the leases could not be kept up");
            }
        }
        std::future::pending().await
    }

    pub fn check(&self) -> StoreResult<()> {
        if self.ends.get().is_some_and(|ends| ends <= Instant::now()) { Err(lost()) } else { Ok(()) }
    }

    /// For a worker that finds its share gone.
    fn lose(&self) -> StoreError {
        self.ends.set(Some(Instant::now()));
        lost()
    }

    pub async fn give_up(&self, store: &dyn Store) -> StoreResult<()> {
        store.write_alone(vec![(LEASES.into(), Write::DeleteIfThere(vec![self.run.as_str().into()]))]).await
    }

    async fn renew(&self, store: &dyn Store) -> StoreResult<()> {
        let (asked, now) = (Instant::now(), store.now().await?);
        let renewed = store::attempt(store, async |tx| {
            let own = Query::by_id([&self.run]).and("until", Test::After(now)).ids_only();
            let ids: Vec<Bson> = tx.find(LEASES, &own).await?.iter().map(|_| Bson::from(&self.run)).collect();
            let set = doc! { "format": FORMAT, "until": now.plus(self.length), "sessions": store.sessions().await? };
            self.check()?;
            tx.write(LEASES, Write::Update(vec![(ids.clone(), Change { set, ..Change::default() })])).await?;
            Ok(!ids.is_empty())
        });
        self.ends.set(Some(if *renewed.await? { asked + self.length } else { asked }));
        Ok(())
    }
}

/// Aborts their transactions, whose locks would hold up everyone for a minute, and abandons their shares.
async fn end_the_dead(store: &dyn Store) -> StoreResult<()> {
    let now = store.now().await?;
    for worker in Roster::read(store).await?.workers {
        if store.is_shared() && worker.is_alive(now) {
            continue;
        }
        store.end_sessions(&worker.sessions).await;
        let unrenewed = Query::by_id([&worker.run]).and_by("until", [worker.until]).ids_only();
        let ending = store::attempt(store, async |tx| {
            let ids = tx.find(LEASES, &unrenewed).await?.iter().map(|_| Bson::from(&worker.run)).collect();
            tx.write(LEASES, Write::Delete(ids)).await
        });
        match ending.await {
            Ok(_) => tracing::warn!(worker = worker.run, host = worker.host, "a worker's lease has ended"),
            // Another worker is doing the same.
            Err(StoreError::Conflict(_)) => {}
            Err(cause) => return Err(cause),
        }
    }
    Ok(())
}

fn lost() -> StoreError {
    StoreError::Unavailable("this worker's lease has ended: it was stalled, or cut off from the store".into())
}
