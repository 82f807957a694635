//! Copies that other systems derive from a record, and how to tell whose they are.

use bson::{Bson, Document};
use serde::{Deserialize, Serialize};

use super::{CopyOutcome, Id, Layout, Unreadable, field};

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

/// One kind of derived copy, in a record's inventory. The serialised form is stored, and logged.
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
}

impl Derived {
    pub fn copy_of(&self, layout: &Layout, document: &Document) -> Result<DerivedCopy, Unreadable> {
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
                    true => head.replace(TENANT, &spelt("tenant", layout.tenant_of(document)?.as_ref())?),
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
        Ok(DerivedCopy { name: self.name.clone(), place, outcome: CopyOutcome::Pending, count: 0, shared: 0 })
    }

    pub fn rows(&self) -> Option<(&String, &String)> {
        if let Kind::Rows { collection, field, .. } = &self.kind { Some((collection, field)) } else { None }
    }

    /// The ids of every record that `row` could be derived from.
    pub fn owners_of(&self, row: &Document) -> Vec<Id> {
        let Kind::Rows { field, as_text, .. } = &self.kind else { return Vec::new() };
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
        if head.replace(TENANT, "").contains(['{', '}']) || tail.contains(['{', '}']) {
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

    /// How much of `prefix` comes before the id, if this template made it for `id`.
    pub fn head_length(&self, prefix: &str, id: &Id) -> Option<usize> {
        Some(prefix.strip_suffix(&self.tail)?.strip_suffix(&plain_text(id.value())?)?.len())
    }

    /// The ids of every record that a key could belong to, from what follows its head.
    pub fn owners_of(&self, rest: &str) -> Vec<Id> {
        let ends = rest.char_indices().map(|(at, _)| at).filter(|at| rest[*at..].starts_with(&self.tail));
        ends.flat_map(|end| spelt_as(&rest[..end])).collect()
    }
}

/// None where platforms could spell it in several ways.
pub fn plain_text(value: &Bson) -> Option<String> {
    match value {
        Bson::String(_) | Bson::ObjectId(_) => Some(Id::new(value).to_string()),
        Bson::Binary(binary) => binary.to_uuid().ok().map(|uuid| uuid.to_string()),
        number => field::whole(number).map(|number| number.to_string()),
    }
}

fn spelt_as(text: &str) -> Vec<Id> {
    Id::readings(text).into_iter().filter(|id| plain_text(id.value()).as_deref() == Some(text)).collect()
}

fn is_a_plain_prefix(prefix: &str) -> bool {
    !prefix.split('/').rev().skip(1).any(|part| ["", ".", ".."].contains(&part))
}
