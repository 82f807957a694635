//! How fast a run may go, and for how long.

use std::cell::Cell;
use std::time::Duration;

use tokio::time::Instant;

use super::batch::BATCH_RECORDS;
use crate::config::RunSettings;

/// One batch is decided or deleted while the store works on another.
const BATCHES_AT_ONCE: usize = 3;

pub struct Pace {
    /// Records a second.
    rate: Option<u32>,
    next_batch: Cell<Instant>,
    ends: Option<Instant>,
}

impl Pace {
    /// For a person's command, which nothing slows down or cuts short.
    pub fn free() -> Self {
        Self { rate: None, next_batch: Cell::new(Instant::now()), ends: None }
    }

    pub fn of(settings: &RunSettings) -> Self {
        let ends = settings.time_budget.and_then(|budget| Instant::now().checked_add(budget));
        Self { rate: settings.max_rate.map(Into::into), ends, ..Self::free() }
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

    pub fn is_out_of_time(&self) -> bool {
        self.ends.is_some_and(|ends| ends <= Instant::now())
    }
}
