//! Erasure requests. Each is written after the records that it covers, and so is in force whole or not at all.

use std::time::Duration;

use bson::{Bson, DateTime, Document};
use futures_util::TryStreamExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{Actor, Id, Moment};
use crate::store::{
    FORMAT, Index, Query, Read, Scan, StoreResult, Transaction, Write, check_format, from_row,
};

pub const ERASURES: &str = "dispono_erasures";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    #[serde(rename = "_id")]
    pub id: String,
    format: i32,
    pub state: State,
    /// The values by which records name the person. They are dropped when it ends.
    #[serde(default, skip_serializing_if = "Vec::is_empty", with = "crate::base::stored_ids")]
    pub subjects: Vec<Id>,
    pub reason: String,
    pub by: Actor,
    pub opened_at: DateTime,
    pub received_at: DateTime,
    pub deadline: DateTime,
    pub ended_at: Option<DateTime>,
    pub wait: Wait,
    /// When it was done, the person's records that it does not cover.
    pub later: i64,
}

/// What grace still stands between a request and its end, as of the last look.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Wait {
    /// The latest end of a grace among its marked records.
    pub grace_ends: Option<DateTime>,
    /// The longest grace among those that are yet to be marked.
    pub grace_seconds: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Open,
    /// It stays in force for what is kept.
    Done,
    Cancelled,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Lateness {
    Late,
    LateAfterGrace,
}

impl Request {
    pub fn new(
        subjects: Vec<Id>,
        reason: String,
        by: Actor,
        [opened_at, received_at, deadline]: [Moment; 3],
    ) -> Self {
        Self {
            id: bson::oid::ObjectId::new().to_hex(),
            format: FORMAT,
            state: State::Open,
            subjects,
            reason,
            by,
            opened_at: opened_at.into(),
            received_at: received_at.into(),
            deadline: deadline.into(),
            ended_at: None,
            wait: Wait::default(),
            later: 0,
        }
    }

    pub fn ended(self, state: State, at: Moment) -> Self {
        Self { state, subjects: Vec::new(), ended_at: Some(at.into()), wait: Wait::default(), ..self }
    }

    /// The earliest time at which it can be done, were a run to start at `now`.
    pub fn earliest_end(&self, now: Moment) -> Moment {
        let unmarked = now.plus(Duration::from_secs(self.wait.grace_seconds.unsigned_abs()));
        self.wait.grace_ends.map_or(unmarked, |at| unmarked.max(at.into()))
    }

    pub fn lateness(&self, now: Moment) -> Option<Lateness> {
        match Moment::from(self.deadline) {
            _ if self.state != State::Open => None,
            deadline if deadline < now => Some(Lateness::Late),
            deadline => (deadline < self.earliest_end(now)).then_some(Lateness::LateAfterGrace),
        }
    }

    fn parse(row: &Document) -> StoreResult<Self> {
        check_format(ERASURES, row)?;
        Ok(from_row(row)?)
    }
}

pub fn indexes() -> Vec<Index> {
    vec![Index::on("dispono_state", "state"), Index::on("dispono_subjects", "subjects")]
}

pub async fn by_id<V: Into<Bson>>(
    reader: &dyn Read,
    ids: impl IntoIterator<Item = V>,
) -> StoreResult<Vec<Request>> {
    reader.find(ERASURES, &Query::by_id(ids)).await?.iter().map(Request::parse).collect()
}

/// Only an open request knows its subject.
pub async fn about(reader: &dyn Read, subjects: &[Id]) -> StoreResult<Vec<Request>> {
    reader.find(ERASURES, &Query::by("subjects", subjects)).await?.iter().map(Request::parse).collect()
}

/// The open ones, and `with_the_ended` the others too. The earliest deadline comes first.
pub async fn list(store: &dyn Scan, with_the_ended: bool) -> StoreResult<Vec<Request>> {
    let query = if with_the_ended { Query::all() } else { Query::by("state", ["open"]) };
    let rows = store.scan(ERASURES, query).await?;
    let mut all: Vec<Request> = rows.and_then(async |row| Request::parse(&row)).try_collect().await?;
    all.sort_by_key(|it| it.deadline);
    Ok(all)
}

pub async fn put(tx: &dyn Transaction, request: &Request) -> StoreResult<()> {
    tx.write(ERASURES, Write::Put(vec![bson::serialize_to_document(request)?])).await
}
