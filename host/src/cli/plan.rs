use std::sync::atomic::Ordering;

use clap::Args;
use serde_json::json;

use super::session::Session;
use super::{Exit, describe};
use crate::audit::fit::Depth;
use crate::error::{Error, Result};
use crate::log::{Event, Tally};
use crate::policy::Bundle;
use crate::record::Moment;
use crate::store::Access;

/// Show what a run would do. Writes nothing
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono plan
  dispono plan --as-of 2031-01-01
  dispono plan --json | jq 'select(.decision == \"error\")'")]
pub struct Plan {
    #[command(flatten)]
    time: AsOf,
}

#[derive(Args)]
pub struct AsOf {
    /// Decide as at this time: RFC 3339, or YYYY-MM-DD in the bundle's time zone
    #[arg(long, value_name = "TIME")]
    as_of: Option<String>,
}

impl AsOf {
    pub fn moment(&self, bundle: &Bundle) -> Result<Option<Moment>> {
        let parse = |text: &String| {
            Moment::parse(text, &bundle.vocabulary.zone).map_err(|cause| {
                Error::input(format!("`--as-of {text}` {cause}"))
                    .hint("write `2031-01-01` or `2031-01-01T09:00:00Z`")
            })
        };
        self.as_of.as_ref().map(parse).transpose()
    }
}

impl Plan {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        let output = &session.output;
        let (job, fit) = session.open_job_to_examine(Access::Read).await?;
        let watcher = |event: &Event, _: &Tally| {
            match event {
                Event::Stamping(effect) => output.progress(|| format!("{} records dated", effect.records())),
                _ => output.entry(&json!(event)),
            }
            session.stop.fetch_or(output.is_closed(), Ordering::Relaxed);
        };
        let as_of = self.time.moment(&job.bundle)?;
        let mut tally = match job.plan(as_of, &watcher).await {
            Err(_) if output.is_closed() => return Ok(Exit::Done),
            planned => planned?,
        };
        output.progress(|| "checking the mapping against the documents".into());
        for event in fit.examine(&job, Depth::Bounded).await? {
            tally.count(&event);
            output.entry(&json!(event));
        }
        output.end_progress();
        output.say(format!("A run under {} would find:", job.bundle.hash));
        describe::tally(&tally, true).into_iter().for_each(|line| output.say(line));
        describe::nonzero(&tally.forecast.rows()).into_iter().for_each(|line| output.say(line));
        let mut summary = json!(tally);
        summary["copies"] = json!(tally.forecast);
        output.data("plan", summary);
        Ok(Exit::done(tally.needs_a_person()))
    }
}
