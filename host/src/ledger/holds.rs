//! The hold register: the holds that are placed through Dispono, a row for each thing that one covers.

use std::collections::{HashMap, HashSet};

use bson::{Bson, DateTime, Document, doc};
use futures_util::TryStreamExt;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::base::{Actor, Id};
use crate::policy::{Condition, sha256};
use crate::record::Parent;
use crate::store::{
    Collation, FORMAT, Index, Query, Read, Scan, StoreError, StoreResult, Transaction, Write, check_format,
    find_unless_empty, from_row,
};

pub const HOLDS: &str = "dispono_holds";
/// The `on` of every condition, so that one query finds all that may concern a batch.
const CONDITION: &str = "condition";

/// With the longest reason, their entries take 16 MiB.
pub const ROWS_AT_ONCE: usize = 2000;

/// The field by which holds are looked up.
pub const ON: &str = "on";

pub fn indexes() -> Vec<Index> {
    vec![Index::on("dispono_on", ON), Index::on("dispono_name", "name")]
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HoldScope {
    Record {
        collection: String,
        #[serde(with = "crate::base::stored_id")]
        id: Id,
    },
    Dossier {
        collection: String,
        #[serde(with = "crate::base::stored_id")]
        id: Id,
    },
    Parent {
        collection: String,
        #[serde(with = "crate::base::stored_id")]
        id: Id,
    },
    Where(Condition),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Placement {
    pub name: String,
    pub scope: HoldScope,
    pub reason: String,
    pub by: Actor,
    pub at: DateTime,
}

/// A placement without its reason, which can be far longer than the rest.
#[derive(Deserialize)]
pub struct InForce {
    pub name: String,
    pub scope: HoldScope,
}

impl Placement {
    fn row(&self) -> StoreResult<Document> {
        let mut row = doc! { "_id": self.scope.key(&self.name), "format": FORMAT, "on": self.scope.on() };
        row.extend(bson::serialize_to_document(self)?);
        Ok(row)
    }
}

impl HoldScope {
    /// The collection and the id of the row that it names.
    pub fn row(&self) -> Option<(&String, &Id)> {
        match self {
            Self::Record { collection, id }
            | Self::Dossier { collection, id }
            | Self::Parent { collection, id } => Some((collection, id)),
            Self::Where(_) => None,
        }
    }

    pub fn on_a(parent: &Parent, id: Id) -> Self {
        let collection = parent.collection().clone();
        if parent.is_dossier { Self::Dossier { collection, id } } else { Self::Parent { collection, id } }
    }

    fn key(&self, name: &str) -> Bson {
        let covered = match self {
            Self::Where(condition) => sha256(condition.text.as_bytes()).into(),
            other => other.on(),
        };
        doc! { "name": name, "covers": covered }.into()
    }

    fn on(&self) -> Bson {
        self.row().map_or(CONDITION.into(), |(collection, id)| id.key_in(collection))
    }
}

/// The conditions, and the holds that name one of `ids` in its collection.
pub async fn concerning(reader: &dyn Read, ids: &[(&str, Id)]) -> StoreResult<Vec<InForce>> {
    let places = ids.iter().map(|(collection, id)| id.key_in(collection));
    in_force(reader, || Query::by(ON, places.chain([CONDITION.into()]))).await
}

/// The holds that name one of `ids`, or what `collation` takes for the same.
pub async fn naming_equal(
    reader: &dyn Read,
    collection: &str,
    ids: &[Id],
    collation: Collation,
) -> StoreResult<Vec<InForce>> {
    in_force(reader, || {
        Query::by(ON, ids.iter().map(|id| id.key_in(collection))).compared_by(Some(collation))
    })
    .await
}

/// Oldest first.
pub async fn named(store: &dyn Scan, name: &str) -> StoreResult<Vec<Placement>> {
    placements(store, Query::by("name", [name])).await
}

/// By name, then oldest first.
pub async fn all(store: &dyn Scan) -> StoreResult<Vec<Placement>> {
    placements(store, Query::all()).await
}

/// How many things each hold covers, by its name.
pub async fn sizes(store: &dyn Scan) -> StoreResult<HashMap<String, u64>> {
    let (mut rows, mut sizes) = (store.scan(HOLDS, Query::all().reading(["name"])).await?, HashMap::new());
    while let Some(row) = rows.try_next().await? {
        *sizes.entry(row.get_str("name").unwrap_or_default().to_owned()).or_default() += 1;
    }
    Ok(sizes)
}

/// What the hold covers already stays as it was placed.
pub async fn add(tx: &dyn Transaction, placements: &[Placement]) -> StoreResult<()> {
    // The same condition over other fields is placed anew, which is how it comes to fit the bundle again.
    let identity = |name: &str, scope: &HoldScope| {
        let fields = if let HoldScope::Where(condition) = scope { &condition.fields[..] } else { &[] };
        Id::new(doc! { "key": scope.key(name), "fields": fields })
    };
    let mut known = HashSet::new();
    for some in placements.chunks(ROWS_AT_ONCE) {
        let earlier = in_force(tx, || Query::by_id(some.iter().map(|it| it.scope.key(&it.name)))).await?;
        known.extend(earlier.iter().map(|it| identity(&it.name, &it.scope)));
        let new = some.iter().filter(|it| known.insert(identity(&it.name, &it.scope))).map(Placement::row);
        tx.write(HOLDS, Write::Put(new.collect::<StoreResult<_>>()?)).await?;
    }
    Ok(())
}

/// Removes the rows of the hold `name` for `only` or else as many as suit one transaction, and returns what they covered.
pub async fn remove_some(
    tx: &dyn Transaction,
    name: &str,
    only: Option<&[HoldScope]>,
) -> StoreResult<Vec<HoldScope>> {
    let query = || match only {
        Some(scopes) => Query::by_id(scopes.iter().map(|it| it.key(name))),
        None => Query::by("name", [name]).at_most(ROWS_AT_ONCE),
    };
    let some = in_force(tx, query).await?;
    tx.write(HOLDS, Write::delete(some.iter().map(|it| it.scope.key(name)))).await?;
    Ok(some.into_iter().map(|it| it.scope).collect())
}

async fn placements(store: &dyn Scan, query: Query) -> StoreResult<Vec<Placement>> {
    let rows = store.scan(HOLDS, query).await?;
    let mut placements: Vec<Placement> = rows.and_then(async |row| parse(&row)).try_collect().await?;
    placements.sort_by(|a, b| (&a.name, a.at).cmp(&(&b.name, b.at)));
    Ok(placements)
}

async fn in_force(reader: &dyn Read, query: impl FnOnce() -> Query) -> StoreResult<Vec<InForce>> {
    let rows = find_unless_empty(reader, HOLDS, || query().reading(["format", "name", "scope"])).await?;
    // One that cannot be read could cover any record, so it stops the work.
    let unreadable = |cause| StoreError::Unsuitable(format!("a hold in `{HOLDS}` cannot be read: {cause}"));
    rows.iter().map(|row| parse(row).map_err(unreadable)).collect()
}

fn parse<T: DeserializeOwned>(row: &Document) -> StoreResult<T> {
    check_format(HOLDS, row)?;
    Ok(from_row(row)?)
}
