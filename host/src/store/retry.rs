//! Pauses between the tries of a transaction that meets conflicts.

use std::time::Duration;

use tokio::time::Instant;

use super::error::{StoreError, StoreResult};

/// A killed client's transaction keeps its locks for a minute, and up to half a minute more until
/// the server notices. The next run outwaits it.
const PATIENCE: Duration = Duration::from_secs(120);

const LONGEST_PAUSE: Duration = Duration::from_millis(500);

pub struct Retry {
    pub started: Instant,
    pub failures: u32,
}

impl Retry {
    pub fn start() -> Self {
        Self { started: Instant::now(), failures: 0 }
    }

    /// Waits before the next try, or gives `cause` back if it has gone on for too long.
    pub async fn pause(&mut self, cause: StoreError) -> StoreResult<()> {
        if self.started.elapsed() > PATIENCE {
            return Err(cause);
        }
        let longest = LONGEST_PAUSE.min(Duration::from_millis(4 << self.failures.min(10)));
        self.failures += 1;
        // At random, so that two rivals fall out of step.
        tokio::time::sleep(longest.mul_f64(fastrand::f64())).await;
        Ok(())
    }
}
