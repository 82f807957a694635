//! What a purge plugin is told of a record.

use bson::Document;

use super::derived::DerivedCopy;
use super::{FamilyPath, field};
use crate::base::plain_text;

/// The `place` of a plugin's copy, in a record's account.
const PLACE: &str = "plugin";

#[derive(Clone, Debug)]
pub struct Plugin {
    pub name: String,
    pub fields: Vec<FamilyPath>,
    /// Where the ids of a record's copies are, unless they have its own.
    pub ids: Option<FamilyPath>,
}

impl Plugin {
    pub fn paths(&self) -> impl Iterator<Item = &FamilyPath> {
        self.fields.iter().chain(&self.ids)
    }

    pub fn pending(&self) -> DerivedCopy {
        DerivedCopy::pending(&self.name, PLACE, None)
    }

    pub fn has_yet_to_purge(&self, copy: &DerivedCopy) -> bool {
        copy.name == self.name && copy.place == PLACE && !copy.outcome.is_settled()
    }
}

/// The values at `path` in all of `rows`, as text.
pub fn values_in<'a>(rows: impl IntoIterator<Item = &'a Document>, path: &str) -> Vec<String> {
    let values = rows.into_iter().flat_map(|row| field::reach_any(row, path));
    values.map(|value| plain_text(value).unwrap_or_else(|| field::in_words(value))).collect()
}
