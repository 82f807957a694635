//! A kind of row that belongs to a record, and goes with it.

use bson::Document;

use super::date_field::DateField;
use super::keys::KeyPath;
use super::link::Link;
use super::{Unreadable, field, row_kind};
use crate::base::Line;

/// Text of this length is a random id, which no record of another kind has too.
const RANDOM_ID_BYTES: usize = 16;

#[derive(Clone, Debug)]
pub struct Part {
    pub collection: String,
    /// The position of the part that it belongs to, which comes before it. None where that is the record.
    pub owner: Option<usize>,
    /// From the part to its owner.
    pub link: Link,
    /// The text that a row must have at each of these paths, where the collection serves other kinds of owner
    /// too. An empty list is the user's word that it does not.
    pub only: Option<Vec<(String, String)>>,
    pub date: Option<DateField>,
    pub holds: Vec<String>,
    pub keys: Vec<KeyPath>,
    /// The paths that are read of each row, for this and for every other use of the collection.
    pub paths: Vec<String>,
    pub line: Line,
}

impl Part {
    /// Whether `row` is of the kind that `only` asks for, or nearly.
    pub fn admits(&self, row: &Document) -> bool {
        row_kind::admits(self.only.as_deref().unwrap_or_default(), row)
    }

    /// Why `row` may belong to an owner of another kind that only has the same id.
    pub fn doubt_about(&self, row: &Document) -> Option<Unreadable> {
        let is_random = || field::texts(row, &self.link.field).any(|id| id.len() >= RANDOM_ID_BYTES);
        if self.only.as_ref().map_or_else(is_random, Vec::is_empty) {
            return None;
        }
        let only = self.only.as_deref().unwrap_or_default();
        let (name, kind) = row_kind::other_kind(only, row, &self.link.field, &self.link.collection)?;
        Some(format!(
            "`{name}` is `{kind:.80}`, so it may belong to something else: say which rows are parts with `only`, or \
             write `only = {{}}` if all are"
        ))
    }

    /// The paths that tell whose a row is.
    pub fn owner_paths(&self) -> Vec<String> {
        row_kind::paths(self.only.as_deref().unwrap_or_default(), &self.link.field)
    }
}
