//! The fields whose values are ids in another collection, as lookups in the database show.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use bson::{Bson, Document, doc};
use mongodb::Database;
use mongodb::error::ErrorKind;

use super::names;
use super::sample::{Field, Sample, share};
use crate::base::{Id, spelt_as, value};
use crate::record::link::{self, Form, prefix_of};
use crate::store::StoreResult;

/// Of each field. Only one that has a match among these is looked up whole.
const VALUES_TRIED_FIRST: usize = 8;
const VALUES_AT_ONCE: usize = 10_000;
const MOST_ID_BYTES: usize = 200;
/// For one lookup. It can take a whole collection, where a field has no index.
const PATIENCE: Duration = Duration::from_secs(10);
const OUT_OF_TIME: i32 = 50;

/// A field by which rows could be known.
#[derive(Clone)]
pub struct Target {
    pub collection: String,
    pub path: String,
}

pub struct Reference {
    pub collection: String,
    pub path: String,
    pub is_in_a_list: bool,
    pub target: Target,
    pub form: Form,
    /// Whether text has something before the id. It is given only if it is made of the target's name.
    pub prefix: Option<Option<String>>,
    pub matches: usize,
    pub evidence: String,
}

/// A form, and the prefix that goes with it.
type Spelling = (u8, String);

/// `files` are the targets in GridFS. Also returns the targets that took too long to search.
pub async fn all(
    database: &Database,
    samples: &[Sample],
    files: &[Target],
) -> StoreResult<(Vec<Reference>, Vec<Target>)> {
    let (mut references, mut slow) = (Vec::new(), Vec::new());
    for target in samples.iter().flat_map(targets).chain(files.iter().cloned()) {
        let is_a_file = files.iter().any(|it| it.collection == target.collection);
        let fields = samples.iter().flat_map(|sample| {
            sample.fields.iter().map(move |(path, field)| (&sample.collection, path, field))
        });
        let fields = Vec::from_iter(fields.filter(|(collection, path, field)| {
            let is_itself = (*collection, *path) == (&target.collection, &target.path);
            // Small numbers are ids everywhere, so only its name can tell whose they are.
            let are_numbers = field.values.iter().any(|it| value::number(it).is_some());
            !is_itself
                && (*path != "_id" || is_a_file)
                && (!are_numbers || names::speaks_of(path, &target.collection))
        }));
        let first = |field: &Field| {
            Vec::from_iter(
                field
                    .values
                    .iter()
                    .take(VALUES_TRIED_FIRST)
                    .flat_map(|it| readings(it, &target))
                    .map(|it| it.1),
            )
        };
        let Some(there) =
            present(database, &target, fields.iter().flat_map(|it| first(it.2)).collect()).await?
        else {
            slow.push(target);
            continue;
        };
        for (collection, path, field) in
            fields.into_iter().filter(|it| first(it.2).iter().any(|id| there.contains(id)))
        {
            let ids = field.values.iter().flat_map(|it| readings(it, &target)).map(|it| it.1).collect();
            let there = present(database, &target, ids).await?.unwrap_or_default();
            references.extend(Reference::of((collection, path, field), &target, &there));
        }
    }
    Ok((references, slow))
}

fn targets(sample: &Sample) -> Vec<Target> {
    let is_one = |(path, field): &(&String, &Field)| {
        let distinct = HashSet::<Id>::from_iter(field.values.iter().map(Id::new)).len();
        *path == "_id"
            || names::ends_in(path, names::IDS)
                && !field.is_in_a_list
                && !path.contains('.')
                && distinct == sample.rows
    };
    sample
        .plain_fields()
        .filter(is_one)
        .map(|(path, _)| Target { collection: sample.collection.clone(), path: path.clone() })
        .collect()
}

