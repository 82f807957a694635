//! The rows that count each object's references.

use std::collections::{BTreeSet, HashMap};

use bson::{Bson, Document};

use super::pass::Pass;
use crate::record::{Id, Layout, Objects, Version, field};
use crate::store::{Query, Read, StoreResult};

pub struct Object {
    pub id: Id,
    /// Set where the row is another layout's: that one's position in the job.
    pub foreign: Option<usize>,
    pub tenant: Option<Id>,
    pub digest: Option<Id>,
    /// `None` if the count is missing, or no whole number.
    pub refs: Option<i32>,
}

/// Every tenant's rows for each key.
pub type ObjectsByKey = HashMap<String, Vec<Object>>;

pub async fn read(layout: &Layout, reader: &dyn Read, keys: &BTreeSet<&str>) -> StoreResult<ObjectsByKey> {
    let mut objects = ObjectsByKey::new();
    let Some(place) = &layout.objects else { return Ok(objects) };
    let paths = [&place.tenant, &place.digest, &place.key, &place.refs];
    for row in
        reader.find(&place.collection, &Query::by(&place.key, keys.iter().copied()).reading(paths)).await?
    {
        for key in field::reach(&row, &place.key).into_iter().filter_map(Bson::as_str) {
            objects.entry(key.to_owned()).or_default().push(Object::of(place, &row));
        }
    }
    Ok(objects)
}

/// All layouts keep their content in one place, so another's counts protect a key too, and need its tombstone.
pub async fn read_all(
    pass: &Pass<'_>,
    layout: &Layout,
    reader: &dyn Read,
    keys: &BTreeSet<&str>,
) -> StoreResult<ObjectsByKey> {
    let mut objects = read(layout, reader, keys).await?;
    for (position, other) in
        pass.job.layouts.iter().enumerate().filter(|it| it.1.documents != layout.documents)
    {
        for (key, rows) in read(other, reader, keys).await? {
            let rows = rows.into_iter().map(|row| Object { foreign: Some(position), ..row });
            objects.entry(key).or_default().extend(rows);
        }
    }
    Ok(objects)
}

/// Where the rows with this `foreign` are.
pub fn place<'a>(pass: &Pass<'a>, layout: &'a Layout, foreign: Option<usize>) -> Option<&'a Objects> {
    foreign.map_or(layout, |position| &pass.job.layouts[position]).objects.as_ref()
}

impl Object {
    /// Whether it has the digest that `version` gives, if that gives one.
    pub fn holds(&self, version: &Version) -> bool {
        version.digest.is_none() || self.digest == version.digest
    }

    pub fn of(place: &Objects, row: &Document) -> Self {
        let value = |path: &str| field::get(row, path).ok().flatten();
        let refs = value(&place.refs).and_then(field::whole).and_then(|refs| i32::try_from(refs).ok());
        Self {
            id: Id::of(row),
            foreign: None,
            tenant: value(&place.tenant).cloned().map(Id::new),
            digest: value(&place.digest).cloned().map(Id::new),
            refs,
        }
    }
}
