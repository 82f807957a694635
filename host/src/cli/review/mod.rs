mod answer;
mod list;

use clap::Subcommand;

use super::output::Output;
use crate::api::{Exit, Session};
use crate::base::Result;

/// See what awaits approval, and answer for it
#[derive(Subcommand)]
pub enum Review {
    List(list::List),
    DestructionList(list::DestructionList),
    Approve(answer::Approve),
    Reject(answer::Reject),
    Extend(answer::Extend),
    Transfer(answer::Transfer),
    Permanent(answer::Permanent),
    Import(answer::Import),
}

impl Review {
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        let request = match self {
            Self::List(command) => return command.execute(session, output).await,
            Self::DestructionList(command) => return command.execute(session, output).await,
            Self::Extend(command) => command.into(),
            Self::Transfer(command) => command.into(),
            Self::Permanent(command) => command.into(),
            Self::Approve(command) => command.into(),
            Self::Reject(command) => command.into(),
            Self::Import(command) => command.into(),
        };
        answer::execute(request, session, output).await
    }
}
