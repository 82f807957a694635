use clap::Args;

use crate::api::schedules::{self, Preview};
use crate::api::{Exit, Session};
use crate::base::Result;
use crate::cli::describe;
use crate::cli::output::Output;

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
    dry_run: bool,
}

impl Apply {
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        let on_preview = |preview: Preview| print_preview(output, preview);
        let applied =
            schedules::apply(session, self.dry_run, &on_preview, &|event| output.event(event)).await?;
        if let Some(effect) = applied.effect {
            output.end_progress();
            output.say(format!("Applied and logged. Stamps written: {}", effect.stamped));
            output.data("schedule_applied", effect);
        }
        Ok(Exit::done(applied.needs_a_person))
    }
}

fn print_preview(output: &Output, Preview { policy_hash, effect, flat_collections }: Preview) -> Result<()> {
    output.end_progress();
    output.say(format!("Under {policy_hash}:"));
    let earlier = format!("due EARLIER than before, {} of them at once", effect.earlier_and_due);
    let unreadable = "with no date that can be computed: once this is applied, `dispono plan` lists them";
    let counts = [
        (effect.earlier, earlier.as_str()),
        (effect.later, "due later"),
        (effect.unchanged, "unchanged"),
        (effect.new, "not stamped before"),
        (effect.unreadable, unreadable),
    ];
    output.lines(describe::counted(&counts, "There are no records to stamp."));
    for name in flat_collections {
        output.say(format!(
            "Not counted: `{name}` is flat, so each run follows the schedules as they are. See `dispono plan`."
        ));
    }
    output.data("schedule_preview", effect);
    output.finish()
}
