//! The hold register: the holds that are placed through Dispono, a row for each thing that one covers.

use std::collections::HashSet;

use bson::{Bson, DateTime, Document, doc};
use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};

use crate::base::{Actor, Id};
use crate::policy::{Condition, sha256};
use crate::store::{
    Collation, FORMAT, Index, Query, Read, Scan, StoreError, StoreResult, Transaction, Write, check_format,
    from_row,
};

pub const HOLDS: &str = "dispono_holds";
/// The `on` of every condition, so that one query finds all that may concern a batch.
const CONDITION: &str = "condition";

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

impl Placement {
    fn key(&self) -> Bson {
        let covered = match &self.scope {
            HoldScope::Where(condition) => sha256(condition.text.as_bytes()).into(),
            other => other.on(),
        };
        doc! { "name": &self.name, "covers": covered }.into()
    }

    fn row(&self) -> StoreResult<Document> {
        let mut row = doc! { "_id": self.key(), "format": FORMAT, "on": self.scope.on() };
        row.extend(bson::serialize_to_document(self)?);
        Ok(row)
    }

    fn parse(row: Document) -> StoreResult<Self> {
        check_format(HOLDS, &row)?;
        Ok(from_row(&row)?)
    }
}

impl HoldScope {
    fn on(&self) -> Bson {
        match self {
            HoldScope::Record { collection, id } | HoldScope::Dossier { collection, id } => {
                id.key_in(collection)
            }
            HoldScope::Where(_) => CONDITION.into(),
        }
    }
}

/// The conditions, and the holds that name one of `ids` in its collection.
pub async fn concerning<'a>(
    reader: &dyn Read,
    ids: impl Iterator<Item = (&'a str, Id)>,
) -> StoreResult<Vec<Placement>> {
    let places = ids.map(|(collection, id)| id.key_in(collection));
    read_in_force(reader, Query::by("on", places.chain([CONDITION.into()]))).await
}

/// The holds that name one of `ids`, or what `collation` takes for the same.
pub async fn naming_equal(
    reader: &dyn Read,
    collection: &str,
    ids: &[Id],
    collation: Collation,
) -> StoreResult<Vec<Placement>> {
    let query = Query::by("on", ids.iter().map(|id| id.key_in(collection)));
    read_in_force(reader, query.compared_by(Some(collation))).await
}

/// Oldest first.
pub async fn named(reader: &dyn Read, name: &str) -> StoreResult<Vec<Placement>> {
    let mut placements = read(reader, Query::by("name", [name])).await?;
    placements.sort_by_key(|placement| placement.at);
    Ok(placements)
}

/// By name, then oldest first.
pub async fn all(store: &dyn Scan) -> StoreResult<Vec<Placement>> {
    let rows = store.scan(HOLDS, Query::all()).await?;
    let mut placements: Vec<Placement> =
        rows.and_then(async |row| Placement::parse(row)).try_collect().await?;
    placements.sort_by(|a, b| (&a.name, a.at).cmp(&(&b.name, b.at)));
    Ok(placements)
}

/// What the hold covers already stays as it was placed.
pub async fn add(tx: &dyn Transaction, placements: &[Placement]) -> StoreResult<()> {
    // The same condition over other fields is placed anew, which is how it comes to fit the bundle again.
    let identity = |it: &Placement| {
        let fields = if let HoldScope::Where(condition) = &it.scope { &condition.fields[..] } else { &[] };
        Id::new(doc! { "key": it.key(), "fields": fields })
    };
    let earlier = read(tx, Query::by_id(placements.iter().map(Placement::key))).await?;
    let mut known: HashSet<Id> = earlier.iter().map(identity).collect();
    let new = placements.iter().filter(|it| known.insert(identity(it))).map(Placement::row);
    tx.write(HOLDS, Write::Put(new.collect::<StoreResult<_>>()?)).await
}

pub async fn remove(tx: &dyn Transaction, placements: &[Placement]) -> StoreResult<()> {
    tx.write(HOLDS, Write::delete(placements.iter().map(Placement::key))).await
}

async fn read(reader: &dyn Read, query: Query) -> StoreResult<Vec<Placement>> {
    reader.find(HOLDS, &query).await?.into_iter().map(Placement::parse).collect()
}

async fn read_in_force(reader: &dyn Read, query: Query) -> StoreResult<Vec<Placement>> {
    let holds: StoreResult<_> = reader.find(HOLDS, &query).await?.into_iter().map(Placement::parse).collect();
    // One that cannot be read could cover any record, so it stops the work.
    holds.map_err(|cause| StoreError::Unsuitable(format!("a hold in `{HOLDS}` cannot be read: {cause}")))
}
