mod apply;
mod import;

use clap::Subcommand;

use super::output::Output;
use crate::api::{Exit, Session};
use crate::base::Result;

/// Work on retention schedules
#[derive(Subcommand)]
pub enum Schedule {
    Import(import::Import),
    Apply(apply::Apply),
}

impl Schedule {
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        match self {
            Self::Import(command) => command.execute(output),
            Self::Apply(command) => command.execute(session, output).await,
        }
    }
}
