use std::cell::Cell;

use clap::{ArgGroup, Args};
use serde_json::json;

use super::session::Session;
use super::{Exit, describe};
use crate::disposition::lookup;
use crate::disposition::pass::Pass;
use crate::error::Result;
use crate::governance::{self, restore};
use crate::log::{Event, Tally};
use crate::store::Access;

/// Undo the mark of a record, or of a whole run, during grace
///
/// A restored record is not marked again until someone has approved it. It exits 1 if a record is not
/// marked, or is past its claim.
#[derive(Args)]
#[command(group = ArgGroup::new("target").required(true), after_help = "\
Examples:
  dispono restore INV-0042 --reason 'Finance still needs it'
  dispono restore --run 65f1c0de9a1b2c3d4e5f6071 --reason 'It ran under the wrong schedule'")]
pub struct Restore {
    /// Ids, bare or as Extended JSON, or registration numbers
    #[arg(group = "target", value_name = "ID", allow_negative_numbers = true)]
    ids: Vec<String>,
    /// Every record that this run marked
    #[arg(long, group = "target")]
    run: Option<String>,
    /// For the log, and for whoever reviews it
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

impl Restore {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        let (output, reason) = (&session.output, self.reason.as_deref().map(governance::reason).transpose()?);
        let job = session.open_job(Access::Write).await?;
        let found = lookup::records(&*job.store, &job.layouts, &self.ids).await?;
        let found = found.into_iter().collect::<Result<Vec<_>>>()?;
        let [restored, too_late] = [0, 0].map(Cell::new);
        let watcher = |event: &Event, _: &Tally| {
            restored.update(|count| count + u64::from(matches!(event, Event::Restored { .. })));
            output.progress(|| format!("{} restored", restored.get()));
            too_late.update(|count| count + u64::from(matches!(event, Event::TooLate { .. })));
            match event {
                Event::Decision(_) if !output.json && self.run.is_some() => {}
                Event::Restored { .. } if !output.json => {}
                _ => output.entry(&json!(event)),
            }
        };
        let pass = Pass::start(&job, &watcher).await?;
        match &self.run {
            Some(run) => restore::run(&pass, run.trim(), reason.as_ref()).await?,
            None => restore::records(&pass, &found, reason.as_ref()).await?,
        }
        output.end_progress();
        let (restored, too_late, findings) = (restored.get(), too_late.get(), pass.tally.borrow().findings);
        let counts = [
            (restored, "restored, and kept until they are approved: see `dispono review list`"),
            (too_late, "past their claim: it is too late"),
            (findings, "not restored (above)"),
        ];
        describe::counted(&counts, "None of its marks is left.").iter().for_each(|line| output.say(line));
        output
            .data("restore", json!({ "restored": restored, "too_late": too_late, "not_restored": findings }));
        Ok(Exit::done(too_late + findings > 0))
    }
}
