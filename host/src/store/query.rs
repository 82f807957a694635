//! The few reads and writes that the phases need.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use bson::{Bson, Document};
use sha2::{Digest, Sha256};

use super::{StoreError, StoreResult};
use crate::base::{Id, Moment, is_off};

/// Like MongoDB's operators, these look through lists: one matching item is enough.
#[derive(Clone, Debug)]
pub enum Test {
    In(Vec<Bson>),
    Exists,
    Is(Kind),
    /// A date later than this one.
    After(Moment),
    /// A date, a number or an ObjectId above this one, and of its type.
    Over(Bson),
    /// Likewise, but not above it.
    UpTo(Bson),
    /// Text that starts with one of these.
    StartsWith(Vec<String>),
    AtLeast(i64),
    /// A number above zero.
    Positive,
    /// Also true of a missing field, and of a value of another type.
    Not(Box<Test>),
}

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    List,
    EmptyList,
    Date,
    Text,
    Number,
}

/// The rows that pass every test.
#[derive(Clone, Debug, Default)]
pub struct Query {
    pub tests: Vec<(String, Test)>,
    /// Fields to return besides `_id`, and all of them by default. A store may return the whole top-level one.
    pub fields: Option<Vec<String>>,
    /// Also returns the top-level fields that are those but for their spelling.
    pub reads_alike: bool,
    /// In place of the collection's own.
    pub collation: Option<Collation>,
    pub limit: Option<usize>,
    /// A text `_id`, or a field that holds a whole number.
    pub order: Option<String>,
    /// For a scan with no `order`: from the greatest `_id` down.
    pub is_backwards: bool,
    /// Sees only what no change of primary can undo. Not for a transaction.
    pub is_durable: bool,
}

#[derive(Clone, Debug)]
pub struct Index {
    pub name: String,
    pub paths: Vec<String>,
    /// The rows that it covers and, unless that is as their collection does, how it compares text.
    pub only: Query,
}

/// Rows are addressed by `_id`. A write is refused unless each id matches exactly one row: otherwise a
/// shard, a collation or another writer has made it mean something else than the caller read.
#[derive(Clone, Debug)]
pub enum Write {
    /// Refused if an id is taken.
    Insert(Vec<Document>),
    /// Replaces each row, or inserts it.
    Put(Vec<Document>),
    Replace(Vec<Document>),
    Update(Vec<(Vec<Bson>, Change)>),
    Delete(Vec<Bson>),
    /// Passes over an id that matches no row.
    DeleteIfThere(Vec<Bson>),
    /// Leaves the rows as they are, but conflicts with any other write to them.
    Fence(Vec<Bson>),
}

#[derive(Clone, Debug, Default)]
pub struct Change {
    /// Values by dotted path.
    pub set: Document,
    pub unset: Vec<String>,
    pub add: Option<(String, i32)>,
}

impl Change {
    pub fn setting(set: Document) -> Self {
        Self { set, ..Self::default() }
    }
}

impl Write {
    pub fn update<V: Into<Bson>>(ids: impl IntoIterator<Item = V>, change: Change) -> Self {
        Self::Update(vec![(ids.into_iter().map(Into::into).collect(), change)])
    }

    pub fn delete<V: Into<Bson>>(ids: impl IntoIterator<Item = V>) -> Self {
        Self::Delete(ids.into_iter().map(Into::into).collect())
    }

    /// How many rows it may match.
    pub(super) fn meant(&self) -> RangeInclusive<usize> {
        let distinct = |ids: &Vec<Bson>| HashSet::<Id>::from_iter(ids.iter().map(Id::new)).len();
        let most = match self {
            Self::Insert(rows) | Self::Put(rows) | Self::Replace(rows) => rows.len(),
            Self::Update(groups) => groups.iter().map(|(ids, _)| distinct(ids)).sum(),
            Self::Delete(ids) | Self::DeleteIfThere(ids) | Self::Fence(ids) => distinct(ids),
        };
        if matches!(self, Self::DeleteIfThere(_)) { 0..=most } else { most..=most }
    }
}

