//! Importing a retention schedule, and applying a changed one to the records.

pub use crate::base::period::Unit;
pub use crate::log::Effect;
pub use crate::schedule::import::{Change, ChangeKind, Imported, Mapping};

use std::cell::Cell;
use std::path::{Path, PathBuf};

use super::files;
use super::session::{OnEvent, Session};
use crate::base::table::{TableFile, is_a_workbook};
use crate::base::{Error, Result, Source};
use crate::disposition::stamp;
use crate::log::{Event, Tally};
use crate::policy::{MAX_SCHEDULE_MIB, calendar_in};
use crate::schedule::import::{self, Target, WordingTable};
use crate::store::Access;

pub struct Import {
    pub file: TableFile,
    pub mapping: Mapping,
    /// The wording table. It gets a line for each phrase that it lacks, and is made if it is not there.
    pub wording: Option<PathBuf>,
    pub out: PathBuf,
    /// Replace an earlier edition.
    pub force: bool,
    pub is_a_dry_run: bool,
}

pub struct Written {
    pub imported: Imported,
    /// Whether the wording table got new lines.
    pub has_drafted: bool,
    /// The month and the day that the bundle beside `out` gives.
    pub fiscal_year_start: Option<(i8, i8)>,
}

/// Turns a spreadsheet into a `schedule.csv`. `on_change` hears how that differs from the one that is there, even
/// if it then stays.
pub fn import(request: &Import, on_change: &dyn Fn(&Change)) -> Result<Written> {
    let Import { file, mapping, wording: table, out, force, is_a_dry_run } = request;
    let wording = match table.as_deref().filter(|path| path.exists()) {
        Some(path) => WordingTable::read(&TableFile::at(path))?,
        None => WordingTable::empty(),
    };
    if let Some(path) = table.as_ref().filter(|path| *path == out || is_a_workbook(path) && !path.exists()) {
        return Err(Error::file(path, "a wording table is drafted as a CSV file of its own")
            .hint("name one such as `wording.csv`"));
    }
    let fiscal_year_start = fiscal_year_beside(out);
    let mut imported = import::import(file, mapping, &wording, &Target { path: out, fiscal_year_start })?;
    if imported.csv.len() as u64 > MAX_SCHEDULE_MIB << 20 {
        return Err(Error::file(out, format!("a schedule may have at most {MAX_SCHEDULE_MIB} MiB"))
            .hint("leave out the rows that you do not use"));
    }
    let earlier = imported.comparison.as_ref();
    earlier.iter().flat_map(|it| it.iter()).flat_map(|it| &it.changes).for_each(on_change);
    if !force
        && !is_a_dry_run
        && earlier.is_some_and(|it| it.as_ref().map_or(true, |it| it.replaces_something))
    {
        return Err(Error::file(out, "it exists, and differs from this edition")
            .hint("replace it with `--force`, which keeps the classes and approvers that were filled in"));
    }
    if let Some(Err(cause)) = earlier {
        let lost = format!("nothing is kept of the earlier file, which cannot be read: {cause}");
        imported.warnings.push(Error::file(out, lost));
    }
    // To write a workbook back would lose its formatting.
    let draft = match table.as_ref().filter(|path| !is_a_dry_run && !is_a_workbook(path)) {
        Some(path) => wording.with_lines_for(&imported.phrases)?.map(|bytes| (path, bytes)),
        None => None,
    };
    if !is_a_dry_run {
        draft.iter().try_for_each(|(path, bytes)| files::replace(path, bytes))?;
        files::replace(out, &imported.csv)?;
    }
    Ok(Written { imported, has_drafted: draft.is_some(), fiscal_year_start })
}

/// Only the worked examples need it, so a bundle that is missing or broken stops nothing.
pub(super) fn fiscal_year_beside(schedule: &Path) -> Option<(i8, i8)> {
    let source = Source::read(&schedule.with_file_name("bundle.toml"), MAX_SCHEDULE_MIB).ok()?;
    calendar_in(&source).ok()?.fiscal_year_start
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
