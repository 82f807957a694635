//! Derived files, under a record's prefix in the content store.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Foreseen, Toll, under_other_prefixes};
use crate::content::{Condemns, Deadline, DecidedRevisions, Removal, Warrant};
use crate::disposition::pass::Pass;
use crate::disposition::{destroy, keys, objects, pairing, survivors};
use crate::error::{Error, Result};
use crate::record::derived::Template;
use crate::record::{Id, Layout};
use crate::store::{self, Read, StoreResult, Transaction};

const KEYS_AT_ONCE: usize = 1000;

struct File<'a> {
    key: String,
    record: &'a Id,
}

/// The keys that no survivor needs.
struct Unneeded(Vec<String>, Deadline, DecidedRevisions);

impl Condemns for Unneeded {
    fn condemned(&self) -> (&[String], Deadline) {
        (&self.0, self.1)
    }

    fn revisions(&self) -> DecidedRevisions {
        self.2.clone()
    }
}

/// The claim of a flat document frees its id, so any later file under its prefix may be a new document's.
/// None where ids are not used again.
pub async fn as_they_are(
    pass: &Pass<'_>,
    layout: &Layout,
    prefixes: &[String],
) -> Result<Option<DecidedRevisions>> {
    if layout.lifecycle.is_some() || prefixes.is_empty() {
        return Ok(None);
    }
    let (listings, mut known) = (pass.job.content.under(prefixes).await?, DecidedRevisions::default());
    known.add([], keys::digests(&keys::look(pass, listings.iter().flatten().flatten()).await?));
    Ok(Some(known))
}

pub async fn foresee(
    pass: &Pass<'_>,
    layout: &Layout,
    prefixes: Vec<String>,
    leaving: &HashSet<Id>,
) -> Result<Foreseen> {
    let listings =
        Vec::from_iter(pass.job.content.under(&prefixes).await?.into_iter().map(Result::unwrap_or_default));
    let mut found = Foreseen {
        records_without: listings.iter().filter(|it| it.is_empty()).count() as u64,
        ..Foreseen::default()
    };
    let keys = Vec::from_iter(BTreeSet::from_iter(listings.iter().flatten().map(String::as_str)));
    for keys in keys.chunks(KEYS_AT_ONCE) {
        let shared =
            needed(pass, layout, &*pass.job.store, &keys.iter().copied().collect(), leaving).await?.len();
        (found.going, found.shared) =
            (found.going + (keys.len() - shared) as u64, found.shared + shared as u64);
    }
    Ok(found)
}

pub async fn destroy(
    pass: &Pass<'_>,
    layout: &Layout,
    template: &Template,
    mut places: Vec<(Id, String)>,
    known: Option<&DecidedRevisions>,
    tolls: &mut HashMap<Id, Toll>,
) -> Result<()> {
    places.retain(|(id, prefix)| template.owners_of(prefix).contains(id));
    tolls.extend(places.iter().map(|(id, _)| (id.clone(), Toll::default())));
    if places.is_empty() {
        return Ok(());
    }
    let files = list(pass, &places, tolls).await?;
    let mut kept = HashSet::new();
    for files in files.chunks(KEYS_AT_ONCE) {
        let unneeded =
            store::persistently(&*pass.job.store, async |tx| judge(pass, layout, tx, files, known).await)
                .await?;
        let removals = pass.job.content.destroy(Warrant::of(&unneeded)).await?;
        let removals: HashMap<&String, Removal> = unneeded.0.iter().zip(removals).collect();
        for File { key, record } in files {
            let toll = tolls.entry((*record).clone()).or_default();
            match removals.get(key) {
                None if pass.spared.borrow().contains(key) => {}
                None => toll.shared += u64::from(kept.insert((*record, key))),
                Some(Removal::Deleted) => toll.deleted += 1,
                Some(Removal::Refused(cause)) => toll.refusal = Some(format!("`{key}`: {cause}")),
                Some(Removal::Failed(cause)) => return Err(Error::unfinished(cause)),
                Some(Removal::Absent | Removal::Rewritten | Removal::TooLate) => {}
            }
        }
    }
    let emptied: HashSet<&Id> = files.iter().map(|file| file.record).collect();
    let emptied: Vec<(Id, String)> = places.iter().filter(|(id, _)| emptied.contains(id)).cloned().collect();
    let mut left = list(pass, &emptied, tolls).await?;
    left.retain(|File { key, record }| !kept.contains(&(*record, key)));
    for files in left.chunks(KEYS_AT_ONCE) {
        // A new document may have taken the id meanwhile.
        let keys = files.iter().map(|file| file.key.as_str()).collect();
        let taken = under_other_prefixes(pass, layout, &*pass.job.store, &keys, &HashSet::new()).await?;
        for File { key, record } in files {
            let toll = tolls.entry((*record).clone()).or_default();
            match taken.contains(key.as_str()) {
                true => toll.shared += 1,
                false => _ = toll.refusal.get_or_insert(format!("`{key}` is still there")),
            }
        }
    }
    Ok(())
}

async fn list<'a>(
    pass: &Pass<'_>,
    places: &'a [(Id, String)],
    tolls: &mut HashMap<Id, Toll>,
) -> Result<Vec<File<'a>>> {
    let prefixes: Vec<String> = places.iter().map(|(_, prefix)| prefix.clone()).collect();
    let listings = pass.job.content.under(&prefixes).await?;
    // In a location that is not mounted, every listing is empty.
    if listings.iter().flatten().any(|keys| !keys.is_empty()) {
        pairing::require(pass.job).await?;
    } else {
        pairing::check(pass.job).await?;
    }
    let mut files = Vec::new();
    for ((record, prefix), listing) in places.iter().zip(listings) {
        match listing {
            Ok(keys) => files.extend(keys.into_iter().map(|key| File { key, record })),
            Err(cause) => {
                tolls.entry(record.clone()).or_default().refusal = Some(format!("`{prefix}`: {cause}"))
            }
        }
    }
    Ok(files)
}

async fn judge(
    pass: &Pass<'_>,
    layout: &Layout,
    tx: &dyn Transaction,
    files: &[File<'_>],
    known: Option<&DecidedRevisions>,
) -> StoreResult<Unneeded> {
    let deadline = Deadline::after(destroy::time_to_delete(pass));
    let keys: BTreeSet<&str> = files.iter().map(|file| file.key.as_str()).collect();
    let needed = needed(pass, layout, tx, &keys, &HashSet::new()).await?;
    let unneeded = Vec::from_iter(keys.difference(&needed).map(ToString::to_string));
    let mut revisions = known.cloned().unwrap_or_default();
    revisions.add(unneeded.iter().filter(|_| known.is_some()).cloned(), []);
    Ok(Unneeded(unneeded, deadline, revisions))
}

/// Those of `keys` that must stay, although the records `leaving` go.
async fn needed<'k>(
    pass: &Pass<'_>,
    layout: &Layout,
    reader: &dyn Read,
    keys: &BTreeSet<&'k str>,
    leaving: &HashSet<Id>,
) -> StoreResult<BTreeSet<&'k str>> {
    let named = survivors::naming(pass, layout, reader, keys, &HashSet::new()).await?;
    let objects = objects::read_all(pass, layout, reader, keys).await?;
    let others = under_other_prefixes(pass, layout, reader, keys, leaving).await?;
    let is_needed = |key: &&str| {
        named.contains_key(*key)
            || objects.get(*key).is_some_and(|rows| rows.iter().any(|object| object.refs != Some(0)))
            || others.contains(key)
            || pass.spared.borrow().contains(*key)
    };
    Ok(keys.iter().copied().filter(is_needed).collect())
}
