use std::cell::{Cell, RefCell};
use std::path::Path;
use std::time::{Duration, Instant};

use clap::{Args, ValueEnum};
use serde_json::json;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use super::output::printable;
use super::session::{Session, open_store};
use super::{Exit, describe, files};
use crate::config::{Config, duration};
use crate::error::{Error, Result};
use crate::log::{Event, Tally};
use crate::operation::metrics::Metrics;
use crate::operation::status::Status;
use crate::store::Access;

/// A scheduler's mail stays readable. `--json` and `plan` have them all.
const MOST_PROBLEMS_SHOWN: usize = 50;
/// A store that has just failed the run must not hold up its end.
const TIME_FOR_THE_STATUS: Duration = Duration::from_secs(10);

/// Mark what is due, and destroy what has had its grace. This is the scheduled job
///
/// It prints what needs a person, then a summary. Every decision goes into the log. Runs that overlap
/// share the work.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono run
  dispono --config /etc/dispono.toml run --log-format json --time-budget 4h
  dispono run --max-disposals 250000     After the brake has latched, and you have read the plan")]
pub struct Run {
    /// Release the brake, and let this run mark up to N records. For a person, never for a scheduler
    #[arg(long, value_name = "N")]
    max_disposals: Option<u64>,
    /// Stop between batches after this long, with exit code 3. Overrides `run.time_budget`
    #[arg(long, value_name = "TIME", value_parser = duration::parse)]
    time_budget: Option<Duration>,
    /// Also write a line to standard error for each batch, takeover and problem
    #[arg(long, value_name = "FORMAT")]
    log_format: Option<LogFormat>,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

impl Run {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        self.log_format.into_iter().for_each(LogFormat::install);
        let (config, started, tally) = (session.config()?, Instant::now(), RefCell::default());
        let result = self.run(session, &tally).await;
        let Some(path) = &config.metrics_file else { return result };
        let exit = result.as_ref().map_or_else(Exit::after, |exit| *exit);
        let mut metrics = Metrics::about(config.store.name());
        metrics.add_run(exit as u8, started.elapsed(), &tally.borrow());
        let Err(cause) = write_with_status(metrics, &config, path).await else { return result };
        session.output.problem("warning", &cause.hint("check `metrics_file` under `[run]`"));
        result.map(|_| Exit::NeedsAPerson)
    }

    /// `so_far` has the tally even after an error.
    async fn run(&self, session: &Session, so_far: &RefCell<Tally>) -> Result<Exit> {
        let output = &session.output;
        let mut job = session.open_job(Access::Write).await?;
        job.settings.time_budget = self.time_budget.or(job.settings.time_budget);
        let about_records = Cell::new(0);
        let watcher = |event: &Event, tally: &Tally| {
            so_far.borrow_mut().clone_from(tally);
            output.progress(|| match event {
                Event::Stamping(effect) => format!("{} records dated", effect.records()),
                _ => describe::progress(tally),
            });
            if event.needs_a_person() || matches!(event, Event::RunStopped { .. } | Event::Warning { .. }) {
                let entry = json!(event);
                tracing::warn!(kind = entry["kind"].as_str(), "{}", printable(&describe::entry(&entry)));
                about_records.update(|count| count + usize::from(event.subject().is_some()));
                if output.json || event.subject().is_none() || about_records.get() <= MOST_PROBLEMS_SHOWN {
                    output.entry(&entry);
                }
            }
        };
        let (run, tally) = job.run(self.max_disposals, &watcher).await?;
        output.end_progress();
        if let more @ 1.. = about_records.get().saturating_sub(MOST_PROBLEMS_SHOWN) {
            output.say(format!("... and {more} more. `dispono plan` and `dispono log show` list them."));
        }
        let Tally { marked, restored, disposed, unfinished, error, findings, .. } = tally;
        tracing::info!(run, marked, restored, disposed, unfinished, error, findings, "run finished");
        output.say(format!("Run {run} under {}:", job.bundle.hash));
        describe::tally(&tally, false).into_iter().for_each(|line| output.say(line));
        let mut summary = json!(tally);
        (summary["run"], summary["policy_hash"]) = (json!(run), json!(job.bundle.hash));
        output.data("run_finished", summary);
        Ok(Exit::done(tally.needs_a_person()))
    }
}

async fn write_with_status(mut metrics: Metrics, config: &Config, path: &Path) -> Result<()> {
    let status = async { Status::read(&*open_store(config, Access::Read).await?, &config.layouts).await };
    match tokio::time::timeout(TIME_FOR_THE_STATUS, status).await.map_err(Error::unfinished).flatten() {
        Ok(status) => metrics.add_status(&status),
        Err(_) => metrics.add_status_from(&std::fs::read_to_string(path).unwrap_or_default()),
    }
    files::replace(path, metrics.text.as_bytes())
}

impl LogFormat {
    fn install(self) {
        let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
        let lines = match self {
            Self::Text => lines.boxed(),
            Self::Json => lines.json().flatten_event(true).boxed(),
        };
        // A library's own lines could quote a request, or a credential.
        let own = Targets::new().with_target(env!("CARGO_CRATE_NAME"), LevelFilter::INFO);
        tracing_subscriber::registry().with(lines).with(own).init();
    }
}
