//! The rows that count each object's references.

use std::collections::{BTreeSet, HashMap};

use bson::{Bson, Document};

use crate::record::{Id, Layout, Objects, Version, field};
use crate::store::{Query, Read, StoreResult};

pub struct Object {
    pub id: Id,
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
            tenant: value(&place.tenant).cloned().map(Id::new),
            digest: value(&place.digest).cloned().map(Id::new),
            refs,
        }
    }
}
