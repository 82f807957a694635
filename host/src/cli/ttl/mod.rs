mod adopt;
mod audit;

use clap::Subcommand;

use super::output::Output;
use crate::api::{Exit, Session};
use crate::base::Result;

/// Look into the TTL that a database has today, or take its place
#[derive(Subcommand)]
pub enum Ttl {
    Audit(audit::Audit),
    Adopt(adopt::Adopt),
}

impl Ttl {
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        match self {
            Self::Audit(command) => command.execute(output).await,
            Self::Adopt(command) => command.execute(session, output).await,
        }
    }
}
