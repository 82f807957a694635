//! Reading, exporting, replaying and sealing the log.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

pub use crate::evidence::replay::Replayed;
pub use crate::log::search::Logged;

use super::files;
use super::search::{self, Filter};
use super::session::Session;
use crate::base::{Error, Result};
use crate::evidence::replay;
use crate::ledger::identity;
use crate::log::notary::{Notary, Occasion};
use crate::log::search::Search;
use crate::log::tree::Head;
use crate::log::{Event, bundles, export, pages};
use crate::store::{Access, Store};

const TIME_TO_LOOK_BACK: Duration = Duration::from_secs(3);
const MOST_ENTRIES_AT_ONCE: u64 = 50_000;

pub struct Show {
    pub filter: Filter,
    pub kinds: Vec<String>,
    /// Only decisions on records that outlived a deadline.
    pub past_deadline: bool,
    /// Only sealed entries after this position. -1 starts at the first.
    pub after: Option<i64>,
}

/// Gives `on_entry` the entries, oldest first, and returns their number.
pub async fn show(session: &Session, request: Show, on_entry: impl FnMut(Value)) -> Result<u64> {
    let kinds = search::known_names(&request.kinds, &Event::LOGGED_KINDS, "a kind of entry")?;
    let (config, store) = session.open(Access::Read).await?;
    let mut search = request.filter.search(&config, &*store).await?.with("kind", kinds);
    search.past_deadline = request.past_deadline;
    if let Some(after) = request.after {
        let (start, end) = (after.saturating_add(1) as u64, Head::settled_size(&*store).await?);
        if start > end {
            let message = format!("there is no position {after}: the log has {end} sealed entries");
            return Err(Error::input(message)
                .hint("it may be of another log, or this one was cut short: run `dispono log verify`"));
        }
        search.positions = Some(start..end);
    }
    search::each_entry(session, &*store, search, on_entry).await
}

#[derive(Serialize, JsonSchema)]
pub struct Page {
    /// Newest first, as the log has them, each with its `position`. That is null until it is sealed.
    pub items: Vec<Value>,
    /// Give it as `after` for older entries. A page can be short, or empty, and still have one.
    pub next: Option<String>,
}

/// The latest `limit` entries or, with `after`, those before an earlier page. It looks back for a few seconds at most.
pub async fn page(session: &Session, request: Show, after: Option<&str>, limit: usize) -> Result<Page> {
    let kinds = search::known_names(&request.kinds, &Event::LOGGED_KINDS, "a kind of entry")?;
    let (config, store) = session.open(Access::Read).await?;
    let search = request.filter.search(&config, &*store).await?.with("kind", kinds);
    let (started, sealed) = (Instant::now(), Head::settled_size(&*store).await?);
    // An entry that is not sealed yet counts as if it were, in the order in which it was written.
    let mut end = after
        .map(str::parse)
        .transpose()
        .map_err(|_| Error::input("`after` is not the `next` of a page"))?
        .unwrap_or(u64::MAX);
    let (mut items, mut width) = (Vec::new(), if search.records.is_some() { u64::MAX } else { limit as u64 });
    while end > 0 && items.len() < limit && started.elapsed() < TIME_TO_LOOK_BACK {
        let (is_pending, mut latest) = (end > sealed, VecDeque::new());
        let (start, mut unsealed) = (if is_pending { sealed } else { end.saturating_sub(width) }, sealed..);
        let part = Search { is_pending, positions: (!is_pending).then_some(start..end), ..search.clone() };
        let to_come = if is_pending {
            positions_to_come(session, &*store, &search, sealed).await?
        } else {
            HashMap::new()
        };
        search::each_entry(session, &*store, part, |entry| {
            let position = entry["position"]
                .as_u64()
                .or_else(|| match to_come.is_empty() {
                    true => unsealed.next(),
                    false => to_come.get(&entry["salt"]).copied(),
                })
                .unwrap_or(end);
            latest.extend((position < end).then_some((position, entry)));
            latest.drain(..latest.len().saturating_sub(limit - items.len()));
        })
        .await?;
        end = latest.front().filter(|_| items.len() + latest.len() == limit).map_or(start, |it| it.0);
        items.extend(latest.into_iter().rev().map(|it| it.1));
        width = if is_pending { width } else { width.saturating_mul(4).min(MOST_ENTRIES_AT_ONCE) };
    }
    Ok(Page { items, next: (end > 0).then(|| end.to_string()) })
}

