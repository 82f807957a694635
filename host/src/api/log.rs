//! Reading, exporting, replaying and sealing the log.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

pub use crate::evidence::replay::Replayed;
pub use crate::log::search::Logged;

use super::files;
use super::search::{self, Filter};
use super::session::{Session, open_store};
use crate::base::{Error, Result};
use crate::evidence::replay;
use crate::ledger::identity;
use crate::log::notary::{Notary, Occasion};
use crate::log::tree::Head;
use crate::log::{Event, bundles, export, pages};
use crate::store::Access;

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
    let stored = bundles::fetch(&*open_store(&config, Access::Read).await?, &policy_hash).await?;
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