/// The ids that `stored` could stand for, each with the way in which it would.
fn readings(stored: &Bson, target: &Target) -> Vec<(Spelling, Id)> {
    let plainly = |form: Form, id: &Bson| vec![((form as u8, String::new()), Id::new(id))];
    match stored {
        Bson::Document(fields) if fields.get_str("$ref").is_ok_and(|it| it == target.collection) => fields
            .get("$id")
            .filter(|id| link::can_be_one(id))
            .map_or(Vec::new(), |id| plainly(Form::DbRef, id)),
        Bson::String(text) if !text.is_empty() && text.len() <= MOST_ID_BYTES => {
            let after = |prefix: &str| {
                let ids = spelt_as(&text[prefix.len()..])
                    .into_iter()
                    .filter(|id| id.value() != stored && link::can_be_one(id.value()));
                // Any text may be a small number.
                let ids = ids.filter(|id| {
                    value::whole(id.value()).is_none()
                        || names::speaks_of(prefix, &target.collection)
                        || prefix.is_empty()
                });
                Vec::from_iter(ids.map(|id| ((Form::Text as u8, prefix.to_owned()), id)))
            };
            [plainly(Form::Value, stored), after(""), prefix_of(text).map(after).unwrap_or_default()].concat()
        }
        Bson::ObjectId(_) | Bson::Binary(_) | Bson::Int32(_) | Bson::Int64(_) => plainly(Form::Value, stored),
        _ => Vec::new(),
    }
}

/// Those of `ids` that `target` has. `None` if that takes too long to find out.
async fn present(database: &Database, target: &Target, ids: HashSet<Id>) -> StoreResult<Option<HashSet<Id>>> {
    let (rows, mut there) = (database.collection::<Document>(&target.collection), HashSet::new());
    for ids in Vec::from_iter(ids).chunks(VALUES_AT_ONCE) {
        match rows.distinct(&target.path, doc! { &target.path: { "$in": ids } }).max_time(PATIENCE).await {
            Err(cause) if matches!(&*cause.kind, ErrorKind::Command(it) if it.code == OUT_OF_TIME) => {
                return Ok(None);
            }
            found => there.extend(found?.into_iter().map(Id::new)),
        }
    }
    Ok(Some(there))
}

impl Reference {
    /// `None` unless most of the field's values are `there`.
    fn of(
        (collection, path, field): (&String, &String, &Field),
        target: &Target,
        there: &HashSet<Id>,
    ) -> Option<Self> {
        let mut counts: BTreeMap<Spelling, usize> = BTreeMap::new();
        for value in &field.values {
            let found = readings(value, target).into_iter().find(|(_, id)| there.contains(id));
            found.into_iter().for_each(|(spelling, _)| *counts.entry(spelling).or_default() += 1);
        }
        let all: usize = counts.values().sum();
        let ((form, prefix), matches) =
            counts.into_iter().max_by_key(|it| it.1).filter(|_| 2 * all > field.values.len())?;
        let form = [Form::Value, Form::Text, Form::DbRef].into_iter().find(|it| *it as u8 == form)?;
        let what = if target.path == "_id" { "ids".into() } else { format!("values of `{}`", target.path) };
        let how = match form {
            Form::Value => "",
            Form::Text if prefix.is_empty() => ", as text",
            Form::Text => ", as text after a prefix",
            Form::DbRef => ", as DBRefs",
        };
        let others = if all > matches {
            format!(", and {} more are in another form", all - matches)
        } else {
            String::new()
        };
        let is_its_name = |prefix: &String| {
            crate::base::names::nearly_same(
                prefix.trim_end_matches(|c: char| !c.is_alphabetic()),
                &target.collection,
            )
        };
        Some(Self {
            collection: collection.clone(),
            path: path.clone(),
            is_in_a_list: field.is_in_a_list,
            target: target.clone(),
            form,
            prefix: (!prefix.is_empty()).then(|| Some(prefix).filter(is_its_name)),
            matches,
            evidence: format!(
                "{} values are {what} in `{}`{how}{others}",
                share(matches, field.values.len()),
                target.collection
            ),
        })
    }
}
