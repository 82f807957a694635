//! The threads that policies are loaded and run on.

use std::sync::LazyLock;

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

use crate::base::{Error, Result};

/// Cedar recurses once for each level of a rule, and gives up when the stack runs low. This much fits
/// the deepest rule allowed in any build.
const STACK_BYTES: usize = 256 << 20;
/// Deciding is a small part of a run, and each thread reserves address space for guests.
const MAX_THREADS: usize = 8;

pub fn pool() -> Result<&'static ThreadPool> {
    static POOL: LazyLock<Result<ThreadPool, ThreadPoolBuildError>> = LazyLock::new(|| {
        let count = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        ThreadPoolBuilder::new().num_threads(count).stack_size(STACK_BYTES).build()
    });
    POOL.as_ref().map_err(Error::unfinished)
}
