use std::cell::Cell;
use std::time::Duration;

use clap::{Args, ValueEnum};
use serde_json::json;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use super::describe;
use super::output::{Output, printable};
use crate::api::run::{self, Finished, Request};
use crate::api::{Event, Exit, Observer, Session, Tally};
use crate::base::Result;

/// A scheduler's mail stays readable. `--json` and `plan` have them all.
const MOST_PROBLEMS_SHOWN: usize = 50;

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
    #[arg(long, value_name = "TIME", value_parser = run::parse_time_budget)]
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
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        self.log_format.into_iter().for_each(LogFormat::install);
        let about_records = Cell::new(0);
        let watcher = |event: &Event, tally: &Tally| {
            output.progress(&|| match event {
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
        let request = Request { max_disposals: self.max_disposals, time_budget: self.time_budget };
        let attempt = run::run(session, request, &watcher).await?;
        let exit = attempt.run.map(|finished| print_summary(output, &finished, about_records.get()));
        let Err(cause) = attempt.metrics else { return exit };
        output.warning(&cause);
        exit.map(|_| Exit::NeedsAPerson)
    }
}

fn print_summary(output: &Output, finished: &Finished, problems: usize) -> Exit {
    output.end_progress();
    if let more @ 1.. = problems.saturating_sub(MOST_PROBLEMS_SHOWN) {
        output.say(format!("... and {more} more. `dispono plan` and `dispono log show` list them."));
    }
    let Finished { run, tally, policy_hash } = finished;
    let Tally { marked, restored, disposed, unfinished, error, findings, .. } = *tally;
    tracing::info!(run, marked, restored, disposed, unfinished, error, findings, "run finished");
    output.say(format!("Run {run} under {policy_hash}:"));
    output.lines(describe::tally(tally, false));
    output.data("run_finished", finished);
    Exit::done(tally.needs_a_person())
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
