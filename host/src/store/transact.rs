//! Running a piece of work as a transaction.

use std::ops::Deref;
use std::time::Duration;

use tokio::time::Instant;

use super::{Store, StoreError, StoreResult, Transaction};

/// A killed client's transaction keeps its locks for a minute, and up to half a minute more until
/// the server notices. The next run outwaits it.
const PATIENCE: Duration = Duration::from_secs(120);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// What a transaction returned, once it has committed. Only [`attempt`] makes one.
pub struct Committed<T>(T);

impl<T> Committed<T> {
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> Deref for Committed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// One try.
pub async fn attempt<T>(
    store: &dyn Store,
    work: impl AsyncFnOnce(&dyn Transaction) -> StoreResult<T>,
) -> StoreResult<Committed<T>> {
    let transaction = store.begin().await?;
    match work(&*transaction).await {
        Ok(value) => transaction.commit().await.map(|()| Committed(value)),
        Err(cause) => {
            transaction.abort().await;
            Err(cause)
        }
    }
}

pub async fn atomically<T>(
    store: &dyn Store,
    work: impl AsyncFn(&dyn Transaction) -> StoreResult<T>,
) -> StoreResult<T> {
    persistently(store, work).await.map(Committed::into_inner)
}

/// Tries until there is no conflict.
pub async fn persistently<T>(
    store: &dyn Store,
    work: impl AsyncFn(&dyn Transaction) -> StoreResult<T>,
) -> StoreResult<Committed<T>> {
    let mut retry = Retry::start();
    loop {
        match attempt(store, &work).await {
            Err(cause @ StoreError::Conflict(_)) => retry.pause(cause).await?,
            result => return result,
        }
    }
}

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
