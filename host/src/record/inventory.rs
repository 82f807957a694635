//! Every copy of a record's content.

use std::collections::BTreeSet;

use bson::{Bson, Document};

use super::derived::DerivedCopy;
use super::layout::Versions;
use super::{Layout, Unreadable, field, spelling};
use crate::base::{Id, value};

#[derive(Clone, Debug, Default)]
pub struct Inventory {
    pub versions: Vec<Version>,
    pub keys: BTreeSet<String>,
    /// One for each of the layout's, in its order.
    pub derived: Vec<DerivedCopy>,
}

#[derive(Clone, Debug)]
pub struct Version {
    pub id: Id,
    pub key: String,
    pub digest: Option<Id>,
    pub renditions: Vec<String>,
}

impl Inventory {
    pub fn of(layout: &Layout, document: &Document, rows: &[Document]) -> Result<Self, Unreadable> {
        let derived =
            layout.derived.iter().map(|it| layout.copy_of(it, document)).collect::<Result<_, _>>()?;
        let mut own_keys = Vec::new();
        for path in &layout.keys {
            own_keys.extend(keys_at(document, path)?);
            no_keys_near(document, path, |spelt| layout.reads(spelt))?;
        }
        let Some(place) = &layout.versions else {
            return Ok(Self { versions: Vec::new(), keys: own_keys.into_iter().collect(), derived });
        };
        let versions = rows.iter().map(|row| {
            no_keys_near(row, &place.rendition_keys, |spelt| spelt == place.key)
                .and(Version::of(place, row))
                .map_err(|cause| format!("version `{}`: {cause}", Id::of(row)))
        });
        let versions = versions.collect::<Result<Vec<_>, _>>()?;
        let keys: BTreeSet<String> = versions.iter().flat_map(Version::keys).cloned().collect();
        // Sharing is judged by versions alone, so nobody can tell who else needs such a key.
        if let Some(key) = own_keys.iter().find(|key| !keys.contains(*key)) {
            return Err(format!("the document points to `{key}`, which none of its versions names"));
        }
        Ok(Self { versions, keys, derived })
    }
}

impl Version {
    pub fn of(place: &Versions, row: &Document) -> Result<Self, Unreadable> {
        let key = field::text(row, &place.key)?.ok_or_else(|| field::missing(&place.key))?;
        Ok(Self {
            id: Id::of(row),
            key: key.to_owned(),
            digest: field::get(row, &place.digest)?.cloned().map(Id::new),
            renditions: keys_at(row, &place.rendition_keys)?,
        })
    }

    /// The digest of its object, where that is spelt in hex.
    pub fn sha256(&self) -> Option<String> {
        let text = self.digest.as_ref()?.value().as_str()?.to_ascii_lowercase();
        let digits = text.strip_prefix("sha256:").unwrap_or(&text);
        (digits.len() == 64 && digits.bytes().all(|digit| digit.is_ascii_hexdigit()))
            .then(|| digits.to_owned())
    }

    pub fn keys(&self) -> impl Iterator<Item = &String> {
        [&self.key].into_iter().chain(&self.renditions)
    }
}

/// Content whose key is in a field that is nearly `path` would stay behind.
fn no_keys_near(row: &Document, path: &str, is_read: impl Fn(&str) -> bool) -> Result<(), Unreadable> {
    let is_new =
        |key: &Bson| key.as_str().is_some_and(|it| !it.is_empty()) && !field::reach(row, path).contains(&key);
    let has_keys =
        |(spelt, value): &(String, &Bson)| !is_read(spelt) && value::items(value).iter().any(is_new);
    let near = spelling::near_misses(row, path).into_iter().find(has_keys);
    near.map_or(Ok(()), |(spelt, _)| Err(spelling::misspelt(&spelt, path)))
}

/// Like [`field::reach`], but a value of the wrong shape is an error, since it may point to content.
fn keys_at(document: &Document, path: &str) -> Result<Vec<String>, Unreadable> {
    fn walk(value: &Bson, path: &str, depth: usize, keys: &mut Vec<String>) -> Result<(), String> {
        match (value, path.split('.').nth(depth)) {
            (Bson::Null, _) => {}
            (Bson::Array(items), _) => {
                items.iter().try_for_each(|item| walk(item, path, depth, keys))?;
            }
            (Bson::String(key), None) => keys.push(key.clone()),
            (Bson::Document(fields), Some(name)) => {
                fields.get(name).map_or(Ok(()), |inner| walk(inner, path, depth + 1, keys))?;
            }
            (other, rest) => {
                let here = path.split('.').take(depth).collect::<Vec<_>>().join(".");
                let wanted = if rest.is_some() { "a document" } else { "text" };
                return Err(field::wrong_type(&here, other, wanted));
            }
        }
        Ok(())
    }
    let mut keys = Vec::new();
    document.get(field::root(path)).map_or(Ok(()), |value| walk(value, path, 1, &mut keys))?;
    Ok(keys)
}