/// Where each unsealed entry will stand, by its salt. Empty if `search` passes over none, since it can then count them.
async fn positions_to_come(
    session: &Session,
    store: &dyn Store,
    search: &Search,
    sealed: u64,
) -> Result<HashMap<Value, u64>> {
    let (mut all, mut positions) = (HashMap::new(), sealed..);
    let Search { records, run, since, until, fields, .. } = search;
    if records.is_some() || run.is_some() || since.or(*until).is_some() || !fields.is_empty() {
        let pending = Search { is_pending: true, ..Search::default() };
        search::each_entry(session, store, pending, |mut entry| {
            all.extend(positions.next().map(|at| (entry["salt"].take(), at)))
        })
        .await?;
    }
    Ok(all)
}

#[derive(Serialize)]
pub struct ExportedLog {
    pub written: PathBuf,
    pub entries: u64,
    /// False if entries were left out because they are not sealed yet.
    pub is_whole: bool,
}

pub async fn export(session: &Session, folder: PathBuf) -> Result<ExportedLog> {
    let (config, store) = session.open(Access::Read).await?;
    files::new_folder(&folder)?;
    let progress = |count| session.progress(|| format!("{count} entries"));
    let entries = export::write(&*store, &config.log, &folder, &progress).await?;
    let is_whole = store.find(pages::COLLECTION, &pages::pending().ids_only().at_most(1)).await?.is_empty();
    Ok(ExportedLog { written: folder, entries, is_whole })
}

#[derive(Serialize)]
pub struct ExportedBundle {
    pub policy_hash: String,
    pub written: Vec<String>,
}

/// Writes the store's copy of a bundle to a new folder.
pub async fn export_bundle(session: &Session, hash: &str, folder: &Path) -> Result<ExportedBundle> {
    let (config, policy_hash) = (session.config()?, bundles::hash_from(hash)?);
    let stored = bundles::fetch(&*session.store(&config, Access::Read).await?, &policy_hash).await?;
    Ok(ExportedBundle { policy_hash, written: files::fill_new_folder(folder, &stored)? })
}

#[derive(Default, Serialize)]
pub struct ReplayCounts {
    pub same: u64,
    /// These are counted in `same` too.
    pub misfits: u64,
    pub not_replayable: u64,
    pub different: u64,
    pub failed: u64,
}

impl ReplayCounts {
    pub fn needs_a_person(&self) -> bool {
        self.different + self.failed > 0 || self.same == 0
    }

    pub fn warning(&self) -> Option<Error> {
        let hint = match self.not_replayable {
            0 => "`dispono log show --kind decision` lists what there is",
            _ => "a decision can be replayed only if the log holds all its facts: see `log = true`",
        };
        (self.same + self.different + self.failed == 0)
            .then(|| Error::input("nothing was replayed, so nothing was checked").hint(hint))
    }
}

/// Decides logged entries again, each with the stored bundle of its hash.
pub async fn replay(
    session: &Session,
    filter: Filter,
    on_replayed: &dyn Fn(&Logged, &Replayed),
) -> Result<ReplayCounts> {
    let (config, store) = session.open(Access::Read).await?;
    let (search, mut counts) = (filter.search(&config, &*store).await?, ReplayCounts::default());
    let visit = |logged: &Logged, replayed: Replayed| {
        session.progress(|| format!("{} decisions", counts.same + counts.not_replayable));
        counts.misfits += u64::from(matches!(replayed, Replayed::Misfit { .. }));
        *match replayed {
            Replayed::Same | Replayed::Misfit { .. } => &mut counts.same,
            Replayed::NotReplayable => &mut counts.not_replayable,
            Replayed::Differs { .. } => &mut counts.different,
            Replayed::Failed { .. } => &mut counts.failed,
        } += 1;
        on_replayed(logged, &replayed);
    };
    replay::each(&*store, &config.layouts, search, visit).await?;
    Ok(counts)
}

#[derive(Serialize)]
pub struct Sealed {
    pub entries: u64,
    pub checkpoint: String,
}

pub async fn seal(session: &Session) -> Result<Sealed> {
    let (config, store) = session.open(Access::Write).await?;
    identity::upgrade(&*store).await?;
    session.progress(|| "sealing".into());
    let notary = Notary::open(&*store, &config.log, Occasion::Work).await?;
    let seal = notary.seal(&*store, &[]).await.map_err(Error::midway)?;
    Ok(Sealed { entries: seal.size, checkpoint: seal.note })
}
