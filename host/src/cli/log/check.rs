//! `log verify` and `log replay`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::filter::Filter;
use crate::api::log::{self, Logged, Replayed};
use crate::api::verify::{Request, verify};
use crate::api::{Exit, Observer, Session};
use crate::base::Result;
use crate::cli::describe;
use crate::cli::output::Output;

/// Check the store's log, an export or a proof file against a public key
///
/// It exits 1 if an entry was changed, removed, added or moved, or the log was cut short or forked. On the
/// store, it also checks that the stubs and the disposition records agree with the log.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono log verify
  dispono log verify audit-2031 --key public-key --checkpoints published     With no config and no database
  dispono log verify certificate.proof.jsonl --key public-key")]
pub struct Verify {
    /// A folder from `log export`, or a certificate's proof file. By default, the store
    path: Option<PathBuf>,
    /// The public key, or a file that has it. By default, that of the config's log
    #[arg(long, visible_alias = "public-key")]
    key: Option<String>,
    /// A folder of published checkpoints, all of which the log must contain
    #[arg(long, value_name = "DIR")]
    checkpoints: Option<PathBuf>,
}

impl Verify {
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        let request = Request { path: self.path, key: self.key, checkpoints: self.checkpoints };
        let found =
            verify(session, request, &|entry| output.entry(entry), &|event| output.event(event)).await?;
        output.end_progress();
        for fault in &found.faults {
            output.say(format!("{:<14}  {}", fault.finding, fault.reason));
            output.data("finding", fault);
        }
        let entries =
            if found.faults.is_empty() { "entries are as they were signed" } else { "entries were read" };
        output.lines(describe::nonzero(&[
            (found.entries, entries),
            (found.checkpoints, "signed checkpoints were compared"),
            (found.pending, "entries are not sealed yet, so nothing vouches for them"),
            (found.findings, "to look into (above)"),
        ]));
        let result = if found.findings == 0 { "It verifies" } else { "It does NOT verify" };
        output.say(format!("{result} under the key {}", found.public_key));
        output.data("verify", &found);
        Ok(Exit::done(found.findings > 0))
    }
}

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

impl Replay {
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        let print = |logged: &Logged, replayed: &Replayed| print_replayed(output, logged, replayed);
        let counts = log::replay(session, self.filter.into(), &print).await?;
        output.end_progress();
        let rows = [
            (counts.same, "decided alike"),
            (counts.misfits, "of them have a misfit that an earlier release did not look for (above)"),
            (counts.not_replayable, "not replayable, as the log does not hold all their facts"),
            (counts.different, "decided otherwise (above)"),
            (counts.failed, "could not be replayed (above)"),
        ];
        output.lines(describe::counted(&rows, "There are no such decisions."));
        counts.warning().inspect(|warning| output.warning(warning));
        output.data("replay", &counts);
        Ok(Exit::done(counts.needs_a_person()))
    }
}

fn print_replayed(output: &Output, logged: &Logged, replayed: &Replayed) {
    let words = match replayed {
        Replayed::Same | Replayed::NotReplayable => return,
        Replayed::Misfit { replayed } => {
            format!("is decided alike by its policies, but this release would keep it: {}", replayed.reason)
        }
        Replayed::Differs { replayed } => {
            let due = replayed.due.map(|due| format!(", due {due}")).unwrap_or_default();
            format!("is now `{}`{due}: {} [{}]", replayed.outcome, replayed.reason, replayed.rules.join(", "))
        }
        Replayed::Failed { problem } => format!("cannot be replayed: {problem}"),
    };
    output.say(describe::entry(&logged.entry));
    output.say(format!("  {words}"));
    let mut line = json!(replayed);
    (line["position"], line["logged"]) = (json!(logged.position), logged.entry.clone());
    let is_a_misfit = matches!(replayed, Replayed::Misfit { .. });
    output.data(if is_a_misfit { "replay_misfit" } else { "replay_difference" }, line);
}
