//! Who is at work, how the last run ended, and what is overdue.

pub use crate::doctor::status::{LastRun, Status, Worker};

use super::session::Session;
use crate::base::Result;
use crate::doctor::metrics::Metrics;
use crate::store::Access;

pub async fn read(session: &Session) -> Result<Status> {
    let (config, store) = session.open(Access::Read).await?;
    Status::read(&*store, &config.layouts).await
}

/// The status in Prometheus's text format.
pub async fn metrics(session: &Session) -> Result<String> {
    let (config, store) = session.open(Access::Read).await?;
    let mut metrics = Metrics::about(config.store.name());
    metrics.add_status(&Status::read(&*store, &config.layouts).await?);
    Ok(metrics.text)
}
