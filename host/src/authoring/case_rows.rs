//! The rows that a test case gives, from TOML to what a store would have.

use std::collections::BTreeMap;
use std::sync::Arc;

use bson::{Bson, Document, doc};
use jiff::tz::TimeZone;
use toml::{Spanned, Table, Value};

use crate::base::{Error, Moment, Result, Source, did_you_mean};
use crate::record::{Family, Gathering, Layout};

/// By name, one row or a list of rows.
pub type Rows = BTreeMap<Spanned<String>, Value>;

/// The rows belong to the record, whatever their references say. A parent that is named and not given has no field.
pub fn family(
    source: &Source,
    (layout, document): (&Layout, &Document),
    parents: Rows,
    parts: Rows,
    zone: &TimeZone,
) -> Result<Family> {
    let rows = |name: &Spanned<String>, value: Value, what: &str, known: Vec<&str>| {
        let wrong = |error| source.at(name.span(), error);
        if !known.contains(&name.get_ref().as_str()) {
            let error = Error::input(format!("the mapping has no {what} `{}`", name.get_ref()));
            return Err(wrong(error.hint(did_you_mean(name.get_ref(), &known))));
        }
        let one = |(number, item)| match item {
            Value::Table(fields) => Ok(row(format!("test-{number}"), fields, zone)),
            _ => Err(wrong(Error::input("give a table of fields, or a list of those"))),
        };
        (1..)
            .zip(if let Value::Array(items) = value { items } else { vec![value] })
            .map(one)
            .collect::<Result<Vec<_>>>()
    };
    let (mut family, mut gathering) = (Family::assumed(&layout.parents, document), Gathering::default());
    for (name, value) in parents {
        family.set_parent(
            name.get_ref(),
            rows(&name, value, "parent", layout.parents.iter().map(|it| &*it.name).collect())?,
        );
    }
    for (name, value) in parts {
        for row in rows(
            &name,
            value,
            "parts in",
            layout.part_collections().into_iter().map(String::as_str).collect(),
        )? {
            let (row, own) = (
                Arc::new(row),
                layout.parts.iter().enumerate().filter(|it| it.1.collection == *name.get_ref()),
            );
            own.filter(|it| it.1.admits(&row))
                .for_each(|(number, _)| gathering.add(layout, number, &row, zone));
        }
    }
    Ok(Family { parts: gathering.parts, ..family })
}

/// It has `id` unless `fields` have their own. Dates become dates, since a mapping tells them from text.
pub fn row(id: String, fields: Table, zone: &TimeZone) -> Document {
    let stored = |value| converted(value, &|date| Moment::parse(&date, zone).map_or(date.into(), Bson::from));
    let mut row = doc! { "_id": id };
    row.extend(fields.into_iter().map(|(name, value)| (name, stored(value))));
    row
}

/// Dates become text, which is read in the bundle's time zone as a stored one is.
pub fn bson(value: Value) -> Bson {
    converted(value, &Bson::from)
}

fn converted(value: Value, date: &impl Fn(String) -> Bson) -> Bson {
    match value {
        Value::String(text) => text.into(),
        Value::Integer(number) => number.into(),
        Value::Float(number) => number.into(),
        Value::Boolean(flag) => flag.into(),
        Value::Datetime(written) => date(written.to_string()),
        Value::Array(items) => items.into_iter().map(|item| converted(item, date)).collect(),
        Value::Table(fields) => {
            Document::from_iter(fields.into_iter().map(|(name, it)| (name, converted(it, date)))).into()
        }
    }
}
