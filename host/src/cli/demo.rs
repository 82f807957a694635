use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use super::output::Output;
use super::serve::announce;
use super::{describe, erase, show};
use crate::api::demo::{self, Erasure, Example, Preparation};
use crate::api::{Exit, Session};
use crate::base::{Id, Result, for_a_shell};
use crate::serve;

/// See the whole job on sample records, with no set-up
///
/// It makes a new folder with an embedded store, files and policies, and does a real run there.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono demo
  dispono demo --serve
  dispono demo ./try-dispono")]
pub struct Demo {
    /// A folder to make. By default, a temporary one
    dir: Option<PathBuf>,
    /// Open the console on them, where you can try every role in a browser
    #[arg(long)]
    pub serve: bool,
    /// The console's port. By default, any that is free
    #[arg(long, requires = "serve")]
    port: Option<u16>,
}

impl Demo {
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        if self.serve {
            output.say("Preparing the sample records.");
            let session = demo::for_visitors(session, self.dir).await?;
            serve::serve(&session, self.port.or(Some(0)), true, &|ready| announce(output, ready)).await?;
            return Ok(Exit::Done);
        }
        let demo = demo::run(session, self.dir, &|step| print_preparation(output, step)).await?;
        output.say("");
        output.say("The decisions on those that are due, each with the reason for one of its records:");
        for ((outcome, rules), Example { count, entry, .. }) in &demo.decisions {
            let reason = entry["reason"].as_str().unwrap_or_default();
            output.say(format!("{count:>9}  {outcome:<14}  {reason} [{}]", rules.join(", ")));
            if output.json {
                output.entry(entry);
            }
        }
        output.say("");
        output.say("The run, with no grace period:");
        output.lines(describe::tally(&demo.tally, false));
        if let Some(status) = &demo.destroyed {
            output.say("");
            show::print_status(output, status);
        }
        if let Some(Erasure { subject, reason, account }) = &demo.erasure {
            output.say("");
            output.say("A customer asks to be forgotten, and a second run sees to it:");
            output.say(format!("  erase request {subject} --reason '{reason}'"));
            erase::print_account(output, account, false);
        }
        print_next_steps(output, &demo.config, demo.held, demo.erasure.map(|it| it.account.summary.request));
        let config = demo.config.display().to_string();
        output.data("demo", json!({ "config": config, "run": demo.run, "tally": demo.tally }));
        // The errors among the samples are there on purpose.
        Ok(Exit::Done)
    }
}

fn print_preparation(output: &Output, step: Preparation) {
    match step {
        Preparation::Folder { path, records, files } => {
            output.say(format!("{records} sample records and {files} files are in {}", path.display()));
            output.say(
                "Two policies decide: paperwork.cedar, and patient-files.wasm, which is written in Rust.",
            );
        }
        Preparation::Hold { name, condition, reason, covers } => {
            output.say("");
            output.say(format!("Counsel places a hold, which covers {covers} records:"));
            output.say(format!("  hold place {name} --where '{condition}' --reason '{reason}'"));
        }
        Preparation::Approval { id, waiting } => {
            output.say(format!("Legal approves one of the {waiting} contracts that wait for it:"));
            output.say(format!("  review approve {id}"));
        }
    }
}

fn print_next_steps(output: &Output, config: &Path, held: Option<Id>, request: Option<String>) {
    // Cargo sets this for the programs that it runs.
    let program = if std::env::var_os("CARGO_MANIFEST_DIR").is_some() { "cargo run --" } else { "dispono" };
    let dispono = format!("{program} --config {}", for_a_shell(config));
    output.say("");
    output.say("Try next:");
    output.lines(held.map(|id| format!("  {dispono} show {id}")));
    output.lines(request.map(|id| format!("  {dispono} erase show {id}")));
    for command in ["hold list", "review list", "log show", "log verify", "report", "plan --as-of 2040-01-01"]
    {
        output.say(format!("  {dispono} {command}"));
    }
    output.say(format!("To try it in a browser: {program} demo --serve"));
    output.say(format!("To rehearse on your own records: {program} init"));
}
