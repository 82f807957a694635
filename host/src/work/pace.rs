//! How fast a run may go, and for how long.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use tokio::time::Instant;

use super::job::ReadOnlyJob;
use crate::base::{Result, is_off};
use crate::store::{StoreError, StoreResult};

/// Large enough that round trips and commits hardly count. It is where the size of a run's batches starts.
pub const BATCH_RECORDS: usize = 500;
/// One batch is decided or deleted while the store works on another.
const BATCHES_AT_ONCE: usize = 3;

pub struct Pace<'a> {
    /// Records a second.
    rate: Option<u32>,
    next_batch: Cell<Instant>,
    stop: &'a AtomicBool,
    budget_ends: Cell<Option<Instant>>,
    /// Set once some of the work has failed, so that no more begins.
    has_failed: Cell<bool>,
    /// Whether another worker has been seen, whose locks can last for longer than an application's.
    pub(super) has_rivals: Cell<bool>,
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
            budget_ends: Cell::new(None),
            has_failed: Cell::new(false),
            has_rivals: Cell::new(false),
            lease_ends: Cell::new(None),
        }
    }

    /// The time budget runs from now.
    pub fn of_a_run(job: &'a ReadOnlyJob) -> Self {
        let budget_ends = job.settings.time_budget.and_then(|budget| Instant::now().checked_add(budget));
        Self {
            rate: job.settings.max_rate.map(Into::into),
            budget_ends: Cell::new(budget_ends),
            ..Self::free(&job.stop)
        }
    }

    /// No more than a second's worth, so that the load is even.
    pub fn at_most(&self, records: usize) -> usize {
        self.rate.map_or(records, |rate| records.min(rate as usize))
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
        // A batch that will not begin must not take the turn of what follows.
        if let Some(ends) = self.budget_ends.get().filter(|ends| *ends <= turn) {
            return tokio::time::sleep_until(ends).await;
        }
        self.next_batch.set(turn + Duration::from_secs(records as u64) / rate);
        tokio::time::sleep_until(turn).await;
    }

    /// Whether another batch may begin.
    pub fn may_go_on(&self) -> StoreResult<()> {
        let cause = self.why_it_is_stopped().or(self.has_failed.get().then_some("stopped by an error"));
        cause.map_or_else(|| self.check_lease(), |cause| Err(StoreError::Unavailable(cause.into())))
    }

    /// For work that has to outlast the time budget.
    pub fn may_finish(&self) -> StoreResult<()> {
        match self.stop.load(std::sync::atomic::Ordering::Relaxed) {
            true => self.may_go_on(),
            false => self.check_lease(),
        }
    }

    pub fn why_it_is_stopped(&self) -> Option<&'static str> {
        if self.stop.load(std::sync::atomic::Ordering::Relaxed) {
            return Some("stopped by a signal");
        }
        self.time_left()?.is_zero().then_some("stopped at the end of its time budget")
    }

    pub fn time_left(&self) -> Option<Duration> {
        self.budget_ends.get().map(|ends| ends.saturating_duration_since(Instant::now()))
    }

    pub(super) fn note_a_failure(&self) {
        self.has_failed.set(true);
    }

    /// Gives `work` half of what is left of the time budget. Returns `None` if that was too little.
    pub async fn in_half_the_time<T>(&self, work: impl Future<Output = Result<T>>) -> Result<Option<T>> {
        let ends = self.budget_ends.replace(self.time_left().map(|left| Instant::now() + left / 2));
        let (result, is_over) = (work.await, self.time_left().is_some_and(|left| left.is_zero()));
        self.budget_ends.set(ends);
        if is_over { Ok(result.ok()) } else { result.map(Some) }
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
