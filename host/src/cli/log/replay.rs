use clap::Args;
use serde::Serialize;
use serde_json::json;

use super::filter::Filter;
use crate::audit::replay::{self, Replayed};
use crate::cli::session::{Session, open_store};
use crate::cli::{Exit, describe};
use crate::error::{Error, Result};
use crate::store::Access;

/// Decide logged entries again, with the stored bundle of their hash
///
/// It exits 1 if any decision differs or its bundle is missing, and if nothing can be replayed.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono log replay
  dispono log replay INV-2016-0042")]
pub struct Replay {
    #[command(flatten)]
    filter: Filter,
}

#[derive(Default, Serialize)]
struct Counts {
    same: u64,
    /// Among the `same`.
    misfits: u64,
    not_replayable: u64,
    different: u64,
    failed: u64,
}

impl Replay {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        let (config, output, mut counts) = (session.config()?, &session.output, Counts::default());
        let store = open_store(&config, Access::Read).await?;
        replay::each(
            &*store,
            &config.layouts,
            self.filter.search(&config, &*store).await?,
            |logged, replayed| {
                output.progress(|| format!("{} decisions", counts.same + counts.not_replayable));
                let (count, words) = match &replayed {
                    Replayed::Same => (&mut counts.same, None),
                    Replayed::Misfit { replayed } => {
                        counts.misfits += 1;
                        let words = format!(
                            "is decided alike by its policies, but this release would keep it: {}",
                            replayed.reason
                        );
                        (&mut counts.same, Some(words))
                    }
                    Replayed::NotReplayable => (&mut counts.not_replayable, None),
                    Replayed::Differs { replayed } => {
                        let due = replayed.due.map(|due| format!(", due {due}")).unwrap_or_default();
                        let rules = replayed.rules.join(", ");
                        (
                            &mut counts.different,
                            Some(format!(
                                "is now `{}`{due}: {} [{rules}]",
                                replayed.outcome, replayed.reason
                            )),
                        )
                    }
                    Replayed::Failed { problem } => {
                        (&mut counts.failed, Some(format!("cannot be replayed: {problem}")))
                    }
                };
                *count += 1;
                if let Some(words) = words {
                    output.say(describe::entry(&logged.entry));
                    output.say(format!("  {words}"));
                    let mut line = json!(replayed);
                    (line["position"], line["logged"]) = (json!(logged.position), logged.entry.clone());
                    let is_a_misfit = matches!(replayed, Replayed::Misfit { .. });
                    output.data(if is_a_misfit { "replay_misfit" } else { "replay_difference" }, line);
                }
            },
        )
        .await?;
        output.end_progress();
        let rows = [
            (counts.same, "decided alike"),
            (counts.misfits, "of them have a misfit that an earlier release did not look for (above)"),
            (counts.not_replayable, "not replayable, as the log does not hold all their facts"),
            (counts.different, "decided otherwise (above)"),
            (counts.failed, "could not be replayed (above)"),
        ];
        describe::counted(&rows, "There are no such decisions.").iter().for_each(|line| output.say(line));
        let any_fault = counts.different + counts.failed > 0;
        if counts.same == 0 && !any_fault {
            let hint = match counts.not_replayable {
                0 => "`dispono log show --kind decision` lists what there is",
                _ => "a decision can be replayed only if the log holds all its facts: see `log = true`",
            };
            output
                .problem("warning", &Error::input("nothing was replayed, so nothing was checked").hint(hint));
        }
        output.data("replay", &counts);
        Ok(Exit::done(any_fault || counts.same == 0))
    }
}
