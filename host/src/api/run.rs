//! The scheduled job, and the metrics that it leaves behind.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;

pub use crate::config::duration::parse as parse_time_budget;

use super::exit::Exit;
use super::session::Session;
use super::{files, plugins};
use crate::base::{Error, Result};
use crate::config::Config;
use crate::disposition;
use crate::doctor::metrics::Metrics;
use crate::doctor::status::Status;
use crate::log::{Event, Tally};
use crate::store::Access;
use crate::work::Watcher;

/// A store that has just failed the run must not hold up its end.
const TIME_FOR_THE_STATUS: Duration = Duration::from_secs(10);

pub struct Request {
    /// Release the brake, and mark up to this many records.
    pub max_disposals: Option<u64>,
    /// Overrides the config's.
    pub time_budget: Option<Duration>,
}

/// The metrics are written however the run ends, so either can fail without the other.
pub struct Attempt {
    pub run: Result<Finished>,
    pub metrics: Result<()>,
}

#[derive(Serialize)]
pub struct Finished {
    #[serde(flatten)]
    pub tally: Tally,
    pub run: String,
    pub policy_hash: Arc<str>,
}

pub async fn run(session: &Session, request: Request, watcher: Watcher<'_>) -> Result<Attempt> {
    let (config, started) = (session.config()?, Instant::now());
    // A run that fails returns no tally, and the metrics still need one.
    let so_far = RefCell::new(Tally::default());
    let watcher = |event: &Event, tally: &Tally| {
        so_far.borrow_mut().clone_from(tally);
        watcher(event, tally);
    };
    let run: Result<Finished> = async {
        let mut job = session.open_job(Access::Write).await?;
        job.read_only.settings.time_budget = request.time_budget.or(job.settings.time_budget);
        job.plugins = plugins::for_a_run(&config.plugins)?;
        let (run, tally) = disposition::run(&job, request.max_disposals, &watcher).await?;
        Ok(Finished { tally, run, policy_hash: job.bundle.hash.clone() })
    }
    .await;
    let Some(path) = &config.metrics_file else { return Ok(Attempt { run, metrics: Ok(()) }) };
    let exit = run.as_ref().map_or_else(Exit::after, |finished| Exit::done(finished.tally.needs_a_person()));
    let mut metrics = Metrics::about(config.store.name());
    metrics.add_run(exit as u8, started.elapsed(), &so_far.borrow());
    let written = write_with_status(session, metrics, &config, path).await;
    Ok(Attempt { run, metrics: written.map_err(|cause| cause.hint("check `metrics_file` under `[run]`")) })
}

async fn write_with_status(
    session: &Session,
    mut metrics: Metrics,
    config: &Config,
    path: &Path,
) -> Result<()> {
    let status = async { Status::read(&*session.store(config, Access::Read).await?, &config.layouts).await };
    match tokio::time::timeout(TIME_FOR_THE_STATUS, status).await.map_err(Error::unfinished).flatten() {
        Ok(status) => metrics.add_status(&status),
        Err(_) => metrics.add_status_from(&std::fs::read_to_string(path).unwrap_or_default()),
    }
    files::replace(path, metrics.text.as_bytes())
}
