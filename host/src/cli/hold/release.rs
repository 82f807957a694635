use clap::Args;
use serde_json::json;

use crate::cli::Exit;
use crate::cli::session::{Session, open_store};
use crate::error::{Error, Result};
use crate::governance::{self, holds, platform_holds};
use crate::log::Author;
use crate::store::Access;

/// End a hold. Every other hold on its records stays
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono hold release tax-audit --reason 'The audit closed on 9 June'")]
pub struct Release {
    name: String,
    /// For the log
    #[arg(long, value_name = "TEXT")]
    reason: String,
}

impl Release {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        let (config, output) = (session.config()?, &session.output);
        let (name, reason) = (holds::name(&self.name)?, governance::reason(&self.reason)?);
        let store = open_store(&config, Access::Write).await?;
        let author = Author::on(&*store).await?;
        let released = holds::release(&*store, &author, &name, &reason).await?;
        if released.is_empty() {
            let mut is_the_platforms = false;
            platform_holds::each(&*store, &config.layouts, |other, _| is_the_platforms |= other == name)
                .await?;
            return Err(match is_the_platforms {
                true => {
                    Error::input(format!("the platform wrote the hold `{name}`")).hint("release it there")
                }
                false => holds::unknown(&*store, &name).await?,
            });
        }
        output.say(format!("The hold `{name}` is released by {}. Every other hold stays.", author.actor));
        output.data("released", json!({ "hold": name, "actor": author.actor }));
        Ok(Exit::Done)
    }
}
