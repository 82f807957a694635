//! Locking.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// One request's panic must not stop all later ones.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
