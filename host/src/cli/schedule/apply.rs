use std::cell::Cell;

use clap::Args;
use serde_json::json;

use crate::cli::session::Session;
use crate::cli::{Exit, describe};
use crate::disposition::Mode;
use crate::error::Result;
use crate::log::{Event, Tally};
use crate::store::Access;

/// After a schedule has changed: show the effect on due dates, then stamp the records again
///
/// It marks and destroys nothing. The next run finds what is due.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono schedule apply --dry-run
  dispono schedule apply")]
pub struct Apply {
    /// Only show the effect. Writes nothing
    #[arg(long)]
    pub dry_run: bool,
}

impl Apply {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        let output = &session.output;
        let job = session.open_job(if self.dry_run { Access::Read } else { Access::Write }).await?;
        let any_finding = Cell::new(false);
        let watcher = |event: &Event, _: &Tally| match event {
            Event::Stamping(effect) => output.progress(|| format!("{} records", effect.records())),
            Event::Finding(_) => {
                any_finding.set(true);
                output.entry(&json!(event));
            }
            _ => {}
        };
        let effect = job.apply_schedules(Mode::Preview, &watcher).await?;
        output.end_progress();
        output.say(format!("Under {}:", job.bundle.hash));
        let earlier = format!("due EARLIER than before, {} of them at once", effect.earlier_and_due);
        let counts = [
            (effect.earlier, earlier.as_str()),
            (effect.later, "due later"),
            (effect.unchanged, "unchanged"),
            (effect.new, "not stamped before"),
            (
                effect.unreadable,
                "with no date that can be computed: once this is applied, `dispono plan` lists them",
            ),
        ];
        describe::counted(&counts, "There are no records to stamp.").iter().for_each(|line| output.say(line));
        for layout in job.layouts.iter().filter(|layout| layout.lifecycle.is_none()) {
            output.say(format!(
                "Not counted: `{}` is flat, so each run follows the schedules as they are. See `dispono plan`.",
                layout.documents
            ));
        }
        output.data("schedule_preview", &effect);
        output.finish()?;
        if !self.dry_run {
            let applied = job.apply_schedules(Mode::Write, &watcher).await?;
            output.end_progress();
            output.say(format!("Applied and logged. Stamps written: {}", applied.stamped));
            output.data("schedule_applied", applied);
        }
        Ok(Exit::done(effect.unreadable > 0 || any_finding.get()))
    }
}
