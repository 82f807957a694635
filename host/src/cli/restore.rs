use clap::{ArgGroup, Args};

use super::describe;
use super::output::Output;
use crate::api::{Event, Exit, Session, records};
use crate::base::Result;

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
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        let Self { ids, run, reason } = self;
        let is_a_whole_run = run.is_some();
        let on_event = |event: &Event| match event {
            Event::Decision(_) if !output.json && is_a_whole_run => {}
            Event::Restored { .. } if !output.json => {}
            _ => output.event(event),
        };
        let done = records::restore(session, records::Restore { ids, run, reason }, &on_event).await?;
        output.end_progress();
        let counts = [
            (done.restored, "restored, and kept until they are approved: see `dispono review list`"),
            (done.too_late, "past their claim: it is too late"),
            (done.not_restored, "not restored (above)"),
        ];
        output.lines(describe::counted(&counts, "None of its marks is left."));
        output.data("restore", &done);
        Ok(Exit::done(done.too_late + done.not_restored > 0))
    }
}
