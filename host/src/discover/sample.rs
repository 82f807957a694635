//! The fields of a random sample of one collection, with some of their values.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::discriminant;

use bson::{Bson, Document, RawDocumentBuf, doc};
use futures_util::TryStreamExt;
use mongodb::Database;

use super::names;
use crate::base::value;
use crate::store::{StoreResult, bytes_in_memory};

/// Also the most values that are kept of a field.
const ROWS: usize = 1000;
const MOST_BYTES: usize = 64 << 20;
/// Longer text is neither an id, nor a key, nor a date.
const MOST_TEXT_BYTES: usize = 2000;
const MOST_FIELDS: usize = 300;
const MOST_DEPTH: usize = 5;
/// An object with more names than this, over all rows, has values for names.
const MOST_NAMES: usize = 30;

pub struct Sample {
    pub collection: String,
    pub rows: usize,
    /// By path. A `*` stands for the names of an object that has values for names.
    pub fields: BTreeMap<String, Field>,
}

#[derive(Default)]
pub struct Field {
    /// Without nulls. An object that has fields of its own stands here as an empty one.
    pub values: Vec<Bson>,
    pub is_in_a_list: bool,
}

impl Sample {
    pub async fn of(database: &Database, collection: &str) -> StoreResult<Self> {
        let pipeline = [doc! { "$sample": { "size": ROWS as i64 } }];
        let cursor =
            database.collection::<Document>(collection).aggregate(pipeline).allow_disk_use(true).await?;
        let (mut cursor, mut rows, mut bytes) = (cursor.with_type::<RawDocumentBuf>(), Vec::new(), 0);
        while bytes < MOST_BYTES
            && let Some(raw) = cursor.try_next().await?
        {
            // A malformed row says nothing about the others.
            rows.extend(Document::try_from(raw).inspect(|row| bytes += bytes_in_memory(row)));
        }
        let mut sample = Self { collection: collection.into(), rows: rows.len(), fields: BTreeMap::new() };
        sample.add(&[], &Vec::from_iter(&rows), false);
        Ok(sample)
    }

    /// The fields that a mapping could name anywhere.
    pub fn plain_fields(&self) -> impl Iterator<Item = (&String, &Field)> {
        self.fields.iter().filter(|(path, _)| !path.contains('*'))
    }

    /// `objects` are all that the rows have at the path with these `steps`.
    fn add(&mut self, steps: &[&str], objects: &[&Document], is_in_a_list: bool) {
        let (is_a_map, mut by_name) = (!steps.is_empty() && are_maps(objects), BTreeMap::<_, Vec<_>>::new());
        for (name, value) in
            objects.iter().copied().flatten().filter(|(name, _)| is_a_map || !names::is_a_value(name))
        {
            by_name.entry(if is_a_map { "*" } else { name }).or_default().push(value);
        }
        for (name, values) in by_name {
            let is_a_list = |value: &Bson| value.as_array().is_some_and(|items| !are_ticks(items));
            let (steps, is_in_a_list) =
                ([steps, &[name]].concat(), is_in_a_list || values.iter().copied().any(is_a_list));
            let items = values
                .iter()
                .flat_map(|it| if is_a_list(it) { value::items(it) } else { std::slice::from_ref(*it) });
            let items = Vec::from_iter(items.filter(|it| **it != Bson::Null));
            let inner = |value: &'_ Bson| value.as_document().is_some_and(|it| !it.contains_key("$ref"));
            let kept = |value: &&Bson| match value {
                Bson::String(text) if text.len() > MOST_TEXT_BYTES => Bson::Undefined,
                Bson::Binary(binary) if binary.bytes.len() > MOST_TEXT_BYTES => Bson::Undefined,
                _ if inner(value) => Document::new().into(),
                _ => (*value).clone(),
            };
            if self.fields.len() < MOST_FIELDS {
                self.fields.insert(
                    steps.join("."),
                    Field { values: items.iter().take(ROWS).map(kept).collect(), is_in_a_list },
                );
            }
            if steps.len() < MOST_DEPTH {
                self.add(
                    &steps,
                    &Vec::from_iter(items.iter().filter(|it| inner(it)).filter_map(|it| it.as_document())),
                    is_in_a_list,
                );
            }
        }
    }
}

/// As .NET stores a time with its offset.
fn are_ticks(items: &[Bson]) -> bool {
    matches!(items, [Bson::Int64(ticks), Bson::Int32(_)] if *ticks > 1 << 56)
}

/// Whether the names in `objects` are values, such as users or sizes, and so must not be shown.
fn are_maps(objects: &[&Document]) -> bool {
    let all: BTreeSet<&String> = objects.iter().flat_map(|it| it.keys()).collect();
    let mut values = objects.iter().flat_map(|it| it.values()).filter(|it| **it != Bson::Null);
    let first = values.next().map(discriminant);
    let are_alike = values.all(|it| Some(discriminant(it)) == first);
    let are_text = first == Some(discriminant(&Bson::String(String::new())));
    // Optional text fields are common, and a map of text seldom holds a date, an id or a key.
    let differ = objects.iter().any(|it| it.len() < all.len()) && !are_text;
    let are_objects = first == Some(discriminant(&Bson::Document(Document::new())));
    all.len() > MOST_NAMES
        || all.iter().any(|name| names::is_a_value(name))
        || all.len() > 1
            && are_alike
            && (differ || are_objects)
            && !all.iter().any(|name| names::is_compound(name))
}

/// `998 of 1,000`
pub fn share(count: usize, all: usize) -> String {
    let spelt = |number: usize| {
        if number < 1000 { number.to_string() } else { format!("{},{:03}", number / 1000, number % 1000) }
    };
    format!("{} of {}", spelt(count), spelt(all))
}
