//! How the job is doing, for operators and their monitoring.

pub mod metrics;
pub mod status;
