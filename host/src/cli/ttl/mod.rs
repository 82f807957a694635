mod adopt;
mod audit;

use clap::Subcommand;

use super::Exit;
use super::session::Session;
use crate::error::Result;

/// Look into the TTL that a database has today, or take its place
#[derive(Subcommand)]
pub enum Ttl {
    Audit(audit::Audit),
    Adopt(adopt::Adopt),
}

impl Ttl {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        match self {
            Self::Audit(command) => command.execute(session).await,
            Self::Adopt(command) => command.execute(session).await,
        }
    }
}
