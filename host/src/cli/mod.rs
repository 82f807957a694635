//! The command line. Each command parses its arguments, calls an operation of `api`, and prints the result.

mod certificate;
mod completions;
mod demo;
mod describe;
mod discover;
mod doctor;
mod erase;
mod event;
mod hold;
mod init;
mod key;
mod load;
mod log;
mod notify;
mod output;
mod plan;
mod plugin;
mod policy;
mod report;
mod restore;
mod review;
mod run;
mod schedule;
mod serve;
mod show;
mod status;
mod table;
mod ttl;

use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::process::ExitCode;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::{CommandFactory, Parser, Subcommand};
use tokio::runtime::Builder;
use tokio::signal::unix::{SignalKind, signal};

use self::output::Output;
use crate::api::{ActingAs, Exit, Session};
use crate::base::{Error, Result};

/// One for each batch under way, and one to spare. They take work in turns, and each keeps the memory of a batch,
/// so with no limit a long run would grow by every thread that a busy moment had added.
const BLOCKING_THREADS: usize = 4;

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
    Discover(discover::Discover),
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
    #[command(subcommand)]
    Erase(erase::Erase),
    #[command(subcommand)]
    Plugin(plugin::Plugin),
    Serve(serve::Serve),
    Notify(notify::Notify),
    Doctor(doctor::Doctor),
    Certificate(certificate::Certificate),
    Report(report::Report),
    Completions(completions::Completions),
    #[command(subcommand)]
    Key(key::Key),
    #[command(subcommand)]
    Ttl(ttl::Ttl),
}

/// Runs the `dispono` command on this process's arguments.
pub fn main() -> ExitCode {
    let Arguments { config: config_path, json, command } = Arguments::parse();
    let output = Rc::new(Output::new(json));
    let session = Session {
        config_path,
        acting_as: ActingAs::StoreUser,
        stop: Arc::default(),
        observer: output.clone(),
        shared: None,
    };
    let runtime = Builder::new_multi_thread().enable_all().max_blocking_threads(BLOCKING_THREADS).build();
    // Never shut down: the driver closes its sessions in a task, which panics if its runtime goes first.
    let result = runtime
        .map_err(Error::unfinished)
        .map(ManuallyDrop::new)
        .and_then(|runtime| runtime.block_on(command.execute(&session, &output)));
    let exit = result.and_then(|exit| output.finish().map(|()| exit)).unwrap_or_else(|error| {
        output.problem("error", &error);
        Exit::after(&error)
    });
    ExitCode::from(exit as u8)
}

impl Command {
    async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        // A signal is how a console is meant to end.
        let serves = matches!(&self, Self::Serve(_) | Self::Demo(demo::Demo { serve: true, .. }));
        watch_signals(
            session.stop.clone(),
            matches!(self, Self::Run(_)),
            if serves { Exit::Done } else { Exit::Unfinished },
        )?;
        match self {
            Self::Demo(command) => command.execute(session, output).await,
            Self::Discover(command) => command.execute(session, output).await,
            Self::Init(command) => command.execute(session, output).await,
            Self::Load(command) => command.execute(session, output).await,
            Self::Plan(command) => command.execute(session, output).await,
            Self::Run(command) => command.execute(session, output).await,
            Self::Status(command) => command.execute(session, output).await,
            Self::Show(command) => command.execute(session, output).await,
            Self::Log(command) => command.execute(session, output).await,
            Self::Policy(command) => command.execute(session, output).await,
            Self::Schedule(command) => command.execute(session, output).await,
            Self::Event(command) => command.execute(session, output).await,
            Self::Hold(command) => command.execute(session, output).await,
            Self::Review(command) => command.execute(session, output).await,
            Self::Restore(command) => command.execute(session, output).await,
            Self::Erase(command) => command.execute(session, output).await,
            Self::Plugin(command) => command.execute(output).await,
            Self::Serve(command) => command.execute(session, output).await,
            Self::Notify(command) => command.execute(session, output).await,
            Self::Doctor(command) => command.execute(session, output).await,
            Self::Certificate(command) => command.execute(session, output).await,
            Self::Report(command) => command.execute(session, output).await,
            Self::Completions(command) => Ok(command.execute(Arguments::command(), output)),
            Self::Key(command) => command.execute(session, output).await,
            Self::Ttl(command) => command.execute(session, output).await,
        }
    }
}

/// With `gently`, a first signal sets `stop`, so that the batches under way finish. Ending at once is safe too.
fn watch_signals(stop: Arc<AtomicBool>, gently: bool, exit: Exit) -> Result<()> {
    let mut interrupt = signal(SignalKind::interrupt()).map_err(Error::unfinished)?;
    let mut terminate = signal(SignalKind::terminate()).map_err(Error::unfinished)?;
    // Once it is caught, a file past the size limit is an error, and does not end the process.
    drop(signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw())).map_err(Error::unfinished)?);
    tokio::spawn(async move {
        loop {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
            if stop.swap(true, Ordering::Relaxed) || !gently {
                std::process::exit(exit as i32);
            }
            output::note("Stopping after the batches under way. Signal again to stop at once.");
        }
    });
    Ok(())
}
