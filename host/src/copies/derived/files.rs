//! Derived files, under a record's prefix in the content store.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::counts::{DeletedCounts, Foreseen};
use super::owners;
use crate::base::{Error, Id, Result, is_off};
use crate::content::{Deadline, DecidedRevisions, Deletable, Removal, Warrant};
use crate::copies::paused::Paused;
use crate::copies::{pairing, survivors};
use crate::record::Layout;
use crate::store::records::objects;
use crate::store::{self, StoreResult};
use crate::work::{Run, View};

const KEYS_AT_ONCE: usize = 1000;

struct File<'a> {
    key: String,
    record: &'a Id,
}

/// The keys that no survivor needs.
struct Unneeded(Vec<String>, Deadline, DecidedRevisions);

impl Deletable for Unneeded {
    fn keys_to_delete(&self) -> (&[String], Deadline) {
        (&self.0, self.1)
    }

    fn revisions(&self) -> DecidedRevisions {
        self.2.clone()
    }
}

/// The claim of a flat document frees its id, so any later file under its prefix may be a new document's.
/// None where ids are not used again.
pub async fn as_they_are(view: View<'_>, prefixes: &[String]) -> Result<Option<DecidedRevisions>> {
    if !view.layout.reuses_ids() || prefixes.is_empty() {
        return Ok(None);
    }
    let (listings, mut known) =
        (view.job.content.main().store.under(prefixes).await?, DecidedRevisions::default());
    let keys = Vec::from_iter(listings.iter().flatten().flatten().map(String::as_str));
    let found = if keys.is_empty() { Vec::new() } else { view.job.content.look(&keys).await? };
    known.add([], keys.iter().zip(found).flat_map(|(key, presence)| presence.digests(key)));
    Ok(Some(known))
}

pub async fn foresee(
    view: View<'_>,
    paused: &Paused,
    prefixes: Vec<String>,
    leaving: &HashSet<Id>,
) -> Result<Foreseen> {
    let listings = Vec::from_iter(
        view.job.content.main().store.under(&prefixes).await?.into_iter().map(Result::unwrap_or_default),
    );
    let mut found = Foreseen {
        records_without: listings.iter().filter(|it| it.is_empty()).count() as u64,
        ..Foreseen::default()
    };
    let keys = Vec::from_iter(BTreeSet::from_iter(listings.iter().flatten().map(String::as_str)));
    for keys in keys.chunks(KEYS_AT_ONCE) {
        let shared = needed(view, paused, &keys.iter().copied().collect(), leaving).await?.len();
        (found.going, found.shared) =
            (found.going + (keys.len() - shared) as u64, found.shared + shared as u64);
    }
    Ok(found)
}

/// Deletes the files under the prefixes in `places`, and counts them in `counts`.
pub async fn destroy(
    run: &Run<'_>,
    layout: &Layout,
    paused: &Paused,
    places: &[(Id, String)],
    known: Option<&DecidedRevisions>,
    counts: &mut HashMap<Id, DeletedCounts>,
) -> Result<()> {
    if places.is_empty() {
        return Ok(());
    }
    let files = list(run, places, counts).await?;
    let mut kept = HashSet::new();
    for files in files.chunks(KEYS_AT_ONCE) {
        let deletable = store::persistently(&*run.job.store, async |tx| {
            unneeded(run.view_in(tx, layout), paused, files, known).await
        })
        .await?;
        // The warrant is new, but the holds were read at the claim, which may be long ago for a stalled worker.
        run.pace.check_lease()?;
        let removals = run.job.content.destroy(Warrant::of(&deletable)).await?;
        let removals: HashMap<&String, Removal> = deletable.0.iter().zip(removals).collect();
        for File { key, record } in files {
            let count = counts.entry((*record).clone()).or_default();
            match removals.get(key) {
                None if paused.has_key(key) => {}
                None => count.shared += u64::from(kept.insert((*record, key))),
                Some(Removal::Deleted) => count.deleted += 1,
                Some(Removal::Refused(cause)) => count.refusal = Some(format!("`{key}`: {cause}")),
                Some(Removal::Failed(cause)) => return Err(Error::unfinished(cause)),
                Some(Removal::Absent | Removal::Rewritten | Removal::TooLate) => {}
            }
        }
    }
    let emptied: HashSet<&Id> = files.iter().map(|file| file.record).collect();
    let emptied: Vec<(Id, String)> = places.iter().filter(|(id, _)| emptied.contains(id)).cloned().collect();
    let mut left = list(run, &emptied, counts).await?;
    left.retain(|File { key, record }| !kept.contains(&(*record, key)) && !is_off("listing a prefix again"));
    for files in left.chunks(KEYS_AT_ONCE) {
        // A new document may have taken the id meanwhile.
        let keys = files.iter().map(|file| file.key.as_str()).collect();
        let taken = owners::under_other_prefixes(run.view(layout), paused, &keys, &HashSet::new()).await?;
        for File { key, record } in files {
            let count = counts.entry((*record).clone()).or_default();
            match taken.contains(key.as_str()) {
                true => count.shared += 1,
                false => _ = count.refusal.get_or_insert(format!("`{key}` is still there")),
            }
        }
    }
    Ok(())
}

