mod build;
mod check;
mod diff;
mod eval;
mod new;
mod records;
mod test;

use clap::Subcommand;

use super::Exit;
use super::session::Session;
use crate::error::Result;

/// Work on policies, with no config and no database
#[derive(Subcommand)]
pub enum Policy {
    New(new::New),
    Build(build::Build),
    Check(check::Check),
    Test(test::Test),
    Eval(eval::Eval),
    Diff(diff::Diff),
}

impl Policy {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        let output = &session.output;
        match self {
            Self::New(command) => command.execute(output),
            Self::Build(command) => command.execute(output),
            Self::Check(command) => command.execute(output),
            Self::Test(command) => command.execute(output),
            Self::Eval(command) => command.execute(session),
            Self::Diff(command) => command.execute(session).await,
        }
    }
}
