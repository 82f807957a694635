//! The page for the records manager.

use std::path::Path;

use serde_json::json;

use super::files;
use super::session::Session;
use crate::base::Result;
use crate::evidence::report::overview;
use crate::governance::hold_list;
use crate::store::Access;

pub async fn write(session: &Session, out: &Path) -> Result<()> {
    files::require_a_page(out)?;
    let job = session.open_job(Access::Read).await?;
    let holds = async || {
        let all = hold_list::all(&*job.store, &job.layouts, Some(&job.bundle.vocabulary)).await?;
        Ok(all.iter().map(|hold| json!(hold)).collect())
    };
    let page = overview::render(&job, holds, &|step| session.progress(|| step.to_owned())).await?;
    files::replace(out, page.as_bytes())
}