async fn list<'a>(
    run: &Run<'_>,
    places: &'a [(Id, String)],
    counts: &mut HashMap<Id, DeletedCounts>,
) -> Result<Vec<File<'a>>> {
    let prefixes: Vec<String> = places.iter().map(|(_, prefix)| prefix.clone()).collect();
    let listings = run.job.content.main().store.under(&prefixes).await?;
    // In a location that is not mounted, every listing is empty.
    if listings.iter().flatten().any(|keys| !keys.is_empty()) {
        pairing::require(run.job, run.job.content.main()).await?;
    } else {
        if !is_off("the pairing after a derived listing") {
            pairing::check(run.job).await?;
        }
    }
    let mut files = Vec::new();
    for ((record, prefix), listing) in places.iter().zip(listings) {
        match listing {
            Ok(keys) => files.extend(keys.into_iter().map(|key| File { key, record })),
            Err(cause) => {
                counts.entry(record.clone()).or_default().refusal = Some(format!("`{prefix}`: {cause}"))
            }
        }
    }
    Ok(files)
}

async fn unneeded(
    view: View<'_>,
    paused: &Paused,
    files: &[File<'_>],
    known: Option<&DecidedRevisions>,
) -> StoreResult<Unneeded> {
    let deadline = Deadline::after(view.job.settings.time_to_delete());
    let keys: BTreeSet<&str> = files.iter().map(|file| file.key.as_str()).collect();
    let needed = needed(view, paused, &keys, &HashSet::new()).await?;
    let unneeded = Vec::from_iter(keys.difference(&needed).map(ToString::to_string));
    let mut revisions = known.cloned().unwrap_or_default();
    revisions.add(unneeded.iter().filter(|_| known.is_some()).cloned(), []);
    Ok(Unneeded(unneeded, deadline, revisions))
}

/// Those of `keys` that must stay, although the records `leaving` go.
async fn needed<'k>(
    view: View<'_>,
    paused: &Paused,
    keys: &BTreeSet<&'k str>,
    leaving: &HashSet<Id>,
) -> StoreResult<BTreeSet<&'k str>> {
    let named = survivors::naming(view, keys, &HashMap::new()).await?;
    let objects = objects::read_all(view.reader, &view.job.layouts, view.layout, keys).await?;
    let others = owners::under_other_prefixes(view, paused, keys, leaving).await?;
    let is_needed = |key: &&str| {
        named.contains_key(*key) && !is_off("a file that a version names")
            || objects.get(*key).is_some_and(|rows| {
                rows.iter().any(|object| object.refs != Some(0) && !is_off("a file that is counted"))
            })
            || others.contains(key) && !is_off("a file's other owners")
            || paused.has_key(key) && !is_off("a held leftover's file")
    };
    Ok(keys.iter().copied().filter(is_needed).collect())
}
