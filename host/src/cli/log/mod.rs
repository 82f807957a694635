mod bundle;
mod export;
mod filter;
mod replay;
mod seal;
mod show;
mod verify;

use clap::Subcommand;

pub use filter::Period;
pub use show::print;

use super::Exit;
use super::session::Session;
use crate::error::Result;

/// Read, export, verify and replay the decision log
#[derive(Subcommand)]
pub enum Log {
    Show(show::Show),
    Export(export::Export),
    Verify(verify::Verify),
    Replay(replay::Replay),
    Bundle(bundle::Bundle),
    Seal(seal::Seal),
}

impl Log {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        match self {
            Self::Show(command) => command.execute(session).await,
            Self::Export(command) => command.execute(session).await,
            Self::Verify(command) => command.execute(session).await,
            Self::Replay(command) => command.execute(session).await,
            Self::Bundle(command) => command.execute(session).await,
            Self::Seal(command) => command.execute(session).await,
        }
    }
}
