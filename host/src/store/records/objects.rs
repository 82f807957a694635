//! The rows that count each object's references, and the tombstones that tell uploads when one is dying.

use std::collections::{BTreeSet, HashMap};

use bson::{Document, doc};

use crate::base::{Id, Moment, value};
use crate::record::{Layout, Objects, Version, field};
use crate::store::query::{Change, Index, Test};
use crate::store::{Query, Read, StoreResult};

const TOMBSTONE: &str = "tombstone";
const UNTIL: &str = "tombstone.until";

pub struct Object {
    pub id: Id,
    /// Set where the row is another layout's: that one's position among the job's.
    pub foreign: Option<usize>,
    pub tenant: Option<Id>,
    pub digest: Option<Id>,
    /// `None` if the count is missing, or no whole number.
    pub refs: Option<i32>,
}

/// Every tenant's rows for each key.
pub type ObjectsByKey = HashMap<String, Vec<Object>>;

pub async fn read(reader: &dyn Read, layout: &Layout, keys: &BTreeSet<&str>) -> StoreResult<ObjectsByKey> {
    let mut objects = ObjectsByKey::new();
    let Some(place) = &layout.objects else { return Ok(objects) };
    for row in reader
        .find(&place.collection, &Query::by(&place.key, keys.iter().copied()).reading(place.fields()))
        .await?
    {
        for key in field::texts(&row, &place.key) {
            objects.entry(key.to_owned()).or_default().push(Object::of(place, &row));
        }
    }
    Ok(objects)
}

/// All layouts keep their content in one place, so another's counts protect a key too, and need its tombstone.
pub async fn read_all(
    reader: &dyn Read,
    layouts: &[Layout],
    own: &Layout,
    keys: &BTreeSet<&str>,
) -> StoreResult<ObjectsByKey> {
    let mut objects = read(reader, own, keys).await?;
    for (position, other) in layouts.iter().enumerate().filter(|it| it.1.documents != own.documents) {
        for (key, rows) in read(reader, other, keys).await? {
            let rows = rows.into_iter().map(|row| Object { foreign: Some(position), ..row });
            objects.entry(key).or_default().extend(rows);
        }
    }
    Ok(objects)
}

pub fn key_of<'a>(place: &Objects, row: &'a Document) -> &'a str {
    field::text(row, &place.key).ok().flatten().unwrap_or_default()
}

pub fn indexes(place: &Objects) -> Vec<Index> {
    let paths = vec![place.refs.clone(), UNTIL.into()];
    let tombstones =
        Index { name: "dispono_tombstones".into(), paths, only: Query::all().and(UNTIL, Test::Exists) };
    vec![Index::on("dispono_key", &place.key), tombstones]
}

/// A validator that refuses a reference to an object which has a tombstone.
pub fn guard(place: &Objects) -> Document {
    doc! { "$or": [{ TOMBSTONE: { "$exists": false } }, { &place.refs: { "$lte": 0 } }] }
}

/// The objects that have a tombstone, and either have references or not. With `over_at`, its time is up by then.
pub fn with_tombstones(place: &Objects, has_references: bool, over_at: Option<Moment>) -> Query {
    let count = if has_references { Test::Positive } else { Test::Positive.negated() };
    let query = Query::all().and(UNTIL, Test::Exists).and(&place.refs, count);
    over_at.into_iter().fold(query, |query, now| query.and(UNTIL, Test::After(now).negated()))
}

pub fn placing_a_tombstone(at: Moment, until: Moment) -> Change {
    Change::setting(doc! { TOMBSTONE: { "at": at, "until": until } })
}

pub fn lifting_a_tombstone() -> Change {
    Change { unset: vec![TOMBSTONE.into()], ..Change::default() }
}

pub fn setting_the_count(place: &Objects, refs: i32) -> Change {
    Change::setting(doc! { &place.refs: refs })
}

impl Object {
    /// Whether it has the digest that `version` gives, if that gives one.
    pub fn has_the_digest_of(&self, version: &Version) -> bool {
        version.digest.is_none() || self.digest == version.digest
    }

    pub fn of(place: &Objects, row: &Document) -> Self {
        let value = |path: &str| field::get(row, path).ok().flatten();
        let refs = value(&place.refs).and_then(value::whole).and_then(|refs| i32::try_from(refs).ok());
        Self {
            id: Id::of(row),
            foreign: None,
            tenant: value(&place.tenant).cloned().map(Id::new),
            digest: value(&place.digest).cloned().map(Id::new),
            refs,
        }
    }
}
