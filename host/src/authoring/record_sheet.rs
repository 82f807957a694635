//! Records in a spreadsheet: a row for each, and a column for each fact that rules can read.

use std::collections::BTreeMap;

use bson::Document;
use toml::{Spanned, Value};

use super::case_record::Record;
use crate::base::names::{folded, letters, nearly_same, same_name};
use crate::base::table::{Row, Table};
use crate::base::{Error, Moment, Result, Source, did_you_mean};
use crate::policy::Vocabulary;
use crate::record::AttributeType;

const FACTS: [&str; 11] = [
    "id",
    "class",
    "state",
    "action",
    "schedule",
    "created",
    "due",
    "stored due",
    "holds",
    "tenant",
    "dossier",
];
/// Columns for people alone.
const REMARKS: [&str; 5] = ["notes", "note", "comments", "comment", "description"];

#[derive(Clone, Copy, PartialEq)]
enum Column<'a> {
    Fact(&'a str),
    Event(&'a str),
    Attribute(&'a str, AttributeType),
}

pub struct RecordSheet<'a> {
    table: &'a Table,
    vocabulary: &'a Vocabulary,
    columns: Vec<(usize, Column<'a>)>,
    /// One for each column that is not read.
    pub unread: Vec<Error>,
}

/// The names by which the header is told from other rows.
pub fn headings(vocabulary: &Vocabulary) -> Vec<&str> {
    let own = vocabulary.events.iter().chain(vocabulary.attributes.keys()).map(String::as_str);
    FACTS.into_iter().chain(own).collect()
}

impl<'a> RecordSheet<'a> {
    /// The caller reads the columns `others` itself.
    pub fn new(table: &'a Table, vocabulary: &'a Vocabulary, others: &[&str]) -> Result<Self> {
        table.required("class", "each record needs its class")?;
        let events = vocabulary.events.iter().map(|name| ("events", name.as_str(), Column::Event(name)));
        let attributes = vocabulary
            .attributes
            .iter()
            .map(|(name, it)| ("attrs", name.as_str(), Column::Attribute(name, it.kind)));
        let known = Vec::from_iter(
            FACTS
                .map(|name| ("record", name, Column::Fact(name)))
                .into_iter()
                .chain(events)
                .chain(attributes),
        );
        let mut sheet = Self { table, vocabulary, columns: Vec::new(), unread: Vec::new() };
        for (at, heading) in table.header.cells.iter().enumerate() {
            let wrong = |error| table.at(&table.header, Some(at), error);
            let mut meant = Vec::from_iter(known.iter().filter(|(group, name, _)| {
                same_name(heading, name) && !others.iter().any(|it| same_name(heading, it))
                    || same_name(heading, &format!("{group}.{name}"))
            }));
            // A trigger has two spellings, and either will do.
            meant.dedup_by_key(|(group, name, _)| (*group, folded(name)));
            match meant[..] {
                [(.., column)] if sheet.columns.iter().any(|it| it.1 == *column) => {
                    return Err(wrong(
                        Error::input(format!("there are two columns `{heading}`")).hint("keep one of them"),
                    ));
                }
                [(.., column)] => sheet.columns.push((at, *column)),
                [(one, name, _), (other, ..), ..] => {
                    return Err(wrong(
                        Error::input(format!("`{heading}` could be two things"))
                            .hint(format!("write `{one}.{name}` or `{other}.{name}`")),
                    ));
                }
                [] if heading.is_empty()
                    || others.iter().chain(&REMARKS).any(|it| same_name(heading, it)) => {}
                [] => {
                    let names = Vec::from_iter(known.iter().map(|it| it.1).chain(others.iter().copied()));
                    let error = wrong(
                        Error::input(format!("the bundle reads no column `{heading:.60}`"))
                            .hint(did_you_mean(heading, &names)),
                    );
                    // To pass over `Hold` or `Clsoed` would change the decisions.
                    let is_a_slip = |name: &&str| {
                        nearly_same(name, heading)
                            || name.len() > 4
                                && strsim::damerau_levenshtein(&letters(name), &letters(heading)) <= 1
                    };
                    if names.iter().any(is_a_slip) {
                        return Err(error);
                    }
                    sheet.unread.push(error);
                }
            }
        }
        Ok(sheet)
    }

    /// In the standard layout. Also returns, by name, the parents that have some of its attributes.
    pub fn record(&self, row: &Row) -> Result<(Document, BTreeMap<String, Document>)> {
        self.table.check_width(row)?;
        let mut record = Record { id: Some(format!("line {}", row.line)), ..Record::default() };
        for (at, column) in self.columns.iter().filter(|(at, _)| !row.cell(*at).is_empty()) {
            let (text, named) = (row.cell(*at), |name: &str| Spanned::new(0..0, name.to_owned()));
            let date = || self.date(row, *at).map(|it| Value::from(it.to_string()));
            match *column {
                Column::Fact("id") => {
                    record.id = self.table.check_id(row, Some(*at)).map(|()| Some(text.into()))?
                }
                Column::Fact("class") => record.class = text.into(),
                Column::Fact("state") => record.state = Some(text.into()),
                Column::Fact("action") => record.action = Some(folded(text)),
                Column::Fact("schedule")
                    if self.vocabulary.schedules.as_ref().is_some_and(|it| it.get(text).is_some()) =>
                {
                    record.schedule = Some(text.into())
                }
                Column::Fact("schedule") => record.schedule = Some(list(text).into()),
                Column::Fact("created") => record.created = Some(date()?),
                Column::Fact("holds") if flag(text) == Some(false) || same_name(text, "none") => {}
                Column::Fact("holds") => record.holds = Some(list(text).into()),
                Column::Fact("tenant") => record.tenant = Some(text.into()),
                Column::Fact("dossier") => record.dossier = Some(text.into()),
                Column::Fact(_) => record.due = Some(date()?),
                Column::Event(name) => _ = record.events.insert(named(name), date()?),
                Column::Attribute(name, AttributeType::Datetime) => {
                    _ = record.attrs.insert(named(name), date()?)
                }
                Column::Attribute(name, kind) => {
                    let value =
                        attribute(text, kind).map_err(|error| self.table.at(row, Some(*at), error))?;
                    record.attrs.insert(named(name), value);
                }
            }
        }
        record.document(&Source::named("".as_ref()), self.vocabulary)
    }

    pub fn date(&self, row: &Row, column: usize) -> Result<Moment> {
        let text = row.cell(column);
        self.vocabulary.typed_date(text).map_err(|cause| {
            let error =
                Error::input(format!("`{text:.40}` under `{}` {cause}", self.table.header.cell(column)));
            self.table.at(row, Some(column), error.hint("write it like 2031-01-01"))
        })
    }
}

pub fn list(text: &str) -> Vec<String> {
    text.split([',', ';', '\n']).map(str::trim).filter(|it| !it.is_empty()).map(String::from).collect()
}

pub fn flag(text: &str) -> Option<bool> {
    match folded(text).as_str() {
        "true" | "yes" | "y" | "x" | "1" => Some(true),
        "false" | "no" | "n" | "0" | "-" => Some(false),
        _ => None,
    }
}

fn attribute(text: &str, kind: AttributeType) -> Result<Value> {
    // `1.500` is one and a half in one country, and fifteen hundred in another.
    let is_grouped = |it: &&str| {
        it.rsplit_once(['.', ','])
            .is_some_and(|(whole, rest)| rest.len() == 3 && whole.len() <= 3 && whole != "0")
    };
    let (value, wanted) = match kind {
        AttributeType::String | AttributeType::Datetime => (Some(text.into()), ""),
        AttributeType::Strings => (Some(list(text).into()), ""),
        AttributeType::Long => {
            (text.parse::<i64>().ok().map(Value::from), "a whole number, with no separator for thousands")
        }
        AttributeType::Bool => (flag(text).map(Value::from), "`yes` or `no`"),
        AttributeType::Decimal => {
            let number = Some(text)
                .filter(|it| !is_grouped(it))
                .and_then(|it| it.replace(',', ".").parse::<f64>().ok());
            (number.map(Value::from), "a number with no separator for thousands, such as 1500 or 1.5")
        }
    };
    value.ok_or_else(|| Error::input(format!("`{text:.40}` is not {wanted}")))
}
