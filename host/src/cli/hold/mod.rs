mod change;
mod look;

use clap::Subcommand;

use super::output::Output;
use crate::api::{Exit, Session};
use crate::base::Result;

/// Place, release and look at legal holds
#[derive(Subcommand)]
pub enum Hold {
    Place(change::Place),
    Release(change::Release),
    List(look::List),
    Show(look::Show),
    History(look::History),
}

impl Hold {
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        match self {
            Self::Place(command) => command.execute(session, output).await,
            Self::Release(command) => command.execute(session, output).await,
            Self::List(_) => look::list(session, output).await,
            Self::Show(command) => look::show(command, session, output).await,
            Self::History(command) => look::history(command, session, output).await,
        }
    }
}
