//! Running a piece of work as a transaction.

use std::ops::Deref;

use super::retry::Retry;
use super::{Store, StoreResult, Transaction};

/// What a transaction returned, once it has committed. Only [`attempt`] makes one.
pub struct Committed<T>(T);

impl<T> Committed<T> {
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T, U> Committed<(T, U)> {
    pub fn split(self) -> (Committed<T>, U) {
        (Committed(self.0.0), self.0.1)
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
            Err(cause) if cause.is_a_conflict() => retry.pause(cause).await?,
            result => return result,
        }
    }
}
