//! Importing a retention schedule, and applying a changed one to the records.

pub use crate::log::Effect;
pub use crate::schedule::import::{Imported, Mapping, Unit};

use std::cell::Cell;
use std::path::Path;

use super::files;
use super::session::{OnEvent, Session};
use crate::base::{Error, Result};
use crate::disposition::stamp;
use crate::log::{Event, Tally};
use crate::schedule::import;
use crate::store::Access;

/// Turns a spreadsheet into the `schedule.csv` at `out`. It replaces another one only with `force`.
pub fn import(file: &Path, mapping: &Mapping, out: &Path, force: bool) -> Result<Imported> {
    let imported = import::import(file, mapping)?;
    if !force && std::fs::read(out).is_ok_and(|existing| existing != imported.csv) {
        return Err(
            Error::file(out, "it exists, and may hold someone's edits").hint("replace it with `--force`")
        );
    }
    files::replace(out, &imported.csv)?;
    Ok(imported)
}

pub struct Preview<'a> {
    pub policy_hash: &'a str,
    pub effect: &'a Effect,
    /// These have no stamps, so `effect` does not count them.
    pub flat_collections: Vec<&'a str>,
}

pub struct Applied {
    /// `None` after a dry run.
    pub effect: Option<Effect>,
    pub needs_a_person: bool,
}

/// Gives `on_preview` the effect on due dates. Unless that fails or this is a `dry_run`, it then stamps the
/// records again.
pub async fn apply(
    session: &Session,
    dry_run: bool,
    on_preview: &dyn Fn(Preview) -> Result<()>,
    on_finding: OnEvent<'_>,
) -> Result<Applied> {
    let any_finding = Cell::new(false);
    let watcher = |event: &Event, _: &Tally| match event {
        Event::Stamping(effect) => session.progress(|| format!("{} records", effect.records())),
        Event::Finding(_) => {
            any_finding.set(true);
            on_finding(event);
        }
        _ => {}
    };
    let work = async {
        let job = session.open_job(if dry_run { Access::Read } else { Access::Write }).await?;
        let foreseen = stamp::apply_schedules(&job, true, &watcher).await?;
        let flat = job.layouts.iter().filter(|layout| layout.stamp().is_none());
        let flat_collections = flat.map(|layout| layout.documents.as_str()).collect();
        on_preview(Preview { policy_hash: &job.bundle.hash, effect: &foreseen, flat_collections })?;
        let effect = if dry_run { None } else { Some(stamp::apply_schedules(&job, false, &watcher).await?) };
        Ok(Applied { effect, needs_a_person: foreseen.unreadable > 0 || any_finding.get() })
    };
    if dry_run { work.await } else { session.seal_after(work).await }
}
