//! Everything that the samples of a database suggest.

use bson::{Bson, doc};
use mongodb::Database;
use serde::Serialize;

use super::dates::{self, Date};
use super::keys::{self, Key};
use super::names;
use super::references::{self, Reference, Target};
use super::sample::{Sample, share};
use crate::base::{Error, Result, did_you_mean, value};
use crate::record::{hold_names, is_ordinary};
use crate::store::StoreError;

pub struct Survey {
    pub database: String,
    pub(super) collections: Vec<Collection>,
    pub(super) references: Vec<Reference>,
    /// The fields in which references could not be looked for in time, as `collection.path`.
    pub unsearched: Vec<String>,
}

pub(super) struct Collection {
    pub name: String,
    pub dates: Vec<Date>,
    pub keys: Vec<Key>,
    /// Each path with its evidence.
    pub holds: Vec<(String, String)>,
    pub periods: Vec<(String, String)>,
}

/// The serialised form is part of `--json`.
#[derive(Serialize)]
pub struct Clue<'a> {
    pub collection: &'a str,
    pub field: &'a str,
    /// `date`, `reference`, `hold`, `period` or `key`.
    pub seems: &'static str,
    pub evidence: &'a str,
}

impl Survey {
    /// Of the collections `wanted`, or else of all. `progress` hears of each as its turn comes.
    pub async fn of(database: &Database, wanted: &[String], progress: &dyn Fn(&str)) -> Result<Self> {
        let listing = database
            .list_collection_names()
            .filter(doc! { "type": "collection" })
            .authorized_collections(true);
        let mut all = listing.await.map_err(StoreError::from)?;
        all.sort();
        let buckets = all.iter().filter(|name| {
            name.strip_suffix(".files").is_some_and(|it| all.contains(&format!("{it}.chunks")))
        });
        let files = Vec::from_iter(buckets.flat_map(|name| {
            ["_id", "filename"].map(|path| Target { collection: name.clone(), path: path.into() })
        }));
        all.retain(|name| is_ordinary(name) && name != "dispositions");
        if let Some(name) = wanted.iter().find(|name| !all.contains(name)) {
            let error = Error::input(format!(
                "`{}` has no collection `{name}` that could be governed",
                database.name()
            ));
            return Err(error.hint(did_you_mean(name, &Vec::from_iter(all.iter().map(String::as_str)))));
        }
        let mut samples = Vec::new();
        for name in all.iter().filter(|name| wanted.is_empty() || wanted.contains(name)) {
            progress(name);
            samples.push(Sample::of(database, name).await?);
        }
        samples.retain(|sample| sample.rows > 0);
        if samples.is_empty() {
            return Err(Error::input(format!("`{}` has no documents", database.name()))
                .hint("check the database's name in the URL"));
        }
        progress("the references");
        let (references, slow) = references::all(database, &samples, &files).await?;
        let (in_gridfs, mut references): (Vec<_>, Vec<_>) =
            references.into_iter().partition(|it| !is_ordinary(&it.target.collection));
        references.retain(|it| !it.path.contains('*'));
        Ok(Self {
            database: database.name().into(),
            collections: samples.iter().map(|sample| Collection::of(sample, &in_gridfs)).collect(),
            references,
            unsearched: slow.iter().map(|it| format!("{}.{}", it.collection, it.path)).collect(),
        })
    }

    pub fn clues(&self) -> Vec<Clue<'_>> {
        let mut clues = Vec::new();
        for Collection { name: collection, dates, keys, holds, periods } in &self.collections {
            let references = self.references.iter().filter(|it| it.collection == *collection);
            let all = (dates.iter().map(|it| ("date", &it.path, &it.evidence)))
                .chain(references.map(|it| ("reference", &it.path, &it.evidence)))
                .chain(holds.iter().map(|(path, evidence)| ("hold", path, evidence)))
                .chain(periods.iter().map(|(path, evidence)| ("period", path, evidence)))
                .chain(keys.iter().map(|it| ("key", &it.path, &it.evidence)));
            clues.extend(all.map(|(seems, field, evidence)| Clue { collection, field, seems, evidence }));
        }
        clues
    }
}

impl Collection {
    fn of(sample: &Sample, in_gridfs: &[Reference]) -> Self {
        let dates = dates::all(sample);
        let (mut holds, mut periods) = (Vec::<(String, String)>::new(), Vec::new());
        for (path, field) in sample.plain_fields() {
            let count = |test: fn(&Bson) -> bool| field.values.iter().filter(|it| test(it)).count();
            let is_inside_a_hold = holds.iter().any(|(outer, _)| crate::record::field::within(path, outer));
            if path.rsplit('.').next().is_some_and(hold_names::is_like_a_hold) && !is_inside_a_hold {
                let set = count(|it| *it != Bson::Boolean(false) && it.as_str() != Some(""));
                holds.push((
                    path.clone(),
                    format!("its name is that of a hold, and it is set {set} times in the sample"),
                ));
            }
            let numbers = count(|it| value::whole(it).is_some());
            if numbers > 0
                && names::has_any(path, names::PERIODS)
                && dates.iter().all(|date| date.path != *path)
            {
                periods.push((
                    path.clone(),
                    format!(
                        "its name is that of a period, and {} values are whole numbers",
                        share(numbers, field.values.len())
                    ),
                ));
            }
        }
        Self { name: sample.collection.clone(), dates, keys: keys::all(sample, in_gridfs), holds, periods }
    }
}
