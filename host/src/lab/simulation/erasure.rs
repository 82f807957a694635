//! Requests to be forgotten, which destroy a flat document and redact any other, and a stage of redaction.

use serde_json::Value;

use super::judge::{Judge, promise};
use super::model::{Model, Record, STAGE, person};
use super::platform::Platform;
use super::worker::Worker;
use crate::base::{Id, Moment};
use crate::governance::erasure::{requests, search};
use crate::ledger::erasures::Request;
use crate::store::Query;
use crate::work::Editor;

impl Platform<'_> {
    /// The person of record `n` asks to be forgotten, or takes a request back.
    pub async fn ask_or_cancel(&mut self, n: usize) {
        let job = self.site.job(None);
        let editor = Editor::start(&job, &|_, _| {}).await.unwrap();
        if let Some(id) = self.model.records[n].requests.first().cloned() {
            self.model.records.iter_mut().for_each(|it| it.requests.retain(|own| *own != id));
            let request = requests::named(&*job.store, &id).await.unwrap();
            return requests::cancel(&editor, &request, "simulated").await.unwrap();
        }
        let times = [editor.store_time(), editor.store_time(), Moment::END_OF_TIME];
        let request = Request::new(vec![Id::new(person(n))], "simulated".into(), job.actor.clone(), times);
        requests::open(&editor, &request, &search::records_of(&editor, &request).await.unwrap().covers)
            .await
            .unwrap();
        let theirs = self
            .model
            .records
            .iter_mut()
            .enumerate()
            .filter(|it| person(it.0) == person(n) && it.1.survives());
        theirs.for_each(|(_, record)| record.requests.push(request.id.clone()));
    }
}

impl Model {
    /// Whether a run may redact it now.
    pub fn may_be_redacted(&self, record: &Record, policy: usize, now: i64) -> bool {
        let is_due =
            !record.requests.is_empty() || !record.has_had_its_stage && record.created + STAGE <= now;
        let is_free = self.objection(record, policy, i64::MAX).is_none() && !self.is_large(record);
        self.has_erasures && !record.is_flat() && record.survives() && is_due && is_free
    }
}

impl Judge<'_> {
    /// Returns whether the `step` was that of a redaction.
    pub fn redaction(
        &mut self,
        worker: Option<&Worker>,
        n: usize,
        (step, entry): (&str, &Value),
        now: i64,
    ) -> bool {
        let (record, name) = (&self.model.records[n], self.model.records[n].name());
        if step == "restore" {
            let was_marked = self.model.records[n].redaction_mark.take().is_some();
            self.counts.restored += u64::from(was_marked);
            return was_marked;
        }
        let Some(worker) = worker.filter(|_| entry["facts"]["redacts"].is_array()) else {
            promise!(self, record.redaction_mark.is_none(), "no step counts twice: {name} has two marks");
            return false;
        };
        promise!(
            self,
            self.model.may_be_redacted(record, worker.policy, now),
            "the {step} of {name} for a redaction"
        );
        promise!(self, !self.model.brake_is_latched, "the brake: the {step} of {name}");
        let has_had_its_grace = record
            .redaction_mark
            .is_some_and(|(at, secret)| at + worker.grace <= now && secret == record.secret);
        promise!(
            self,
            if step == "mark" { record.redaction_mark.is_none() } else { has_had_its_grace },
            "never early: {name} is redacted"
        );
        let record = &mut self.model.records[n];
        if step == "mark" {
            record.redaction_mark = Some((now, record.secret));
            self.model.marks += 1;
            promise!(
                self,
                self.model.marks - worker.marks_before.get().unwrap() <= worker.limit,
                "the brake: {name} is marked"
            );
            return true;
        }
        (record.redaction_mark, record.secret, record.has_had_its_stage) = (None, None, true);
        record.requests.retain(|_| entry["facts"]["request"].is_null());
        self.counts.redacted += 1;
        true
    }

    /// No value goes but by a claim, and none comes back.
    pub async fn compare_secrets(&self) {
        for record in self.model.records.iter().filter(|it| it.survives()) {
            let stored =
                self.site.stage.store.find(record.collection, &Query::by_id([&record.id])).await.unwrap();
            promise!(
                self,
                stored[0].get_i32("secret").ok() == record.secret,
                "proof first: {} is {}",
                record.name(),
                stored[0]
            );
        }
    }
}
