//! Leases let several workers share one job. No promise rests on them: without them, workers would only get
//! in each other's way.

use std::convert::Infallible;
use std::time::Duration;

use tokio::time::Instant;

use super::editor::Editor;
use crate::base::Id;
use crate::ledger::leases::{self, Roster, Worker};
use crate::store::{self, Store, StoreError, StoreResult};

/// Also how soon a dead worker is noticed.
const LONGEST_BEAT: Duration = Duration::from_secs(2);
/// So that a lease outlasts two renewals that fail.
const BEATS_TO_A_LEASE: u32 = 4;

/// How many records may be marked, by all the workers whose runs overlap.
pub struct Allowance {
    pub limit: u64,
    /// The count of all marks from which the limit runs.
    pub since: u64,
}

impl Allowance {
    /// A worker counts from the start of those that it joins, and shares what a person has allowed them.
    fn among(roster: &Roster, given: Option<u64>, configured: u64) -> Self {
        let allowed = roster.workers.iter().filter_map(|worker| worker.allowed).max();
        let is_allowed = given.is_some() || allowed.is_some();
        let joined = roster.workers.iter().filter(|worker| worker.allowed.is_some() == is_allowed);
        Self {
            limit: given.unwrap_or(configured.max(allowed.unwrap_or(0))),
            since: joined.map(|worker| worker.marked_before).min().unwrap_or(roster.marked()),
        }
    }
}

/// `max_disposals` is a person's word.
pub async fn take(editor: &Editor<'_>, max_disposals: Option<u64>) -> StoreResult<Allowance> {
    let (store, settings) = (&*editor.job.store, &editor.job.settings);
    end_the_dead(editor).await?;
    let (ends, allowance) = store::atomically(store, async |tx| {
        let (ends, until) = (Instant::now() + settings.lease, store.now().await?.plus(settings.lease));
        let roster = Roster::read(tx).await?;
        let worker = Worker {
            run: editor.author.run.clone(),
            host: rustix::system::uname().nodename().to_string_lossy().into_owned(),
            process: std::process::id(),
            started: editor.store_time().into(),
            until: until.into(),
            marked_before: roster.marked(),
            allowed: max_disposals.map(|limit| limit.min(i64::MAX as u64)),
            sessions: sessions(store).await?,
        };
        worker.insert(tx).await?;
        // This run's scans find whatever those were about.
        roster.drop_shares(tx, &Vec::from_iter(roster.abandoned())).await?;
        Ok((ends, Allowance::among(&roster, max_disposals, settings.max_disposals)))
    })
    .await?;
    editor.pace.lease_ends.set(store.is_shared().then_some(ends));
    Ok(allowance)
}

/// Renews the lease, and ends those of the dead, for as long as it is awaited.
pub async fn keep(editor: &Editor<'_>) -> Infallible {
    let store = &*editor.job.store;
    while store.is_shared() && editor.pace.check_lease().is_ok() {
        tokio::time::sleep(LONGEST_BEAT.min(editor.job.settings.lease / BEATS_TO_A_LEASE)).await;
        if let Err(cause) = renew(editor).await.and(end_the_dead(editor).await) {
            tracing::warn!(%cause, "the leases could not be kept up");
        }
    }
    std::future::pending().await
}

async fn renew(editor: &Editor<'_>) -> StoreResult<()> {
    let (store, run, length) = (&*editor.job.store, &editor.author.run, editor.job.settings.lease);
    let (asked, now) = (Instant::now(), store.now().await?);
    let renewed = store::attempt(store, async |tx| {
        let (is_alive, sessions) = (leases::lasts_beyond(tx, run, now).await?, sessions(store).await?);
        editor.pace.check_lease()?;
        if is_alive {
            leases::renew(tx, run, now.plus(length), &sessions).await?;
        }
        Ok(is_alive)
    });
    editor.pace.lease_ends.set(Some(if *renewed.await? { asked + length } else { asked }));
    Ok(())
}

/// Aborts their transactions, whose locks would hold up everyone for a minute, and abandons their shares.
pub async fn end_the_dead(editor: &Editor<'_>) -> StoreResult<()> {
    let store = &*editor.job.store;
    let now = store.now().await?;
    for worker in Roster::read(store).await?.workers {
        editor.pace.has_rivals.update(|has| has || worker.run != editor.author.run);
        if store.is_shared() && worker.is_alive(now) {
            continue;
        }
        if let Some(admin) = store.admin() {
            admin.end_sessions(&worker.sessions).await;
        }
        match store::attempt(store, async |tx| worker.remove(tx).await).await {
            Ok(_) => tracing::warn!(worker = worker.run, host = worker.host, "a worker's lease has ended"),
            // Another worker is doing the same.
            Err(StoreError::Conflict(_)) => {}
            Err(cause) => return Err(cause),
        }
    }
    Ok(())
}

async fn sessions(store: &dyn Store) -> StoreResult<Vec<Id>> {
    let Some(admin) = store.admin() else { return Ok(Vec::new()) };
    admin.sessions().await
}
