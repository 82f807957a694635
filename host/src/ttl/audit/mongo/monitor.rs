//! The server's thread that deletes what has expired.

use std::time::Duration;

use bson::doc;
use mongodb::Database;
use mongodb::error::ErrorKind;

use crate::base::{Error, value};
use crate::store::StoreResult;

const USUAL_CYCLE_SECONDS: u64 = 60;
/// One is the wait for the next pass. The rest allow for a pass that is slow, or an election.
const CYCLES_ALLOWED: u64 = 5;

pub struct Monitor {
    /// The error tells why the server would not say.
    pub is_on: Result<bool, Error>,
    /// For how long a document can outlive its expiry on a healthy server.
    pub allowance: Duration,
}

pub async fn ask(database: &Database) -> StoreResult<Monitor> {
    let question = doc! { "getParameter": 1, "ttlMonitorEnabled": 1, "ttlMonitorSleepSecs": 1 };
    let (answer, why_not) = match database.client().database("admin").run_command(question).await {
        Ok(answer) => (answer, "no such parameter".to_owned()),
        Err(cause) => match &*cause.kind {
            ErrorKind::Command(refusal) => (doc! {}, refusal.code_name.clone()),
            _ => return Err(cause.into()),
        },
    };
    let is_on = answer.get_bool("ttlMonitorEnabled").map_err(|_| {
        Error::input(format!("cannot tell whether the TTL monitor is on ({why_not})")).hint(
            "that takes the privilege `getParameter`, which the role `clusterMonitor` has. Behind a `mongos`, ask each shard",
        )
    });
    let cycle = answer.get("ttlMonitorSleepSecs").and_then(value::whole).map_or(0, i64::unsigned_abs);
    Ok(Monitor { is_on, allowance: Duration::from_secs(CYCLES_ALLOWED * cycle.max(USUAL_CYCLE_SECONDS)) })
}
