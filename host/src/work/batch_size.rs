//! How many records a batch has, by what the batches before it took.

use std::cell::Cell;
use std::time::Duration;

use super::pace::BATCH_RECORDS;

/// A batch holds locks for a part of this, and a stop waits for all of it.
const TIME: Duration = Duration::from_secs(2);
/// For all the reads of all its steps. Parsed, and with several batches under way, they take some 200 MiB.
const BYTES: usize = 16 << 20;
/// Each record takes some kilobytes of decisions and entries, however small it is.
const MOST_RECORDS: usize = 3000;
/// Below this, a batch's time is that of its round trips, which no smaller one saves.
const FEWEST_FOR_TIME: usize = 50;

pub struct BatchSize(Cell<usize>);

impl BatchSize {
    pub fn new() -> Self {
        Self(Cell::new(BATCH_RECORDS))
    }

    pub fn records(&self) -> usize {
        self.0.get()
    }

    pub fn note(&self, records: usize, time: Duration, bytes: usize) {
        let by_time = (records as f64 * TIME.div_duration_f64(time)) as usize;
        let by_bytes = records.saturating_mul(BYTES) / bytes.max(1);
        let next = by_time.max(FEWEST_FOR_TIME).min(by_bytes).min(2 * records).clamp(1, MOST_RECORDS);
        self.0.set(next);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_follows_the_time_and_the_bytes_that_a_batch_took() {
        for (records, millis, mib, next) in [
            (500, 0, 0, 1000),
            (2000, 100, 1, 3000),
            (1000, 3000, 1, 666),
            (500, 4000, 1, 250),
            (500, 600_000, 1, 50),
            (500, 100, 32, 250),
            (2, 100, 100, 1),
        ] {
            let size = BatchSize::new();
            size.note(records, Duration::from_millis(millis), mib << 20);
            assert_eq!(size.records(), next, "{records} records, {millis} ms, {mib} MiB");
        }
    }
}
