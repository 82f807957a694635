//! What a mapping's `only` asks of a row.

use bson::{Bson, Document};

use super::field;
use crate::base::Id;

#[derive(Clone, Debug)]
pub enum Wanted {
    NotNull,
    /// Even a null, as for MongoDB's `$exists`.
    Exists,
    OneOf(Vec<Bson>),
}

/// By path.
pub type Conditions = Vec<(String, Wanted)>;

pub fn are_met(conditions: &Conditions, row: &Document) -> bool {
    conditions.iter().all(|(path, wanted)| match wanted {
        Wanted::NotNull => field::exists(row, path) && !field::reach(row, path).contains(&&Bson::Null),
        Wanted::Exists => field::exists(row, path),
        Wanted::OneOf(values) => (field::reach(row, path).into_iter())
            .any(|found| values.iter().any(|value| Id::new(value) == Id::new(found))),
    })
}

pub fn paths(conditions: &Conditions) -> impl Iterator<Item = &String> {
    conditions.iter().map(|(path, _)| path)
}
