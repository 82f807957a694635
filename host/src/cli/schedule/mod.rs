mod apply;
mod import;

use clap::Subcommand;

use super::Exit;
use super::session::Session;
use crate::error::Result;

/// Work on retention schedules
#[derive(Subcommand)]
pub enum Schedule {
    Import(import::Import),
    Apply(apply::Apply),
}

impl Schedule {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        match self {
            Self::Import(command) => command.execute(&session.output),
            Self::Apply(command) => command.execute(session).await,
        }
    }
}
