//! How one row refers to another: a part to its owner, or a record to its parent.

use std::fmt::{self, Display};

use bson::{Bson, Document};
use serde::{Deserialize, Serialize};

use super::field;
use crate::base::{Id, plain_text, spelt_as};

#[derive(Clone, Debug)]
pub struct Link {
    /// In the row that refers. It may hold a list of references.
    pub field: String,
    /// That of the row which is referred to.
    pub collection: String,
    /// In the row which is referred to. It may hold a list, and other rows may have the same value.
    pub to: String,
    pub form: Form,
    /// Before a reference that is text.
    pub prefix: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Form {
    /// As the other row has it.
    #[default]
    Value,
    Text,
    #[serde(alias = "DBRef")]
    DbRef,
}

impl Link {
    /// Where a query finds the references. A DBRef is found by its id, since it may also name a database.
    pub fn path(&self) -> String {
        if self.form == Form::DbRef { format!("{}.$id", self.field) } else { self.field.clone() }
    }

    /// What `referred` has at `to`.
    pub fn values_of(&self, referred: &Document) -> Vec<Id> {
        field::reach(referred, &self.to).into_iter().filter(|it| can_be_one(it)).map(Id::new).collect()
    }

    /// What rows have at [`Self::path`] if they refer to `referred`.
    pub fn references_to(&self, referred: &Document) -> Vec<Id> {
        self.values_of(referred).into_iter().filter_map(|value| self.reference_to(value)).collect()
    }

    /// `None` for a value that has no one spelling as text.
    pub fn reference_to(&self, value: Id) -> Option<Id> {
        match self.form {
            Form::Text => plain_text(value.value()).map(|text| Id::new(format!("{}{text}", self.prefix))),
            Form::Value | Form::DbRef => Some(value),
        }
    }

    /// What `row` has at [`Self::path`], as far as it is in the declared form.
    pub fn references_in(&self, row: &Document) -> Vec<Id> {
        field::reach(row, &self.field).into_iter().filter_map(|it| self.reference(it)).map(Id::new).collect()
    }

    /// The values at `to` that `row` could mean.
    pub fn targets_of(&self, row: &Document) -> Vec<Id> {
        field::reach(row, &self.field).into_iter().flat_map(|it| self.targets(it)).collect()
    }

    /// The values at `to` that one `stored` reference could mean. None if it is not in the declared form.
    pub fn targets(&self, stored: &Bson) -> Vec<Id> {
        match self.reference(stored) {
            Some(Bson::String(text)) if self.form == Form::Text => spelt_as(&text[self.prefix.len()..]),
            reference => Vec::from_iter(reference.map(Id::new)),
        }
    }

    fn reference<'a>(&self, stored: &'a Bson) -> Option<&'a Bson> {
        let reference = match (self.form, stored) {
            (Form::Value, _) => stored,
            (Form::Text, Bson::String(text)) if text.starts_with(&self.prefix) => stored,
            (Form::DbRef, Bson::Document(fields))
                if fields.get_str("$ref").is_ok_and(|it| it == self.collection) =>
            {
                fields.get("$id")?
            }
            _ => return None,
        };
        can_be_one(reference).then_some(reference)
    }
}

/// Applications store a null or empty text for "none", which would otherwise join rows that have nothing in common.
pub fn can_be_one(value: &Bson) -> bool {
    *value != Bson::Null && value.as_str() != Some("") && Id::allows(value)
}

/// The start of `text` that could stand before an id, such as `Message$`, `post_` or `gid://app/Post/`.
pub fn prefix_of(text: &str) -> Option<&str> {
    let word = text.find(['_', '-']).filter(|end| *end > 0 && text[..*end].chars().all(char::is_alphabetic));
    text.rfind(['$', ':', '/', '#', '|']).or(word).map(|end| &text[..=end])
}

/// The store remembers it in this form.
impl Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} -> {}.{}", self.path(), self.collection, self.to)?;
        if self.form == Form::Text { write!(f, " as the text {}{{id}}", self.prefix) } else { Ok(()) }
    }
}
