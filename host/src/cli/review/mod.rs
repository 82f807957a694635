mod list;
mod reply;

use clap::Subcommand;

use super::Exit;
use super::session::Session;
use crate::error::Result;

/// See what awaits approval, and approve or reject it
#[derive(Subcommand)]
pub enum Review {
    List(list::List),
    Approve(reply::Approve),
    Reject(reply::Reject),
    Import(reply::Import),
}

impl Review {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        match self {
            Self::List(command) => command.execute(session).await,
            Self::Approve(command) => reply::Replying::from(command).execute(session).await,
            Self::Reject(command) => reply::Replying::from(command).execute(session).await,
            Self::Import(command) => reply::Replying::from(command).execute(session).await,
        }
    }
}
