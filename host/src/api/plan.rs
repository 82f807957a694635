//! What a run would do. Nothing is written.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::bundle;
use super::session::{OnEvent, Session};
use crate::base::Result;
use crate::disposition;
use crate::doctor::fit::Depth;
use crate::log::{Event, Tally};
use crate::store::Access;

pub struct Plan {
    pub policy_hash: Arc<str>,
    pub tally: Tally,
}

/// Gives `None` if it ended early because the observer was closed.
pub async fn plan(session: &Session, as_of: Option<&str>, on_event: OnEvent<'_>) -> Result<Option<Plan>> {
    let (job, fit) = session.open_job_to_examine(Access::Read).await?;
    let watcher = |event: &Event, _: &Tally| {
        match event {
            Event::Stamping(effect) => session.progress(|| format!("{} records dated", effect.records())),
            _ => on_event(event),
        }
        session.stop.fetch_or(session.observer.is_closed(), Ordering::Relaxed);
    };
    let mut tally = match disposition::plan(&job, bundle::parse_as_of(as_of, &job.bundle)?, &watcher).await {
        Err(_) if session.observer.is_closed() => return Ok(None),
        planned => planned?,
    };
    session.progress(|| "checking the mapping against the documents".into());
    for event in fit.examine(&job, Depth::Bounded).await? {
        tally.count(&event);
        on_event(&event);
    }
    Ok(Some(Plan { policy_hash: job.bundle.hash.clone(), tally }))
}
