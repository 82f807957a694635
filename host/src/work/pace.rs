//! How fast a run may go, and for how long.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use tokio::time::Instant;

use super::job::ReadOnlyJob;
use crate::base::is_off;
use crate::store::{StoreError, StoreResult};

/// Large enough that round trips and commits hardly count, and small enough to take a fraction of a second.
pub const BATCH_RECORDS: usize = 500;
/// One batch is decided or deleted while the store works on another.
const BATCHES_AT_ONCE: usize = 3;

pub struct Pace<'a> {
    /// Records a second.
    rate: Option<u32>,
    next_batch: Cell<Instant>,
    stop: &'a AtomicBool,
    budget_ends: Option<Instant>,
    /// By this machine's clock, and never later than by the store's. None where there can be no rival.
    pub(super) lease_ends: Cell<Option<Instant>>,
}

impl<'a> Pace<'a> {
    /// For a person's command, which only a signal cuts short.
    pub fn free(stop: &'a AtomicBool) -> Self {
        Self {
            rate: None,
            next_batch: Cell::new(Instant::now()),
            stop,
            budget_ends: None,
            lease_ends: Cell::new(None),
        }
    }

    /// The time budget runs from now.
    pub fn of_a_run(job: &'a ReadOnlyJob) -> Self {
        let budget_ends = job.settings.time_budget.and_then(|budget| Instant::now().checked_add(budget));
        Self { rate: job.settings.max_rate.map(Into::into), budget_ends, ..Self::free(&job.stop) }
    }

    /// No more than a second's worth, so that the load is even.
    pub fn batch_records(&self) -> usize {
        self.rate.map_or(BATCH_RECORDS, |rate| BATCH_RECORDS.min(rate as usize))
    }

    pub fn batches_at_once(&self) -> usize {
        if self.rate.is_some() { 1 } else { BATCHES_AT_ONCE }
    }

    /// For records that another worker has dealt with. Otherwise this one would trail it for ever.
    pub fn refund(&self, records: usize) {
        let Some(rate) = self.rate else { return };
        let earlier = self.next_batch.get().checked_sub(Duration::from_secs(records as u64) / rate);
        self.next_batch.set(earlier.unwrap_or_else(Instant::now));
    }

    pub async fn wait_for(&self, records: usize) {
        let Some(rate) = self.rate else { return };
        let turn = self.next_batch.get().max(Instant::now());
        self.next_batch.set(turn + Duration::from_secs(records as u64) / rate);
        tokio::time::sleep_until(turn).await;
    }

    /// Whether another batch may begin.
    pub fn may_go_on(&self) -> StoreResult<()> {
        if self.stop.load(std::sync::atomic::Ordering::Relaxed) {
            return Err(StoreError::Unavailable("stopped by a signal".into()));
        }
        if self.budget_ends.is_some_and(|ends| ends <= Instant::now()) {
            return Err(StoreError::Unavailable("stopped at the end of its time budget".into()));
        }
        self.check_lease()
    }

    pub fn check_lease(&self) -> StoreResult<()> {
        if self.lease_ends.get().is_some_and(|ends| ends <= Instant::now()) && !is_off("the lease") {
            return Err(self.lose_lease());
        }
        Ok(())
    }

    pub(super) fn lose_lease(&self) -> StoreError {
        self.lease_ends.set(Some(Instant::now()));
        StoreError::Unavailable(
            "this worker's lease has ended: it was stalled, or cut off from the store".into(),
        )
    }
}
