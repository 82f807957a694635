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

    pub fn template(&self) -> Option<&Template> {
        if let Kind::Files(template) = &self.kind { Some(template) } else { None }
    }

    /// The values by which rows name the record `id`.
    pub fn references_to(&self, id: &Id) -> Vec<Id> {
        let is_text = matches!(self.kind, Kind::Rows { as_text: true, .. });
        plain_text(id.value()).filter(|_| is_text).map(Id::new).into_iter().chain([id.clone()]).collect()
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

/// None where platforms could spell it in several ways.
pub fn plain_text(value: &Bson) -> Option<String> {
    match value {
        Bson::String(_) | Bson::ObjectId(_) => Some(Id::new(value).to_string()),
        Bson::Binary(binary) => binary.to_uuid().ok().map(|uuid| uuid.to_string()),
        number => field::whole(number).map(|number| number.to_string()),
    }
}

/// Every id of which `text` is the [`plain_text`].
pub fn spelt_as(text: &str) -> Vec<Id> {
    Id::readings(text).into_iter().filter(|id| plain_text(id.value()).as_deref() == Some(text)).collect()
}

fn is_a_plain_prefix(prefix: &str) -> bool {
    !prefix.split('/').rev().skip(1).any(|part| ["", ".", ".."].contains(&part))
}
