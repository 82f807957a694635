//! The job's state, from Dispono's own rows. It reads no record.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::{Moment, Result};
use crate::ledger::erasures::{self, Lateness};
use crate::ledger::leases::Roster;
use crate::ledger::{Stage, brake, dispositions, identity, last_run};
use crate::record::Layout;
use crate::store::{self, Scan};

/// The serialised form is that of `status --json`.
#[derive(Serialize)]
pub struct Status {
    pub now: Moment,
    pub workers: Vec<Worker>,
    pub brake_latched: bool,
    /// In grace, or behind the brake.
    pub marked: u64,
    /// Being destroyed, or unfinished.
    pub claimed: u64,
    pub last_run: Option<LastRun>,
    pub last_good_run: Option<Moment>,
    /// By decision, as the last run saw it.
    pub oldest_overdue: BTreeMap<String, Moment>,
    /// Only where a collection has a `subject`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub erasures: Option<Erasures>,
}

#[derive(Serialize)]
pub struct Erasures {
    pub open: usize,
    /// By their ids, the open requests that are past their deadline, and those that will be when their grace ends.
    pub late: Vec<String>,
    pub late_after_grace: Vec<String>,
}

#[derive(Serialize)]
pub struct Worker {
    pub run: String,
    pub host: String,
    pub process: u32,
    pub started: Moment,
    pub lease_ends: Moment,
    pub alive: bool,
    /// One for each batch that it has under way.
    pub tasks: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct LastRun {
    pub run: String,
    pub started: Moment,
    pub ended: Moment,
    pub stopped: Option<String>,
    pub needs_a_person: bool,
}

impl Status {
    pub async fn read(store: &dyn Scan, layouts: &[Layout]) -> Result<Self> {
        let status = Self::without_counts(store, layouts).await?;
        Ok(Self {
            marked: count(store, layouts, Stage::Marked).await?,
            claimed: count(store, layouts, Stage::Claimed).await?,
            ..status
        })
    }

    /// With 0 for `marked` and `claimed`, which take longer the more there are.
    pub async fn without_counts(store: &dyn Scan, layouts: &[Layout]) -> Result<Self> {
        identity::require(store).await?;
        let (now, roster, last) =
            (store.now().await?, Roster::read(store).await?, last_run::read(store).await?);
        let workers = roster.workers.iter().map(|worker| Worker {
            run: worker.run.clone(),
            host: worker.host.clone(),
            process: worker.process,
            started: worker.started.into(),
            lease_ends: worker.until.into(),
            alive: store.is_shared() && worker.is_alive(now),
            tasks: roster.shares.iter().filter(|it| it.run == worker.run).map(|it| it.task.clone()).collect(),
        });
        let oldest = last.iter().flat_map(|last| &last.oldest_due);
        Ok(Self {
            now,
            erasures: Erasures::read(store, layouts, now).await?,
            workers: workers.collect(),
            brake_latched: brake::is_latched(store).await?,
            marked: 0,
            claimed: 0,
            last_good_run: last.as_ref().and_then(|last| last.last_good).map(Into::into),
            oldest_overdue: oldest.map(|(decision, due)| (decision.clone(), (*due).into())).collect(),
            last_run: last.map(|last| LastRun {
                run: last.run,
                started: last.started.into(),
                ended: last.ended.into(),
                stopped: last.stopped,
                needs_a_person: last.needs_a_person,
            }),
        })
    }

    pub fn needs_a_person(&self) -> bool {
        let is_late = self.erasures.iter().any(|it| !it.late.is_empty() || !it.late_after_grace.is_empty());
        is_late || self.brake_latched || self.last_run.as_ref().is_some_and(|last| last.needs_a_person)
    }
}

impl Erasures {
    async fn read(store: &dyn Scan, layouts: &[Layout], now: Moment) -> Result<Option<Self>> {
        if layouts.iter().all(|it| it.erasure.is_none()) {
            return Ok(None);
        }
        let open = erasures::list(store, false).await?;
        let those =
            |kind| open.iter().filter(|it| it.lateness(now) == Some(kind)).map(|it| it.id.clone()).collect();
        Ok(Some(Self {
            open: open.len(),
            late: those(Lateness::Late),
            late_after_grace: those(Lateness::LateAfterGrace),
        }))
    }
}

async fn count(store: &dyn Scan, layouts: &[Layout], stage: Stage) -> Result<u64> {
    let mut total = 0;
    for layout in layouts {
        total += store::count(dispositions::keys_at(store, layout, stage).await?).await?;
    }
    Ok(total)
}