pub(super) fn check_count(collection: &str, meant: RangeInclusive<usize>, matched: usize) -> StoreResult<()> {
    if meant.contains(&matched) || is_off("a write's count") {
        return Ok(());
    }
    let cause = if matched > *meant.end() {
        "two shards may have the same `_id`"
    } else {
        "a row is gone, or would lose its shard key"
    };
    Err(StoreError::Refused(format!(
        "in `{collection}`, a write meant for {} matched {matched} rows: {cause}",
        meant.end()
    )))
}

impl Test {
    pub fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }
}

impl Query {
    pub fn all() -> Self {
        Self::default()
    }

    pub fn by<V: Into<Bson>>(path: &str, values: impl IntoIterator<Item = V>) -> Self {
        Self::all().and_by(path, values)
    }

    pub fn by_id<V: Into<Bson>>(ids: impl IntoIterator<Item = V>) -> Self {
        Self::by("_id", ids)
    }

    /// Those of `ids` that still pass this query's tests, with all their fields.
    pub fn among(&self, ids: &[Id]) -> Self {
        Self { tests: [Self::by_id(ids).tests, self.tests.clone()].concat(), ..Self::all() }
    }

    pub fn and_by<V: Into<Bson>>(self, path: &str, values: impl IntoIterator<Item = V>) -> Self {
        self.and(path, Test::In(values.into_iter().map(Into::into).collect()))
    }

    pub fn and(mut self, path: &str, test: Test) -> Self {
        self.tests.push((path.to_owned(), test));
        self
    }

    /// Returns only the top-level fields that hold these paths.
    pub fn reading(self, paths: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let root = |path: &str| crate::record::field::root(path).to_owned();
        Self { fields: Some(paths.into_iter().map(|path| root(path.as_ref())).collect()), ..self }
    }

    /// Like [`Self::reading`], but a row that has one of the fields in another spelling shows that too.
    pub fn reading_alike(self, paths: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self { reads_alike: true, ..self.reading(paths) }
    }

    pub fn ids_only(self) -> Self {
        Self { fields: Some(Vec::new()), ..self }
    }

    pub fn compared_by(self, collation: Option<Collation>) -> Self {
        Self { collation, ..self }
    }

    pub fn at_most(self, limit: usize) -> Self {
        Self { limit: Some(limit), ..self }
    }

    pub fn ordered_by(self, path: &str) -> Self {
        Self { order: Some(path.to_owned()), ..self }
    }

    pub fn matches_nothing(&self) -> bool {
        self.tests.iter().any(|(_, test)| match test {
            Test::In(values) => values.is_empty(),
            Test::StartsWith(starts) => starts.is_empty(),
            _ => false,
        })
    }
}

impl Index {
    pub fn on(name: &str, path: &str) -> Self {
        Self { name: name.to_owned(), paths: vec![path.to_owned()], only: Query::all() }
    }

    /// For queries that compare text by `collation`, which no other index can serve.
    pub fn compared_by(self, collation: Collation) -> Self {
        let digest = Sha256::digest(Id::new(collation.0.clone()).bytes());
        let name = format!("{}_{}", self.name, hex::encode(&digest[..4]));
        Self { name, paths: self.paths, only: self.only.compared_by(Some(collation)) }
    }

    pub fn only(self, only: Query) -> Self {
        Self { only, ..self }
    }
}

/// A collection's rules for comparing text, where that is not byte for byte.
#[derive(Clone, Debug, PartialEq)]
pub struct Collation(pub(super) Document);

impl Collation {
    /// It ignores letter case, accents and spaces.
    pub fn loose() -> Self {
        Self(bson::doc! { "locale": "en", "strength": 1, "alternate": "shifted", "maxVariable": "space" })
    }
}
