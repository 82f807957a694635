//! The queries for the rows that name some files. A query can neither follow a `*` nor decode a URL, so for such
//! keys it needs to know how the collection spells them.

use std::collections::{BTreeSet, HashMap};

use bson::Bson;
use futures_util::TryStreamExt;

use crate::record::keys::without_a_query;
use crate::record::{KeyPath, field};
use crate::store::{Index, Query, Scan, StoreResult, Test};

/// Each costs every batch a query. With more, a batch reads the whole collection instead.
const MOST_PATHS: usize = 32;

/// How one collection spells the keys of one entry.
#[derive(Default)]
pub struct KeySpellings {
    /// With a name in place of each `*`. None where there are too many, or no query can spell one.
    pub paths: Option<BTreeSet<String>>,
    /// By key, the URLs that are escaped in none of the usual ways.
    unusual: HashMap<String, BTreeSet<String>>,
    /// Whether any URL has a query or a fragment.
    has_suffixes: bool,
}

impl KeySpellings {
    /// It reads the whole collection if `entry` has a `*` or decodes, and otherwise nothing.
    pub async fn of(store: &dyn Scan, collection: &str, entry: &KeyPath) -> StoreResult<Self> {
        let plain = (!entry.has_a_wildcard()).then(|| entry.path.clone());
        let mut spellings = Self { paths: Some(plain.into_iter().collect()), ..Self::default() };
        if !entry.has_a_wildcard() && entry.decode.is_none() {
            return Ok(spellings);
        }
        let mut rows = store.scan(collection, with_any_key(entry)).await?;
        while let Some(row) = rows.try_next().await? {
            if entry.has_a_wildcard() {
                field::spelt_out(&row, &entry.path).iter().for_each(|names| spellings.add_path(names));
            }
            let urls = field::reach_any(&row, &entry.path).into_iter().filter(|_| entry.decode.is_some());
            urls.for_each(|url| _ = spellings.add_url(entry, url));
        }
        Ok(spellings)
    }

    /// Together they find at least the rows that name one of `keys`. None if only [`with_any_key`] can.
    pub fn queries<'a>(&self, entry: &KeyPath, keys: impl Iterator<Item = &'a str>) -> Option<Vec<Query>> {
        let mut forms = Vec::new();
        for key in keys {
            forms.extend(entry.stored_forms(key));
            forms.extend(self.unusual.get(key).into_iter().flatten().map(Bson::from));
        }
        let urls = forms.iter().filter_map(Bson::as_str).filter(|_| self.has_suffixes);
        let starts = urls.flat_map(|url| [format!("{url}?"), format!("{url}#")]).collect();
        let tests = [Test::In(forms), Test::StartsWith(starts)];
        let at =
            |path: &String| tests.clone().map(|test| Query::all().and(path, test).reading(entry.paths()));
        Some(self.paths.as_ref()?.iter().flat_map(at).filter(|query| !query.matches_nothing()).collect())
    }

    fn add_path(&mut self, names: &[String]) {
        let is_plain = names.iter().all(|name| !name.contains('.') && field::is_path(name));
        self.paths.iter_mut().for_each(|paths| _ = paths.insert(names.join(".")));
        self.paths.take_if(|paths| !is_plain || paths.len() > MOST_PATHS);
    }

    fn add_url(&mut self, entry: &KeyPath, stored: &Bson) -> Option<()> {
        let (key, url) = (entry.key_of(stored)?, stored.as_str()?);
        let bare = &url[..entry.strip.len() + without_a_query(&url[entry.strip.len()..]).len()];
        self.has_suffixes |= bare != url;
        if !entry.stored_forms(&key).contains(&bare.into()) {
            self.unusual.entry(key).or_default().insert(bare.to_owned());
        }
        Some(())
    }
}

/// Every row in which `entry` could find a key.
pub fn with_any_key(entry: &KeyPath) -> Query {
    let test = if entry.has_a_wildcard() || entry.takes_ids {
        Test::Exists
    } else {
        Test::Is(crate::store::Kind::Text)
    };
    super::due::meeting(Query::all().and(entry.fixed_path(), test), &entry.only).reading(entry.paths())
}

pub fn index(entry: &KeyPath) -> Option<Index> {
    let path =
        if entry.has_a_wildcard() { format!("{}.$**", entry.fixed_path()) } else { entry.path.clone() };
    (path != "_id").then(|| Index::on(&format!("dispono_{path}"), &path))
}
