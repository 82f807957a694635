//! A stage of redaction: some fields that go before their record does.

use bson::{Bson, Document};
use sha2::{Digest, Sha256};

use super::dating::Dating;
use super::{FamilyPath, Unreadable, field};
use crate::base::{Id, Line};

#[derive(Clone, Debug)]
pub struct RedactionStage {
    /// A digest of its fields, so that a stage which gains one is due again.
    pub name: String,
    /// None for a stage that only an erasure request brings about.
    pub dating: Option<Dating>,
    pub fields: Vec<RedactedField>,
    pub line: Line,
}

#[derive(Clone, Debug)]
pub struct RedactedField {
    pub at: FamilyPath,
    /// What takes the value's place. In text, `{id}` stands for the id of the row.
    pub with: Option<Bson>,
}

impl RedactionStage {
    pub fn new(fields: Vec<RedactedField>, dating: Option<Dating>, line: Line) -> Self {
        let mut names = Vec::from_iter(fields.iter().map(|it| it.at.to_string()));
        names.sort();
        Self { name: short_digest(&Id::new(names)), dating, fields, line }
    }

    /// What is noted once this stage is done for `document`. It changes with the date, since a period then starts
    /// anew, or another document has taken the id.
    pub fn receipt_for(&self, document: &Document) -> Option<String> {
        let dates = self.dating.as_ref()?.date.paths().flat_map(|path| field::reach(document, path));
        Some(short_digest(&Id::new(Bson::from_iter(dates.cloned().chain([self.name.clone().into()])))))
    }
}

impl RedactedField {
    /// Returns the values that it has taken out of `row`.
    pub fn apply(&self, row: &mut Document) -> Result<Vec<Bson>, Unreadable> {
        field::every(row, &self.at.path)?;
        let with = self.with.as_ref().map(|with| match with {
            Bson::String(text) => text.replace("{id}", &Id::of(row).to_string()).into(),
            other => other.clone(),
        });
        let mut taken = Vec::new();
        take(row, &self.at.path, with.as_ref(), &mut taken);
        Ok(taken)
    }

    /// Whether it leaves no two rows with the same value.
    pub fn keeps_rows_apart(&self) -> bool {
        self.with.as_ref().and_then(Bson::as_str).is_some_and(|text| text.contains("{id}"))
    }
}

fn take(row: &mut Document, path: &str, with: Option<&Bson>, taken: &mut Vec<Bson>) {
    let (step, rest) = path.split_once('.').map_or((path, None), |(step, rest)| (step, Some(rest)));
    for name in Vec::from_iter(row.keys().filter(|name| step == "*" || *name == step).cloned()) {
        match (rest, with) {
            (None, None) => taken.extend(row.remove(&name)),
            _ => row.get_mut(&name).into_iter().for_each(|value| take_within(value, rest, with, taken)),
        }
    }
}

/// A list stays a list, since the application expects one.
fn take_within(value: &mut Bson, rest: Option<&str>, with: Option<&Bson>, taken: &mut Vec<Bson>) {
    match (value, rest, with) {
        (Bson::Array(items), ..) => items.iter_mut().for_each(|item| take_within(item, rest, with, taken)),
        (Bson::Document(inner), Some(rest), _) => take(inner, rest, with, taken),
        (value, None, Some(with)) if *value != Bson::Null && value != with => {
            taken.push(std::mem::replace(value, with.clone()))
        }
        _ => {}
    }
}

pub fn short_digest(value: &Id) -> String {
    hex::encode(&Sha256::digest(value.bytes())[..8])
}

#[cfg(test)]
mod tests {
    use bson::doc;

    use super::*;

    fn applied(path: &str, with: Option<&str>, mut row: Document) -> Result<Document, Unreadable> {
        let field =
            RedactedField { at: FamilyPath { of: None, path: path.into() }, with: with.map(Bson::from) };
        field.apply(&mut row)?;
        assert_eq!(field.apply(&mut row.clone()), Ok(Vec::new()));
        Ok(row)
    }

    #[test]
    fn a_path_goes_through_lists_and_wildcards_and_adds_no_field() {
        let row =
            doc! { "_id": 7, "to": [{ "mail": ["a", "b"], "n": 1 }, { "n": 2 }, { "mail": null }, null] };
        let expected =
            doc! { "_id": 7, "to": [{ "mail": ["x7", "x7"], "n": 1 }, { "n": 2 }, { "mail": null }, null] };
        assert_eq!(applied("to.mail", Some("x{id}"), row.clone()), Ok(expected));
        assert_eq!(
            applied("to.mail", None, row),
            Ok(doc! { "_id": 7, "to": [{ "n": 1 }, { "n": 2 }, {}, null] })
        );
        let row = doc! { "by": { "a": { "ip": 1, "n": 1 }, "b": [{ "ip": 2 }] } };
        assert_eq!(applied("by.*.ip", None, row), Ok(doc! { "by": { "a": { "n": 1 }, "b": [{}] } }));
    }

    #[test]
    fn a_value_on_the_way_is_an_error_since_it_may_be_what_is_meant() {
        let cause = applied("address.street", None, doc! { "address": "1 Main Street" }).unwrap_err();
        assert!(cause.contains("`address` is") && !cause.contains("Main"), "{cause}");
    }
}
