mod authoring;
mod deciding;

use clap::Subcommand;

use super::output::Output;
use crate::api::{Exit, Session};
use crate::base::Result;

/// Work on policies, with no config and no database
#[derive(Subcommand)]
pub enum Policy {
    New(authoring::New),
    Build(authoring::Build),
    Check(authoring::Check),
    Test(authoring::Test),
    Eval(deciding::Eval),
    Diff(deciding::Diff),
}

impl Policy {
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        match self {
            Self::New(command) => command.execute(output),
            Self::Build(command) => command.execute(output),
            Self::Check(command) => command.execute(session, output),
            Self::Test(command) => command.execute(session, output),
            Self::Eval(command) => command.execute(session, output),
            Self::Diff(command) => command.execute(session, output).await,
        }
    }
}
