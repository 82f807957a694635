//! The rows of the leases: who is at work, on which records, and how many have been marked.

use bson::oid::ObjectId;
use bson::{DateTime, Document, doc};
use serde::{Deserialize, Serialize};

use crate::base::{Id, Moment};
use crate::store::{
    Change, FORMAT, Query, Read, Store, StoreError, StoreResult, Test, Transaction, Write, check_format,
    from_row, has_any,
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
    #[serde(with = "crate::base::stored_ids")]
    pub sessions: Vec<Id>,
}

pub type ShareId = ObjectId;

/// A batch that one worker has taken.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ShareRow {
    #[serde(rename = "_id")]
    pub id: ShareId,
    pub run: String,
    pub task: String,
    pub may_mark: u64,
    pub marked: u64,
    #[serde(default, with = "crate::base::stored_ids")]
    pub ids: Vec<Id>,
}

#[derive(Default)]
pub struct Roster {
    pub workers: Vec<Worker>,
    /// Without their ids.
    pub shares: Vec<ShareRow>,
    marked_by_dropped: u64,
}

impl Worker {
    pub fn is_alive(&self, now: Moment) -> bool {
        now < self.until.into()
    }

    pub async fn insert(&self, tx: &dyn Transaction) -> StoreResult<()> {
        tx.write(LEASES, Write::Insert(vec![row("worker", self)?])).await
    }

    /// Unless it has renewed its lease since it was read.
    pub async fn remove(&self, tx: &dyn Transaction) -> StoreResult<()> {
        let unrenewed = Query::by_id([&self.run]).and_by("until", [self.until]).ids_only();
        tx.write(LEASES, Write::delete(tx.find(LEASES, &unrenewed).await?.iter().map(Id::of))).await
    }
}

pub async fn lasts_beyond(reader: &dyn Read, run: &str, now: Moment) -> StoreResult<bool> {
    has_any(reader, LEASES, Query::by_id([run]).and("until", Test::After(now))).await
}

pub async fn renew(tx: &dyn Transaction, run: &str, until: Moment, sessions: &[Id]) -> StoreResult<()> {
    let set = doc! { "format": FORMAT, "until": until, "sessions": sessions };
    tx.write(LEASES, Write::update([run], Change::setting(set))).await
}

pub async fn give_up(store: &dyn Store, run: &str) -> StoreResult<()> {
    store.write_alone(vec![(LEASES.into(), Write::DeleteIfThere(vec![run.into()]))]).await
}

impl ShareRow {
    pub async fn by_id(reader: &dyn Read, ids: impl Iterator<Item = ShareId>) -> StoreResult<Vec<Self>> {
        reader.find(LEASES, &Query::by_id(ids)).await?.into_iter().map(parse).collect()
    }

    pub async fn by_others_than(
        reader: &dyn Read,
        run: &str,
        tasks: impl Iterator<Item = String>,
    ) -> StoreResult<Vec<Self>> {
        let query = Query::by("task", tasks).and("run", Test::In(vec![run.into()]).negated());
        reader.find(LEASES, &query).await?.into_iter().map(parse).collect()
    }

    /// A write to the share, which is the fence against a takeover. Returns false if the share is gone.
    pub async fn count_commit(tx: &dyn Transaction, share: ShareId) -> StoreResult<bool> {
        if !has_any(tx, LEASES, Query::by_id([share])).await? {
            return Ok(false);
        }
        Self::add(tx, share, "commits", 1).await.map(|()| true)
    }

    pub async fn count_marks(tx: &dyn Transaction, share: ShareId, records: u64) -> StoreResult<()> {
        Self::add(tx, share, "marked", records as i32).await
    }

    async fn add(tx: &dyn Transaction, share: ShareId, field: &str, amount: i32) -> StoreResult<()> {
        tx.write(
            LEASES,
            Write::update([share], Change { add: Some((field.to_owned(), amount)), ..Change::default() }),
        )
        .await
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
    pub fn abandoned(&self) -> impl Iterator<Item = &ShareRow> {
        self.shares.iter().filter(|share| !self.workers.iter().any(|worker| worker.run == share.run))
    }

    pub async fn drop_shares(&self, tx: &dyn Transaction, shares: &[&ShareRow]) -> StoreResult<()> {
        if shares.is_empty() {
            return Ok(());
        }
        tx.write(LEASES, Write::Delete(shares.iter().map(|share| share.id.into()).collect())).await?;
        let marked = self.marked_by_dropped + shares.iter().map(|share| share.marked).sum::<u64>();
        tx.write(LEASES, Write::Put(vec![turn(marked)?])).await
    }

    pub async fn add_share(&self, tx: &dyn Transaction, share: &ShareRow) -> StoreResult<()> {
        tx.write(LEASES, Write::Put(vec![turn(self.marked_by_dropped)?, row("share", share)?])).await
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
