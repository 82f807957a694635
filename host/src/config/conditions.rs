//! `only`, as the config writes it.

use std::collections::BTreeMap;

use bson::Bson;
use toml::{Value, toml};

use super::fields::Field;
use crate::base::{Error, Result};
use crate::record::conditions::{Conditions, Wanted};

pub type Only = Option<BTreeMap<Field, Value>>;

pub fn of(only: &Only) -> Result<Conditions> {
    only.iter().flatten().map(|(path, value)| Ok((path.0.clone(), wanted(&path.0, value)?))).collect()
}

fn wanted(path: &str, value: &Value) -> Result<Wanted> {
    let plain = |value: &Value| match value {
        Value::String(text) => Some(Bson::from(text)),
        Value::Integer(number) => Some(Bson::from(number)),
        Value::Boolean(flag) => Some(Bson::from(flag)),
        _ => None,
    };
    let wanted = match value {
        Value::Table(test) if *test == toml! { exists = true } => Some(Wanted::NotNull),
        Value::Table(test) if *test == toml! { exists = true even_null = true } => Some(Wanted::Exists),
        Value::Array(values) if !values.is_empty() => {
            values.iter().map(plain).collect::<Option<_>>().map(Wanted::OneOf)
        }
        other => plain(other).map(|value| Wanted::OneOf(vec![value])),
    };
    wanted.ok_or_else(|| {
        Error::input(format!("`only` cannot test `{path}` in that way")).hint(
            "give text, a whole number, a boolean, a list of those, or `{ exists = true }`. Put a dotted path in quotes",
        )
    })
}
