//! One thing that is wrong with a log.

use serde::Serialize;

/// Past this, a log is simply another one.
pub const MOST_FAULTS: usize = 20;

/// The serialised form is part of `--json`.
#[derive(Serialize)]
pub struct Fault {
    pub finding: &'static str,
    /// Counted from 0.
    pub position: Option<u64>,
    pub reason: String,
}

impl Fault {
    pub fn new(finding: &'static str, position: Option<u64>, reason: String) -> Self {
        Self { finding, position, reason }
    }
}
