//! Copies that other systems derive from a record, and how to tell whose they are.

use bson::{Bson, Document};
use serde::{Deserialize, Serialize};

use super::{CopyOutcome, Unreadable, field, row_kind};
use crate::base::{Id, plain_text, spelt_as};

const ID: &str = "{id}";
const TENANT: &str = "{tenant}";

#[derive(Clone, Debug)]
pub struct Derived {
    pub name: String,
    pub kind: Kind,
}

#[derive(Clone, Debug)]
pub enum Kind {
    /// Rows whose `field` has the record's id, or that id as text.
    Rows {
        collection: String,
        field: String,
        as_text: bool,
        /// The text that a row must have at each of these paths, where the collection serves other kinds of record too.
        only: Vec<(String, String)>,
    },
    Files(Template),
}

/// A key prefix with the record's id in it.
#[derive(Clone, Debug)]
pub struct Template {
    head: String,
    /// Never empty, so that `12` is told from `123`.
    tail: String,
}

/// One kind of derived copy or of part, in a record's inventory. The serialised form is stored, and logged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DerivedCopy {
    pub name: String,
    /// The collection, or the record's own prefix.
    pub place: String,
    pub outcome: CopyOutcome,
    /// The rows or keys that were deleted.
    pub count: u64,
    /// Those that are kept for another record.
    pub shared: u64,
    /// Set where it accounts for the record's parts, and for nothing that was derived.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parts: Option<OfParts>,
    /// The hash of the plugin whose word the outcome is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plugin: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OfParts {
    /// Those in one collection.
    Rows,
    /// The files that went in the earlier steps of a large family. They are too many for one list.
    Files,
}

impl DerivedCopy {
    pub fn pending(name: &str, place: &str, parts: Option<OfParts>) -> Self {
        Self {
            name: name.into(),
            place: place.into(),
            outcome: CopyOutcome::Pending,
            count: 0,
            shared: 0,
            parts,
            plugin: None,
        }
    }

    /// Gives it the outcome that follows from its counts.
    pub fn settle(&mut self, count: u64, shared: u64) {
        (self.count, self.shared) = (count, shared);
        self.outcome = match (count, shared) {
            (_, 1..) => CopyOutcome::Shared,
            (1.., _) => CopyOutcome::Deleted,
            _ => CopyOutcome::Absent,
        };
    }
}

impl Derived {
    pub fn may_overlap(&self, other: &Self) -> bool {
        match (&self.kind, &other.kind) {
            (Kind::Rows { collection, .. }, Kind::Rows { collection: other, .. }) => collection == other,
            (Kind::Files(one), Kind::Files(other)) => {
                let [one, other] = [one, other].map(|it| it.head.split(TENANT).next().unwrap_or_default());
                one.starts_with(other) || other.starts_with(one)
            }
            _ => false,
        }
    }

    pub(super) fn copy_of(
        &self,
        document: &Document,
        tenant: impl Fn() -> Result<Option<Bson>, Unreadable>,
    ) -> Result<DerivedCopy, Unreadable> {
        let spelt = |what: &str, value: Option<&Bson>| {
            value
                .and_then(plain_text)
                .ok_or_else(|| format!("`{}` needs its {what} as text, and it has no such {what}", self.name))
        };
        let place = match &self.kind {
            Kind::Rows { collection, as_text: false, .. } => collection.clone(),
            Kind::Rows { collection, .. } => spelt("id", document.get("_id")).map(|_| collection.clone())?,
            Kind::Files(Template { head, tail }) => {
                let head = match head.contains(TENANT) {
                    true => head.replace(TENANT, &spelt("tenant", tenant()?.as_ref())?),
                    false => head.clone(),
                };
                let prefix = format!("{head}{}{tail}", spelt("id", document.get("_id"))?);
                if !is_a_plain_prefix(&prefix) {
                    return Err(format!(
                        "its prefix `{prefix:.200}` for `{}` is not a plain path",
                        self.name
                    ));
                }
                prefix
            }
        };
        Ok(DerivedCopy::pending(&self.name, &place, None))
    }

