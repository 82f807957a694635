mod check;
mod filter;

use std::path::PathBuf;

use clap::{Args, Subcommand, value_parser};

pub use filter::Period;

use self::filter::Filter;
use super::output::Output;
use crate::api::{Exit, Session, log};
use crate::base::Result;

/// Read, export, verify and replay the decision log
#[derive(Subcommand)]
pub enum Log {
    Show(Show),
    Export(Export),
    Verify(check::Verify),
    Replay(check::Replay),
    Bundle(Bundle),
    Seal(Seal),
}

/// Print the log, or the entries that pass every filter, oldest first
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono log show INV-2016-0042 --json
  dispono log show --decision error --from 2031-01-01
  dispono log show --kind hold_placed --kind hold_released
  dispono log show --kind disposed --after 41207 --json     Reading on from a saved position")]
pub struct Show {
    #[command(flatten)]
    filter: Filter,
    /// Only entries of this kind, as `--json` names it. May be repeated
    #[arg(long)]
    kind: Vec<String>,
    /// Only decisions on records that outlived a deadline
    #[arg(long)]
    past_deadline: bool,
    /// Only sealed entries after this `position`, in its order. -1 starts at the first
    #[arg(long, value_name = "POSITION", allow_negative_numbers = true, value_parser = value_parser!(i64).range(-1..))]
    after: Option<i64>,
}

/// Write the sealed log and its checkpoints to a folder, which verifies with no database
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono log export audit-2031")]
pub struct Export {
    /// A folder to make
    dir: PathBuf,
}

/// Write the store's copy of a bundle to a folder
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono log bundle sha256:71185b50f10c0be8d0d5ce168175d0a3c47c6b48258a02f2218c004245c7c452 policies-2031")]
pub struct Bundle {
    /// Its policy hash
    hash: String,
    /// A folder to make
    dir: PathBuf,
}

/// Seal and publish now what people without the key have logged, as each run does
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono log seal")]
pub struct Seal {}

impl Log {
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        match self {
            Self::Verify(command) => return command.execute(session, output).await,
            Self::Replay(command) => return command.execute(session, output).await,
            Self::Show(Show { filter, kind: kinds, past_deadline, after }) => {
                let request = log::Show { filter: filter.into(), kinds, past_deadline, after };
                if log::show(session, request, |entry| output.entry(&entry)).await? == 0 {
                    output.say("There are no such entries.");
                }
            }
            Self::Export(Export { dir }) => {
                let export = log::export(session, dir).await?;
                output.end_progress();
                output.say(format!("Entries written to {}: {}", export.written.display(), export.entries));
                if !export.is_whole {
                    output.say(
                        "The newest are left out, until the next run or `dispono log seal` has sealed them.",
                    );
                }
                output.data("export", export);
            }
            Self::Bundle(Bundle { hash, dir }) => {
                let bundle = log::export_bundle(session, &hash, &dir).await?;
                output.wrote(&bundle.written);
                output.data("stored_bundle", bundle);
            }
            Self::Seal(_) => {
                let sealed = log::seal(session).await?;
                output.end_progress();
                output.say(format!("Entries under the published checkpoint: {}", sealed.entries));
                output.data("seal", sealed);
            }
        }
        Ok(Exit::Done)
    }
}
