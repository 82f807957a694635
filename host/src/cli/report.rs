use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::session::Session;
use super::{Exit, files};
use crate::error::Result;
use crate::report::overview;
use crate::store::Access;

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
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        files::require_a_page(&self.out)?;
        let (output, job) = (&session.output, session.open_job(Access::Read).await?);
        let page = overview::render(&job, &|step| output.progress(|| step.to_owned())).await?;
        files::replace(&self.out, page.as_bytes())?;
        output.end_progress();
        output.say(format!("Wrote {}", self.out.display()));
        output.data("report", json!({ "written": self.out }));
        Ok(Exit::Done)
    }
}
