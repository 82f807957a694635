mod answer;
mod list;

use clap::Subcommand;

use super::output::Output;
use crate::api::{Exit, Session};
use crate::base::Result;

/// See what awaits approval, and approve or reject it
#[derive(Subcommand)]
pub enum Review {
    List(list::List),
    Approve(answer::Approve),
    Reject(answer::Reject),
    Import(answer::Import),
}

impl Review {
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        let request = match self {
            Self::List(command) => return command.execute(session, output).await,
            Self::Approve(command) => command.into(),
            Self::Reject(command) => command.into(),
            Self::Import(command) => command.into(),
        };
        answer::execute(request, session, output).await
    }
}
