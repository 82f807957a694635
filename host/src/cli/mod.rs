//! The command line. Each command has a file: parse, call the library, print.

mod certificate;
mod completions;
mod demo;
mod describe;
mod doctor;
mod event;
mod files;
mod hold;
mod init;
mod key;
mod load;
mod log;
mod output;
mod pinned;
mod plan;
mod policy;
mod report;
mod restore;
mod review;
mod run;
mod schedule;
mod session;
mod show;
mod status;
mod ttl;

use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use self::output::Output;
use self::session::Session;
use crate::error::{Error, Remedy, Result};

const AFTER_HELP: &str = "\
Examples:
  dispono demo                  See the whole job on sample records
  dispono policy new policies   Start writing rules
  dispono init                  Set up, from dispono.toml or with a starter config
  dispono plan                  See what a run would do
  dispono run                   Do it
  dispono show INV-2016-0042    See what became of a record

Exit codes:
  0  Done. Held and waiting records are normal
  1  Done, but something needs a person
  2  Bad usage, config or bundle. Nothing was touched
  3  Could not finish. Running again is safe";

/// Destroys records when their retention ends, and proves it
#[derive(Parser)]
#[command(name = "dispono", version, after_help = AFTER_HELP)]
struct Arguments {
    /// The config. Relative paths in it start at this file
    #[arg(long, global = true, value_name = "FILE", default_value = "dispono.toml")]
    config: PathBuf,
    /// Print JSON Lines, for programs
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Demo),
    Init(init::Init),
    Load(load::Load),
    Plan(plan::Plan),
    Run(run::Run),
    Status(status::Status),
    Show(show::Show),
    #[command(subcommand)]
    Log(log::Log),
    #[command(subcommand)]
    Policy(policy::Policy),
    #[command(subcommand)]
    Schedule(schedule::Schedule),
    Event(event::RecordEvent),
    #[command(subcommand)]
    Hold(hold::Hold),
    #[command(subcommand)]
    Review(review::Review),
    Restore(restore::Restore),
    Doctor(doctor::Doctor),
    Certificate(certificate::Certificate),
    Report(report::Report),
    Completions(completions::Completions),
    #[command(subcommand)]
    Key(key::Key),
    #[command(subcommand)]
    Ttl(ttl::Ttl),
}

#[derive(Clone, Copy)]
enum Exit {
    Done = 0,
    NeedsAPerson = 1,
    BadInput = 2,
    Unfinished = 3,
}

impl Exit {
    fn after(error: &Error) -> Self {
        match error.remedy {
            Remedy::FixInput => Self::BadInput,
            Remedy::RunAgain => Self::Unfinished,
        }
    }

    fn done(needs_a_person: bool) -> Self {
        if needs_a_person { Self::NeedsAPerson } else { Self::Done }
    }
}

/// Runs the `dispono` command on this process's arguments.
pub fn main() -> ExitCode {
    let Arguments { config, json, command } = Arguments::parse();
    let session = Session::new(config, Output::new(json));
    let runtime = tokio::runtime::Runtime::new().map_err(Error::unfinished);
    // Never shut down: the driver closes its sessions in a task, which panics if its runtime goes first.
    let result =
        runtime.map(ManuallyDrop::new).and_then(|runtime| runtime.block_on(command.execute(&session)));
    let exit = result.and_then(|exit| session.output.finish().map(|()| exit)).unwrap_or_else(|error| {
        session.output.problem("error", &error);
        Exit::after(&error)
    });
    ExitCode::from(exit as u8)
}

impl Command {
    async fn execute(self, session: &Session) -> Result<Exit> {
        session.watch_signals(matches!(self, Self::Run(_)))?;
        let may_log = match &self {
            Self::Hold(command) => matches!(command, hold::Hold::Place(_) | hold::Hold::Release(_)),
            Self::Review(command) => !matches!(command, review::Review::List(_)),
            Self::Schedule(schedule::Schedule::Apply(command)) => !command.dry_run,
            Self::Doctor(command) => command.fix,
            other => matches!(other, Self::Event(_) | Self::Restore(_)),
        };
        let exit = self.dispatch(session).await?;
        if may_log {
            session.try_to_seal().await.ok();
        }
        Ok(exit)
    }

    async fn dispatch(self, session: &Session) -> Result<Exit> {
        match self {
            Self::Certificate(command) => command.execute(session).await,
            Self::Report(command) => command.execute(session).await,
            Self::Ttl(command) => command.execute(session).await,
            Self::Key(command) => command.execute(session).await,
            Self::Demo(command) => command.execute(session).await,
            Self::Init(command) => command.execute(session).await,
            Self::Load(command) => command.execute(session).await,
            Self::Plan(command) => command.execute(session).await,
            Self::Run(command) => command.execute(session).await,
            Self::Status(command) => command.execute(session).await,
            Self::Completions(command) => Ok(command.execute(session)),
            Self::Show(command) => command.execute(session).await,
            Self::Log(command) => command.execute(session).await,
            Self::Policy(command) => command.execute(session).await,
            Self::Schedule(command) => command.execute(session).await,
            Self::Event(command) => command.execute(session).await,
            Self::Hold(command) => command.execute(session).await,
            Self::Review(command) => command.execute(session).await,
            Self::Doctor(command) => command.execute(session).await,
            Self::Restore(command) => command.execute(session).await,
        }
    }
}