    pub fn rows(&self) -> Option<(&String, &String)> {
        if let Kind::Rows { collection, field, .. } = &self.kind { Some((collection, field)) } else { None }
    }

    pub fn template(&self) -> Option<&Template> {
        if let Kind::Files(template) = &self.kind { Some(template) } else { None }
    }

    /// The values by which rows name the record `id`.
    pub fn references_to(&self, id: &Id) -> Vec<Id> {
        let is_text = matches!(self.kind, Kind::Rows { as_text: true, .. });
        plain_text(id.value()).filter(|_| is_text).map(Id::new).into_iter().chain([id.clone()]).collect()
    }

    /// Whether `row` is of the kind that `only` asks for, or nearly.
    pub fn admits(&self, row: &Document) -> bool {
        let Kind::Rows { only, .. } = &self.kind else { return false };
        row_kind::admits(only, row)
    }

    /// The paths that tell whose a row is.
    pub fn paths(&self) -> Vec<String> {
        let Kind::Rows { field, only, .. } = &self.kind else { return Vec::new() };
        row_kind::paths(only, field)
    }

    /// Why `row` may belong to a record of another kind that only has the same id, as `commentable_type` tells
    /// beside `commentable_id`. `records` is the collection of this kind.
    pub fn doubt_about(&self, row: &Document, records: &str) -> Option<Unreadable> {
        let Kind::Rows { collection, field, only, .. } = &self.kind else { return None };
        let (name, kind) = row_kind::other_kind(only, row, field, records)?;
        Some(format!(
            "the row `{}` of `{collection}` has its id, but `{name}` is `{kind:.80}`: say which rows are its own with `only` in `[[derived]]`",
            Id::of(row)
        ))
    }

    /// The ids of every record that `row` could be derived from.
    pub fn owners_of(&self, row: &Document) -> Vec<Id> {
        let (Kind::Rows { field, as_text, .. }, true) = (&self.kind, self.admits(row)) else {
            return Vec::new();
        };
        let values = field::reach(row, field).into_iter().filter(|value| Id::allows(value));
        match as_text {
            true => values
                .flat_map(|value| value.as_str().map_or_else(|| vec![Id::new(value)], spelt_as))
                .collect(),
            false => values.map(Id::new).collect(),
        }
    }
}

impl Template {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (head, tail) = text.split_once(ID).ok_or_else(|| format!("the prefix has no `{ID}`"))?;
        if head.replacen(TENANT, "", 1).contains(['{', '}']) || tail.contains(['{', '}']) {
            return Err(format!("a prefix has `{ID}` once, and may have `{TENANT}` before it"));
        }
        if tail.chars().next().is_none_or(char::is_alphanumeric) {
            return Err(format!(
                "the prefix needs a `/`, a `.` or the like after `{ID}`, or record 12 would match 123"
            ));
        }
        if !is_a_plain_prefix(text) {
            return Err(
                "the prefix is not a plain path: it starts at the content's `url`, with no `/`".into()
            );
        }
        Ok(Self { head: head.into(), tail: tail.into() })
    }

    /// The ids of every record, of any tenant, under whose prefix `key` could lie.
    pub fn owners_of(&self, key: &str) -> Vec<Id> {
        let (start, after_tenant) =
            self.head.split_once(TENANT).map_or((&*self.head, None), |(a, b)| (a, Some(b)));
        let Some(rest) = key.strip_prefix(start) else { return Vec::new() };
        let rests = match after_tenant {
            Some(part) => splits(rest, part).map(|(_, rest)| rest).collect(),
            None => vec![rest],
        };
        rests.into_iter().flat_map(|rest| splits(rest, &self.tail)).flat_map(|(id, _)| spelt_as(id)).collect()
    }
}

/// What comes before and after each place where `text` has `part`.
fn splits<'a>(text: &'a str, part: &str) -> impl Iterator<Item = (&'a str, &'a str)> {
    text.char_indices().filter_map(move |(at, _)| Some((&text[..at], text[at..].strip_prefix(part)?)))
}

fn is_a_plain_prefix(prefix: &str) -> bool {
    !prefix.split('/').rev().skip(1).any(|part| ["", ".", ".."].contains(&part))
}
