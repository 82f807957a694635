//! `keys`, as the config writes them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use toml::{Spanned, Value};

use super::conditions::{self, Only};
use super::fields::Field;
use crate::base::{Error, Result, Source, did_you_mean};
use crate::record::KeyPath;
use crate::record::keys::Decode;

/// Whether each content store knows its files by their ids. `[content]` is under `None`.
pub type Stores = BTreeMap<Option<String>, bool>;

/// One entry, or a list of them.
#[derive(Deserialize, Serialize)]
#[serde(try_from = "Value")]
pub struct Keys(Vec<Entry>);

#[derive(Serialize)]
#[serde(untagged)]
enum Entry {
    Plain(String),
    Table(Table),
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Table {
    path: String,
    store: Option<String>,
    strip: Option<String>,
    decode: Option<Decode>,
    prefix: Option<String>,
    others: Option<Others>,
    only: Only,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Others {
    Error,
    Ignore,
}

impl TryFrom<Value> for Keys {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let entry = |item: Value| match item {
            Value::String(path) => check(&path).map(|()| Entry::Plain(path)),
            Value::Table(_) => {
                let table: Table =
                    item.try_into().map_err(|cause| format!("in `keys`, {}", cause.message()))?;
                check(&table.path).map(|()| Entry::Table(table))
            }
            _ => Err(
                r#"expected a field, a table such as `{ path = "url", strip = "/" }`, or a list of those"#
                    .into(),
            ),
        };
        let items = if let Value::Array(items) = value { items } else { vec![value] };
        items.into_iter().map(entry).collect::<Result<_, _>>().map(Self)
    }
}

/// Any step but the first may be a `*`.
pub fn check(path: &str) -> Result<(), String> {
    let steps = path
        .split('.')
        .enumerate()
        .map(|(number, step)| if number > 0 && step == "*" { "any" } else { step });
    Field::try_from(Vec::from_iter(steps).join("."))
        .map(drop)
        .map_err(|cause| Field::try_from(path.to_owned()).err().unwrap_or(cause))
}

pub fn read(source: &Source, keys: &Spanned<Keys>, stores: &Stores) -> Result<Vec<KeyPath>> {
    let all = keys.get_ref().0.iter().map(|entry| entry.read(stores));
    let mut all = all.collect::<Result<Vec<_>>>().map_err(|error| source.at(keys.span(), error))?;
    let others = all.clone();
    for entry in &mut all {
        let is_longer =
            |it: &&KeyPath| it.path == entry.path && it.only.is_empty() && it.strip.len() > entry.strip.len();
        entry.longer_strips = others.iter().filter(is_longer).map(|it| it.strip.clone()).collect();
    }
    Ok(all)
}

impl Entry {
    fn read(&self, stores: &Stores) -> Result<KeyPath> {
        let takes_ids = |store: &Option<String>| stores.get(store).copied().unwrap_or(false);
        let Table { path, store, strip, decode, prefix, others, only } = match self {
            Self::Plain(path) => return Ok(KeyPath { takes_ids: takes_ids(&None), ..KeyPath::plain(path) }),
            Self::Table(table) => table,
        };
        if let Some(name) = store.as_ref().filter(|_| !stores.contains_key(store)) {
            let known = Vec::from_iter(stores.keys().flatten().map(String::as_str));
            let hint = format!(
                "add `[contents.{name}]` with its `url`, or correct the name: {}",
                did_you_mean(name, &known)
            );
            return Err(Error::input(format!(
                "`{path}` is in the store `{name}`, which the config does not have"
            ))
            .hint(hint));
        }
        let (strip, prefix, only) =
            (strip.clone().unwrap_or_default(), prefix.clone().unwrap_or_default(), conditions::of(only)?);
        if others.is_some() && strip.is_empty() && only.is_empty() {
            let error =
                Error::input(format!("`others` has no effect: the entry takes every value of `{path}`"));
            return Err(error.hint("say with `strip` or `only` which values are keys"));
        }
        let (store, decode, ignores_others) = (store.clone(), *decode, *others == Some(Others::Ignore));
        Ok(KeyPath {
            takes_ids: takes_ids(&store),
            store,
            strip,
            decode,
            prefix,
            only,
            ignores_others,
            ..KeyPath::plain(path)
        })
    }
}
