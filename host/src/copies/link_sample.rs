//! What the oldest and the newest rows of a collection have in a field that names a record or a file, and near it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use futures_util::{StreamExt, TryStreamExt};

use crate::base::{Id, plain_text, spelt_as};
use crate::record::link::{self, Link, prefix_of};
use crate::record::{field, spelling};
use crate::store::{Kind, Query, Scan, StoreError, StoreResult, Test, has_any};

/// Of the oldest rows, and again of the newest. They take about a second.
const ROWS_SAMPLED: usize = 5000;
/// Each adds a value for every owner to a batch's query.
pub const MOST_PREFIXES: usize = 3;
const TEXTS_SAMPLED: usize = 20;
const VALUES_AT_ONCE: usize = 500;

#[derive(Default)]
pub struct Sample {
    /// The paths that are nearly the field, and those inside it where it holds a document in place of a key or an id.
    pub variants: BTreeSet<String>,
    /// In the field, or inside it.
    ids: HashSet<Id>,
}

impl Sample {
    pub async fn of_keys(store: &dyn Scan, collection: &str, field: &str) -> StoreResult<Self> {
        Self::of(store, collection, field, None).await
    }

    /// `inner` are the names under which a document in the field could have the id.
    pub async fn of_ids(
        store: &dyn Scan,
        collection: &str,
        field: &str,
        inner: &[&str],
    ) -> StoreResult<Self> {
        Self::of(store, collection, field, Some(inner)).await
    }

    async fn of(
        store: &dyn Scan,
        collection: &str,
        field: &str,
        id_names: Option<&[&str]>,
    ) -> StoreResult<Self> {
        let first = Query::all().reading_alike([field]).at_most(ROWS_SAMPLED);
        let last = Query { is_backwards: true, ..first.clone() };
        let (mut rows, mut sample) = (
            store.scan(collection, first).await?.chain(store.scan(collection, last).await?),
            Self::default(),
        );
        while let Some(row) = rows.next().await {
            // A run reports a malformed row, if it needs it.
            let row = match row {
                Err(StoreError::Refused(_)) => continue,
                row => row?,
            };
            let (values, near) = (field::reach(&row, field), spelling::near_misses(&row, field));
            let inner = values.iter().filter_map(|it| it.as_document()).flatten();
            let inner = Vec::from_iter(inner.filter(|(name, value)| {
                id_names.map_or(value.as_str().is_some(), |all| all.contains(&name.as_str()))
            }));
            let paths = near
                .into_iter()
                .map(|it| it.0)
                .chain(inner.iter().map(|(name, _)| format!("{field}.{name}")));
            let is_usable =
                |path: &String| field::is_path_of_names(path.trim_end_matches(".$id")) && !path.contains('"');
            sample.variants.extend(paths.filter(is_usable));
            if id_names.is_some() && sample.ids.len() < 2 * ROWS_SAMPLED {
                let ids = values.iter().copied().chain(inner.iter().map(|it| it.1));
                sample.ids.extend(ids.filter(|it| link::can_be_one(it)).take(VALUES_AT_ONCE).map(Id::new));
            }
        }
        Ok(sample)
    }

    /// A few of the texts in an indexed `field`. It is cheap enough for every run.
    pub async fn of_texts(store: &dyn Scan, collection: &str, field: &str) -> StoreResult<Self> {
        let texts = Query::all().and(field, Test::Is(Kind::Text)).reading([field]).at_most(TEXTS_SAMPLED);
        let rows: Vec<_> = store.scan(collection, texts).await?.try_collect().await?;
        let ids = rows.iter().flat_map(|row| field::texts(row, field)).map(Id::new).collect();
        Ok(Self { ids, ..Self::default() })
    }

    /// The commonest starts of its texts that could be before an id.
    pub fn prefixes(&self) -> Vec<String> {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        self.ids
            .iter()
            .filter_map(|id| prefix_of(id.value().as_str()?))
            .for_each(|it| *counts.entry(it).or_default() += 1);
        let mut prefixes = Vec::from_iter(counts);
        prefixes.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        prefixes.into_iter().take(MOST_PREFIXES).map(|(prefix, _)| prefix.to_owned()).collect()
    }
}

/// Whether any value of `sample` is that of an owner, in whatever form, unless there are no owners.
pub async fn names_an_owner(store: &dyn Scan, link: &Link, sample: &Sample) -> StoreResult<bool> {
    let readings = |id: &Id| {
        let text = plain_text(id.value()).unwrap_or_default();
        let rest = spelt_as(&text[prefix_of(&text).map_or(0, str::len)..]);
        [link.targets(id.value()), id.other_forms(&link.collection), rest, vec![id.clone()]].concat()
    };
    for ids in Vec::from_iter(&sample.ids).chunks(VALUES_AT_ONCE) {
        let values = ids.iter().copied().flat_map(readings).filter(|it| link::can_be_one(it.value()));
        if has_any(store, &link.collection, Query::by(&link.to, values)).await? {
            return Ok(true);
        }
    }
    Ok(sample.ids.is_empty() || !has_any(store, &link.collection, Query::all()).await?)
}
