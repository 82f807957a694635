//! The rows of the leases: who is at work, on which records, and how many have been marked.

use bson::oid::ObjectId;
use bson::{Bson, DateTime, Document, doc};
use serde::{Deserialize, Serialize};

use crate::record::Moment;
use crate::store::{
    FORMAT, Query, Read, StoreError, StoreResult, Transaction, Write, check_format, from_row,
};

pub const LEASES: &str = "dispono_leases";
/// Whoever takes or drops a share writes this row, so that they take turns. It has the dropped shares' marks.
const TURN: &str = "turn";
/// All but a share's `ids`.
const BRIEF: [&str; 13] = [
    "format",
    "kind",
    "host",
    "process",
    "started",
    "until",
    "markedBefore",
    "allowed",
    "sessions",
    "run",
    "task",
    "mayMark",
    "marked",
];

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Worker {
    #[serde(rename = "_id")]
    pub run: String,
    pub host: String,
    pub process: u32,
    pub started: DateTime,
    pub until: DateTime,
    /// By all workers ever, when this one started.
    pub marked_before: u64,
    /// Where a person gave it `--max-disposals`.
    pub allowed: Option<u64>,
    pub sessions: Vec<Bson>,
}

/// A batch that one worker has taken.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Taken {
    #[serde(rename = "_id")]
    pub id: ObjectId,
    pub run: String,
    pub task: String,
    pub may_mark: u64,
    pub marked: u64,
    #[serde(default)]
    pub ids: Vec<Bson>,
}

#[derive(Default)]
pub struct Roster {
    pub workers: Vec<Worker>,
    /// Without their ids.
    pub shares: Vec<Taken>,
    marked_by_dropped: u64,
}

impl Worker {
    pub fn is_alive(&self, now: Moment) -> bool {
        now < self.until.into()
    }

    pub fn row(&self) -> StoreResult<Document> {
        row("worker", self)
    }
}

impl Taken {
    pub fn row(&self) -> StoreResult<Document> {
        row("share", self)
    }

    pub async fn read(reader: &dyn Read, query: &Query) -> StoreResult<Vec<Self>> {
        reader.find(LEASES, query).await?.into_iter().map(parse).collect()
    }
}

impl Roster {
    pub async fn read(reader: &dyn Read) -> StoreResult<Self> {
        let mut roster = Self::default();
        for row in reader.find(LEASES, &Query::all().reading(BRIEF)).await? {
            match row.get_str("kind") {
                Ok("worker") => roster.workers.push(parse(row)?),
                Ok("share") => roster.shares.push(parse(row)?),
                _ => roster.marked_by_dropped = parse::<Turn>(row)?.marked,
            }
        }
        Ok(roster)
    }

    /// By all workers ever. It only grows.
    pub fn marked(&self) -> u64 {
        self.marked_by_dropped + self.shares.iter().map(|share| share.marked).sum::<u64>()
    }

    /// The shares whose workers are gone.
    pub fn abandoned(&self) -> impl Iterator<Item = &Taken> {
        self.shares.iter().filter(|share| !self.workers.iter().any(|worker| worker.run == share.run))
    }

    pub async fn drop_shares(&self, tx: &dyn Transaction, shares: &[&Taken]) -> StoreResult<()> {
        if shares.is_empty() {
            return Ok(());
        }
        tx.write(LEASES, Write::Delete(shares.iter().map(|share| share.id.into()).collect())).await?;
        let marked = self.marked_by_dropped + shares.iter().map(|share| share.marked).sum::<u64>();
        tx.write(LEASES, Write::Put(vec![turn(marked)?])).await
    }

    pub async fn add_share(&self, tx: &dyn Transaction, share: &Taken) -> StoreResult<()> {
        tx.write(LEASES, Write::Put(vec![turn(self.marked_by_dropped)?, share.row()?])).await
    }
}

#[derive(Serialize, Deserialize)]
struct Turn {
    marked: u64,
}

fn turn(marked: u64) -> StoreResult<Document> {
    let mut row = doc! { "_id": TURN, "nonce": ObjectId::new() };
    row.extend(self::row(TURN, &Turn { marked })?);
    Ok(row)
}

fn row(kind: &str, fields: &impl Serialize) -> StoreResult<Document> {
    let mut row = bson::serialize_to_document(fields)?;
    row.extend(doc! { "format": FORMAT, "kind": kind });
    Ok(row)
}

fn parse<T: serde::de::DeserializeOwned>(row: Document) -> StoreResult<T> {
    check_format(LEASES, &row)?;
    from_row(&row)
        .map_err(|cause| StoreError::Unsuitable(format!("a row of `{LEASES}` cannot be read: {cause}")))
}
