use std::cell::Cell;

use clap::Args;
use serde_json::json;

use super::session::Session;
use super::{Exit, describe};
use crate::error::Result;
use crate::log::{Event, Tally};
use crate::store::Access;

/// A scheduler's mail stays readable. `--json` and `plan` have them all.
const MOST_PROBLEMS_SHOWN: usize = 50;

/// Mark what is due, and destroy what has had its grace. This is the scheduled job
///
/// It prints what needs a person, then a summary. Every decision goes into the log.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono run
  dispono --config /etc/dispono.toml run --json
  dispono run --max-disposals 250000     After the brake has latched, and you have read the plan")]
pub struct Run {
    /// Release the brake, and let this run mark up to N records. For a person, never for a scheduler
    #[arg(long, value_name = "N")]
    max_disposals: Option<u64>,
}

impl Run {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        let output = &session.output;
        let job = session.open_job(Access::Write).await?;
        let about_records = Cell::new(0);
        let watcher = |event: &Event, tally: &Tally| {
            output.progress(|| match event {
                Event::Stamping(effect) => format!("{} records dated", effect.records()),
                _ => describe::progress(tally),
            });
            if event.needs_a_person() {
                about_records.update(|count| count + usize::from(event.subject().is_some()));
                if output.json || event.subject().is_none() || about_records.get() <= MOST_PROBLEMS_SHOWN {
                    output.entry(&json!(event));
                }
            }
        };
        let (run, tally) = job.run(self.max_disposals, &watcher).await?;
        output.end_progress();
        if let more @ 1.. = about_records.get().saturating_sub(MOST_PROBLEMS_SHOWN) {
            output.say(format!("... and {more} more. `dispono plan` and `dispono log show` list them."));
        }
        output.say(format!("Run {run} under {}:", job.bundle.hash));
        describe::tally(&tally, false).into_iter().for_each(|line| output.say(line));
        let mut summary = json!(tally);
        (summary["run"], summary["policy_hash"]) = (json!(run), json!(job.bundle.hash));
        output.data("run_finished", summary);
        Ok(Exit::done(tally.needs_a_person()))
    }
}
