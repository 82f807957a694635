//! A plugin for a search index, which can fail in every way.

use async_trait::async_trait;

use super::gates::{Fault, Gates};
use crate::plugin::{Claimed, Outcome, Purger};
use crate::store::Query;

pub struct SearchIndex {
    pub gates: Gates,
    pub collection: &'static str,
}

#[async_trait]
impl Purger for SearchIndex {
    fn hash(&self) -> &str {
        "simulated"
    }

    async fn check(&self) -> Result<(), String> {
        if self.gates.pass().await == Fault::None { Ok(()) } else { Err("simulated".into()) }
    }

    async fn purge(&self, records: &[Claimed]) -> Result<Vec<Outcome>, String> {
        let (stage, name) = (&self.gates.stage, |it: &Claimed| format!("{}/{}", self.collection, it.id));
        for record in records {
            let living = Query::by_id([&record.id]).and_by("lifecycle.state", ["closed"]);
            let is_living = !stage.store.find(self.collection, &living).await.unwrap().is_empty();
            stage.state().given.push((name(record), is_living));
        }
        let fault = self.gates.pass().await;
        let outcome = |(number, record): (usize, &Claimed)| match fault {
            Fault::Outage => Outcome::Refused(String::new()),
            Fault::Refusal if number == 0 => Outcome::Refused("simulated".into()),
            _ if stage.state().indexed.remove(&name(record)) => Outcome::Deleted,
            _ => Outcome::Absent,
        };
        let outcomes = records.iter().enumerate().map(outcome).collect();
        if [Fault::Outage, Fault::LostReply].contains(&fault) {
            Err("simulated".into())
        } else {
            Ok(outcomes)
        }
    }
}
