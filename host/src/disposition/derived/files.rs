//! Derived files, under a record's prefix in the content store.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Toll, under_other_prefixes};
use crate::content::{Condemns, Deadline, Removal, Warrant};
use crate::disposition::pass::Pass;
use crate::disposition::{destroy, objects, pairing, survivors};
use crate::error::{Error, Result};
use crate::record::derived::Template;
use crate::record::{Id, Layout};
use crate::store::{self, StoreResult, Transaction};

const KEYS_AT_ONCE: usize = 1000;

struct File<'a> {
    key: String,
    record: &'a Id,
}

/// The keys that no survivor needs.
struct Unneeded(Vec<String>, Deadline);

impl Condemns for Unneeded {
    fn condemned(&self) -> (&[String], Deadline) {
        (&self.0, self.1)
    }
}

pub async fn destroy(
    pass: &Pass<'_>,
    layout: &Layout,
    template: &Template,
    mut places: Vec<(Id, String)>,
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
            store::persistently(&*pass.job.store, async |tx| judge(pass, layout, tx, files).await).await?;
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
                Some(Removal::Absent | Removal::TooLate) => {}
            }
        }
    }
    let emptied: HashSet<&Id> = files.iter().map(|file| file.record).collect();
    let emptied: Vec<(Id, String)> = places.iter().filter(|(id, _)| emptied.contains(id)).cloned().collect();
    for File { key, record } in list(pass, &emptied, tolls).await? {
        if !kept.contains(&(record, &key)) {
            tolls.entry(record.clone()).or_default().refusal.get_or_insert(format!("`{key}` is still there"));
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
) -> StoreResult<Unneeded> {
    let deadline = Deadline::after(destroy::time_to_delete(pass));
    let keys: BTreeSet<&str> = files.iter().map(|file| file.key.as_str()).collect();
    let named = survivors::naming(pass, layout, tx, &keys, &HashSet::new()).await?;
    let objects = objects::read_all(pass, layout, tx, &keys).await?;
    let others = under_other_prefixes(pass, layout, tx, &keys, &HashSet::new()).await?;
    let is_needed = |File { key, .. }: &&File| {
        named.contains_key(key)
            || objects.get(key).is_some_and(|rows| rows.iter().any(|object| object.refs != Some(0)))
            || others.contains(key.as_str())
            || pass.spared.borrow().contains(key)
    };
    let unneeded: BTreeSet<&String> =
        files.iter().filter(|file| !is_needed(file)).map(|file| &file.key).collect();
    Ok(Unneeded(unneeded.into_iter().cloned().collect(), deadline))
}
