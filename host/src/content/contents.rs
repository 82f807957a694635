//! All the content stores of a job, as one. Each key goes to the store that it names.

use std::collections::HashMap;

use super::{Chunks, ContentStore, Expectations, Presence, Removal, Revision, Warrant, forms, side_by_side};
use crate::base::Result;
use crate::record::keys::start_of_keys;
use crate::store::Index;

/// One table of the config, opened.
pub struct Place {
    /// None for `[content]`.
    pub name: Option<String>,
    pub store: Box<dyn ContentStore>,
    pub expected: Expectations,
    /// What its keys start with outside of it.
    start: String,
}

/// The first is the main one.
pub struct Contents(Vec<Place>);

impl Place {
    pub fn new(name: Option<String>, store: Box<dyn ContentStore>, expected: Expectations) -> Self {
        Self { start: start_of_keys(name.as_deref()), name, store, expected }
    }

    /// As the config spells it.
    pub fn table(&self) -> String {
        self.name.as_ref().map_or("[content]".into(), |name| format!("[contents.{name}]"))
    }

    /// One of its keys as the store sees it.
    pub fn inner<'k>(&self, key: &'k str) -> &'k str {
        key.strip_prefix(&self.start).unwrap_or(key)
    }

    /// The reverse of [`Self::inner`].
    pub fn outer(&self, key: &str) -> String {
        format!("{}{key}", self.start)
    }
}

/// The methods are those of [`ContentStore`], for keys of any store.
impl Contents {
    pub fn new(places: Vec<Place>) -> Self {
        Self(places)
    }

    /// It has the keys that name no other store, and the derived files.
    pub fn main(&self) -> &Place {
        &self.0[0]
    }

    pub fn places(&self) -> impl Iterator<Item = &Place> {
        self.0.iter()
    }

    pub fn place_of(&self, key: &str) -> &Place {
        self.0.iter().rfind(|place| key.starts_with(&place.start)).unwrap_or(self.main())
    }

    /// Whether each of `keys` has a file.
    pub async fn contain(&self, keys: &[&str]) -> Result<Vec<bool>> {
        let one = |key| self.place_of(key).store.contains(self.place_of(key).inner(key));
        side_by_side(keys.iter().copied().map(one).collect()).await
    }

    pub async fn look(&self, keys: &[&str]) -> Result<Vec<Presence>> {
        self.in_order(keys, async |place, keys| place.store.look(keys).await).await
    }

    /// See [`forms::meant_by`].
    pub async fn meant_by(&self, keys: &[&str]) -> Result<Vec<Option<String>>> {
        self.in_order(keys, async |place, keys| forms::meant_by(&*place.store, keys).await).await
    }

    /// Whether each of `keys` is the start of others, as a folder's name is.
    pub async fn are_folders(&self, keys: &[&str]) -> Result<Vec<bool>> {
        let ask = async |place: &Place, keys: &[&str]| {
            let listings =
                place.store.under(&Vec::from_iter(keys.iter().map(|key| format!("{key}/")))).await?;
            Ok(listings.iter().map(|it| it.as_ref().is_ok_and(|keys| !keys.is_empty())).collect())
        };
        self.in_order(keys, ask).await
    }

    pub async fn read_only(&self, keys: &[&str]) -> Result<Vec<String>> {
        let mut all = Vec::new();
        for place in self.places() {
            let own = self.keys_in(place, keys);
            if !own.is_empty() {
                all.extend(place.store.read_only(&own).await?.iter().map(|key| place.outer(key)));
            }
        }
        Ok(all)
    }

    pub async fn revisions(&self, key: &str) -> Result<Vec<Revision>> {
        let place = self.place_of(key);
        place.store.revisions(place.inner(key)).await
    }

    pub async fn read<'a>(&'a self, key: &str, revision: &Revision) -> Result<Chunks<'a>> {
        let place = self.place_of(key);
        place.store.read(place.inner(key), revision).await
    }

    /// Where a later store fails as a whole, the answers of the earlier ones are not lost.
    pub async fn destroy(&self, warrant: Warrant) -> Result<Vec<Removal>> {
        let (keys, is_first) =
            (Vec::from_iter(warrant.keys().iter().map(String::as_str)), std::cell::Cell::new(true));
        let destroy = async |place: &Place, keys: &[&str]| match (
            place.store.destroy(warrant.for_one_store(&place.start, keys)).await,
            is_first.replace(false),
        ) {
            (Err(cause), false) => Ok(vec![Removal::Failed(cause.message); keys.len()]),
            (removals, _) => removals,
        };
        self.in_order(&keys, destroy).await
    }

    /// The locks on `keys`, and under the `prefixes` of the main store.
    pub async fn locks(&self, keys: &[&str], prefixes: &[&str]) -> Result<HashMap<String, String>> {
        let mut all = HashMap::new();
        for place in self.places() {
            let prefixes = if place.name.is_none() { prefixes } else { &[] };
            let own = self.keys_in(place, keys);
            if !own.is_empty() || !prefixes.is_empty() {
                all.extend(
                    place
                        .store
                        .locks(&own, prefixes)
                        .await?
                        .into_iter()
                        .map(|(key, cause)| (place.outer(&key), cause)),
                );
            }
        }
        Ok(all)
    }

    pub fn collections(&self) -> Vec<(String, Index)> {
        self.places().flat_map(|place| place.store.collections()).collect()
    }

    /// Those of `keys` that are in `place`, as it sees them.
    pub fn keys_in<'k>(&self, place: &Place, keys: &[&'k str]) -> Vec<&'k str> {
        keys.iter().filter(|key| self.place_of(key).name == place.name).map(|key| place.inner(key)).collect()
    }

    /// An answer for each of `keys`, in their order, where `ask` gives those of one store.
    async fn in_order<T>(
        &self,
        keys: &[&str],
        ask: impl AsyncFn(&Place, &[&str]) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let mut answers = HashMap::new();
        for place in self.places() {
            let own = self.keys_in(place, keys);
            if !own.is_empty() {
                answers.insert(&place.name, ask(place, &own).await?.into_iter());
            }
        }
        Ok(keys.iter().filter_map(|key| answers.get_mut(&self.place_of(key).name)?.next()).collect())
    }
}

#[cfg(any(test, feature = "lab"))]
impl From<Box<dyn ContentStore>> for Contents {
    fn from(store: Box<dyn ContentStore>) -> Self {
        Self(vec![Place::new(None, store, Expectations::default())])
    }
}
