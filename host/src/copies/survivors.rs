//! Who else needs a key. A survivor is any record that is not yet claimed, in any tenant or layout.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::base::{Id, is_off};
use crate::ledger::{Stage, dispositions};
use crate::log::Event;
use crate::record::{Document, Layout, field};
use crate::store::records::versions;
use crate::store::{Query, Read, StoreResult};
use crate::work::View;

/// A logo can be in a million records, and one survivor is enough to keep it. So only this many of
/// other records' rows are read at a time.
const PAGE_ROWS: usize = 2000;

/// Enough of a key's owners to tell whether it has a real one.
const OWNERS_NOTED: usize = 10;

/// Each key that a survivor names.
pub type Survivors = HashMap<String, Named>;

#[derive(Default)]
pub struct Named {
    /// A lower bound on the versions that count as its references.
    pub references: i64,
    /// Some of the documents that those versions say they belong to.
    owners: Vec<Id>,
}

/// `leaving` are the rows of the view's layout that do not count: versions or, if it has none, documents.
pub async fn naming(view: View<'_>, keys: &BTreeSet<&str>, leaving: &HashSet<Id>) -> StoreResult<Survivors> {
    let (View { layout, reader, .. }, mut survivors) = (view, Survivors::new());
    for other in view.job.layouts.iter().filter(|_| !is_off("survivors")) {
        let (collection, paths) = other.key_holders();
        let is_own = other.documents == layout.documents;
        let stays = |row: &Document| !is_own || !leaving.contains(&Id::of(row));
        for path in paths {
            let counted = is_own && other.versions.as_ref().is_some_and(|versions| versions.key == path);
            let fields = [path].into_iter().chain(other.versions.iter().map(|it| it.document.as_str()));
            let mut limit = leaving.len() + PAGE_ROWS;
            let mut open = keys.clone();
            while !open.is_empty() {
                let query = Query::by(path, open.iter().copied()).reading(fields.clone()).at_most(limit);
                let mut rows = reader.find(collection, &query).await?;
                let is_complete = rows.len() < limit;
                rows.retain(stays);
                let claimed = Claimed::among(other, reader, &rows).await?;
                for row in &rows {
                    let named = field::texts(row, path);
                    for key in named.filter(|key| open.contains(key) && !claimed.released(row, key)) {
                        let named = survivors.entry(key.to_owned()).or_default();
                        named.references += i64::from(counted);
                        if let Some(place) =
                            other.versions.as_ref().filter(|_| is_own && named.owners.len() < OWNERS_NOTED)
                        {
                            named.owners.push(versions::owner(place, row));
                        }
                    }
                }
                let before = open.len();
                open.retain(|key| !is_complete && !survivors.contains_key(*key));
                if open.len() == before {
                    limit *= 2;
                }
            }
        }
    }
    Ok(survivors)
}

/// Reports the keys that are kept only for versions whose documents are gone. No run would ever free them.
pub async fn orphaned(
    View { layout, reader, .. }: View<'_>,
    survivors: &Survivors,
) -> StoreResult<Vec<Event>> {
    let query = Query::by_id(survivors.values().flat_map(|named| &named.owners)).reading(layout.state());
    let documents = reader.find(&layout.documents, &query).await?;
    let living: HashSet<Id> = documents.iter().filter(|it| !layout.is_stub(it)).map(Id::of).collect();
    let finding = |(key, named): (&String, &Named)| {
        let owner = named.owners.first()?;
        let reason = format!("`{key}` is kept for a version of `{owner}`, but that record is gone");
        let is_orphaned = !named.owners.iter().any(|owner| living.contains(owner));
        is_orphaned.then(|| Event::finding("orphaned_version", None, reason))
    };
    Ok(survivors.iter().filter_map(finding).collect())
}

/// What the claimed owners of some versions, or of documents that have none, have given up.
#[derive(Default)]
struct Claimed {
    owner_of_row: HashMap<Id, usize>,
    keys_of_owner: Vec<HashSet<String>>,
}

impl Claimed {
    async fn among(layout: &Layout, reader: &dyn Read, rows: &[Document]) -> StoreResult<Self> {
        let mut claimed = Self::default();
        // A flat document is deleted by its claim, so any that exists is a survivor.
        if layout.goes_at_its_claim() {
            return Ok(claimed);
        }
        let path = layout.versions.as_ref().map_or("_id", |place| &place.document);
        let owners = rows.iter().filter_map(|row| field::get(row, path).ok()?);
        let owners: HashSet<Id> = owners.filter(|id| Id::allows(id)).cloned().map(Id::new).collect();
        for owner in dispositions::read(reader, layout, &Vec::from_iter(owners), Stage::Claimed).await? {
            let number = claimed.keys_of_owner.len();
            let own = if layout.versions.is_some() { owner.versions } else { vec![owner.id] };
            claimed.owner_of_row.extend(own.into_iter().map(|id| (id, number)));
            claimed.keys_of_owner.push(owner.objects.into_iter().map(|copy| copy.key).collect());
        }
        Ok(claimed)
    }

    /// A version or a rendition that was added after the claim is no part of it.
    fn released(&self, row: &Document, key: &str) -> bool {
        self.owner_of_row.get(&Id::of(row)).is_some_and(|owner| self.keys_of_owner[*owner].contains(key))
    }
}
