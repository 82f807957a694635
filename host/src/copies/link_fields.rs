//! The fields by which rows name their record or their files. One may be misspelt in the config, and an
//! application may have renamed one, so each is looked for in a sample of its collection.

use std::collections::BTreeSet;

use futures_util::StreamExt;

use crate::base::quoted;
use crate::ledger::link_fields::{self, LinkField};
use crate::record::derived::Kind;
use crate::record::{field, spelling};
use crate::store::{Query, Scan, Store, StoreError, StoreResult, Test, has_any};
use crate::work::ReadOnlyJob;

/// Of the oldest rows, and again of the newest. They take about a second.
const ROWS_SAMPLED: usize = 5000;
/// Each costs every batch a query that no index serves, and a field whose names are ids has no end of them.
const MOST_VARIANTS: usize = 20;

/// What a field is for.
#[derive(Clone, Copy, PartialEq)]
enum Use<'a> {
    Key,
    RecordId,
    /// `only` wants this value there.
    Kind(&'a str),
}

/// What is known of the fields.
pub struct LinkFields {
    known: Vec<LinkField>,
    /// Those by which no row has ever named a record, and those with too many variants.
    doubtful: Vec<LinkField>,
    has_news: bool,
}

impl LinkFields {
    /// Samples the fields that the store does not know yet or, with `anew`, all. Writes nothing.
    pub async fn survey(job: &ReadOnlyJob, anew: bool) -> StoreResult<Self> {
        let stored = link_fields::read(&*job.store).await?;
        let (mut known, mut doubtful, all) = (stored.clone(), Vec::new(), of_job(job));
        for &(collection, field, purpose) in &all {
            let value = if let Use::Kind(value) = purpose { Some(value.to_owned()) } else { None };
            let position = known
                .iter()
                .position(|it| it.collection == collection && it.field == field && it.value == value);
            if position.is_some() && !anew || !has_any(&*job.store, collection, Query::all()).await? {
                continue;
            }
            let mut variants = variants_of(&*job.store, collection, field, purpose).await?;
            // Rows that have one may be outside today's sample.
            variants.extend(position.into_iter().flat_map(|position| known[position].variants.clone()));
            variants.retain(|path| !all.iter().any(|it| (it.0, it.1) == (collection, path.as_str())));
            let in_use = value
                .as_ref()
                .map_or_else(|| Query::all().and(field, Test::Exists), |it| Query::by(field, [it]));
            let variants = Vec::from_iter(variants);
            let found = LinkField { collection: collection.into(), field: field.into(), value, variants };
            match position {
                _ if found.variants.len() > MOST_VARIANTS => {
                    position.inspect(|position| _ = known.remove(*position));
                    doubtful.push(found);
                }
                Some(position) => known[position] = found,
                None if purpose != Use::Key && !has_any(&*job.store, collection, in_use).await? => {
                    // Another worker may have destroyed the last row meanwhile.
                    doubtful.extend(has_any(&*job.store, collection, Query::all()).await?.then_some(found));
                }
                None => known.push(found),
            }
        }
        Ok(Self { has_news: known != stored, known, doubtful })
    }

    /// What is in doubt about each field, in words.
    pub fn doubts(&self) -> impl Iterator<Item = String> {
        self.doubtful.iter().map(|LinkField { collection, field, value, variants }| match value {
            _ if variants.len() > MOST_VARIANTS => format!(
                "rows of `{collection}` have {} fields that are nearly `{field}`, such as {}, and a run looks in only {MOST_VARIANTS}",
                variants.len(),
                quoted(&variants[..2])
            ),
            Some(value) => format!("no row of `{collection}` has `{value}` in `{field}`, as `only` wants"),
            None => format!(
                "no row of `{collection}` has the field `{field}`, by which they are to name their records"
            ),
        })
    }

    pub fn variants(&self, collection: &str, field: &str) -> &[String] {
        let known = self.known.iter().find(|it| it.collection == collection && it.field == field);
        known.map_or(&[], |it| &it.variants)
    }

    /// Remembers the fields that are in use, since one day their last row may have gone. With `accepts_all`,
    /// a person says that the doubtful ones are right too.
    pub async fn remember(mut self, store: &dyn Store, accepts_all: bool) -> StoreResult<()> {
        let mut accepted = Vec::from_iter(self.doubtful.drain(..).filter(|_| accepts_all));
        accepted.iter_mut().for_each(|field| field.variants.truncate(MOST_VARIANTS));
        if self.has_news || !accepted.is_empty() {
            link_fields::put(store, &[self.known, accepted].concat()).await
        } else {
            Ok(())
        }
    }
}

/// Each with its collection.
fn of_job(job: &ReadOnlyJob) -> Vec<(&str, &str, Use<'_>)> {
    let mut all = Vec::new();
    for layout in &job.layouts {
        let (holders, keys) = layout.key_holders();
        all.extend(keys.into_iter().map(|path| (holders, path, Use::Key)));
        all.extend(layout.versions.iter().map(|it| (&*it.collection, &*it.document, Use::RecordId)));
        for derived in &layout.derived {
            let Kind::Rows { collection, field, only, .. } = &derived.kind else { continue };
            all.push((collection, field, Use::RecordId));
            all.extend(only.iter().map(|(path, value)| (&**collection, &**path, Use::Kind(value))));
        }
    }
    all
}

/// The paths that are nearly `field`, and those inside it where it holds a document in place of a key or an id.
async fn variants_of(
    store: &dyn Scan,
    collection: &str,
    field: &str,
    purpose: Use<'_>,
) -> StoreResult<BTreeSet<String>> {
    if let Use::Kind(_) = purpose {
        return Ok(BTreeSet::new());
    }
    let first = Query::all().reading_alike([field]).at_most(ROWS_SAMPLED);
    let last = Query { is_backwards: true, ..first.clone() };
    let (mut rows, mut variants) =
        (store.scan(collection, first).await?.chain(store.scan(collection, last).await?), BTreeSet::new());
    while let Some(row) = rows.next().await {
        // A run reports a malformed row, if it needs it.
        let row = match row {
            Err(StoreError::Refused(_)) => continue,
            row => row?,
        };
        let near = spelling::near_misses(&row, field).into_iter().map(|(path, _)| path);
        let inner = field::reach(&row, field).into_iter().filter_map(|it| it.as_document()).flatten();
        let inner = inner.filter(|(name, value)| {
            if purpose == Use::RecordId {
                ["_id", "id"].contains(&name.as_str())
            } else {
                value.as_str().is_some()
            }
        });
        variants.extend(
            near.chain(inner.map(|(name, _)| format!("{field}.{name}")))
                .filter(|path| field::is_path_of_names(path) && !path.contains('"')),
        );
    }
    Ok(variants)
}
