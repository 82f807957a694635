//! Every copy of a record's content.

use std::collections::{BTreeMap, BTreeSet};

use bson::Document;

use super::derived::DerivedCopy;
use super::keys::{self, KeyPath};
use super::layout::Versions;
use super::parts::Parts;
use super::plugin::{self, Plugin};
use super::{Layout, Unreadable, field};
use crate::base::Id;

#[derive(Clone, Debug, Default)]
pub struct Inventory {
    pub versions: Vec<Version>,
    pub keys: BTreeSet<String>,
    /// One for each of the layout's, in its order, and then one for each plugin and each collection of its parts.
    pub derived: Vec<DerivedCopy>,
    /// By the name of the field.
    pub for_plugins: BTreeMap<String, Vec<String>>,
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
        let derived = layout.derived.iter().map(|it| layout.copy_of(it, document));
        let derived =
            derived.chain(layout.plugins.iter().map(Plugin::pending).map(Ok)).collect::<Result<_, _>>()?;
        let own = layout.fields_for_plugins().filter(|it| it.of.is_none());
        let for_plugins = own.map(|it| (it.to_string(), plugin::values_in([document], &it.path))).collect();
        let own_keys = layout.keys_in(&layout.keys, document)?;
        let Some(place) = &layout.versions else {
            return Ok(Self {
                versions: Vec::new(),
                keys: own_keys.into_iter().collect(),
                derived,
                for_plugins,
            });
        };
        let versions = rows.iter().map(|row| {
            keys::none_near(row, &place.rendition_keys, |spelt| spelt == place.key)
                .and(Version::of(place, row))
                .map_err(|cause| format!("version `{}`: {cause}", Id::of(row)))
        });
        let versions = versions.collect::<Result<Vec<_>, _>>()?;
        let keys: BTreeSet<String> = versions.iter().flat_map(Version::keys).cloned().collect();
        // Sharing is judged by versions alone, so nobody can tell who else needs such a key.
        if let Some(key) = own_keys.iter().find(|key| !keys.contains(*key)) {
            return Err(format!("the document points to `{key}`, which none of its versions names"));
        }
        keys.iter().try_for_each(|key| layout.check_store_of(key))?;
        Ok(Self { versions, keys, derived, for_plugins })
    }

    /// Adds the keys of `parts`, even of those that stay, and brings the account of their rows up to date.
    pub fn note_parts(&mut self, layout: &Layout, parts: &Parts) {
        self.keys.extend(parts.rows.iter().flat_map(|row| &row.keys).cloned());
        self.derived.retain(|copy| copy.parts.is_none());
        self.derived
            .extend(layout.part_collections().into_iter().map(|collection| parts.account(collection)));
        for field in layout.fields_for_plugins().filter(|it| it.of.is_some()) {
            let rows = parts
                .distinct()
                .into_iter()
                .filter(|row| Some(&row.collection) == field.of.as_ref() && !row.is_shared);
            self.for_plugins
                .insert(field.to_string(), plugin::values_in(rows.map(|row| &*row.fields), &field.path));
        }
    }
}

impl Version {
    pub fn of(place: &Versions, row: &Document) -> Result<Self, Unreadable> {
        let key = field::text(row, &place.key)?.ok_or_else(|| field::missing(&place.key))?;
        Ok(Self {
            id: Id::of(row),
            key: key.to_owned(),
            digest: field::get(row, &place.digest)?.cloned().map(Id::new),
            renditions: keys::all_in(&[KeyPath::plain(&place.rendition_keys)], row, |_| true)?,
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
