use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::output::Output;
use crate::api::{Exit, Session, report};
use crate::base::Result;

/// Write a page for the records manager: decisions, what is coming, what is overdue, holds, reviews and errors
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono report
  dispono report --out /srv/www/retention.html")]
pub struct Report {
    /// An earlier page there is replaced
    #[arg(long, value_name = "FILE", default_value = "report.html")]
    out: PathBuf,
}

impl Report {
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        report::write(session, &self.out).await?;
        output.end_progress();
        output.say(format!("Wrote {}", self.out.display()));
        output.data("report", json!({ "written": self.out }));
        Ok(Exit::Done)
    }
}
