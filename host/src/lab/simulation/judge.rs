//! Holds what the workers did against the model. It reads the store's rows and the published checkpoints
//! as an outsider would.

use std::collections::BTreeSet;
use std::path::Path;

use bson::Document;
use serde_json::Value;

use super::Counts;
use super::gates::Stage;
use super::model::{Due, Model, Seen};
use super::platform::object_id;
use super::worker::Worker;
use crate::store::Query;

pub struct Judge<'a> {
    pub stage: &'a Stage,
    pub model: &'a mut Model,
    pub checkpoints: &'a Path,
    pub counts: &'a mut Counts,
}

/// Unlike `assert!`, it shows the whole model.
macro_rules! promise {
    ($judge:ident, $holds:expr, $($words:tt)*) => {
        assert!($holds, "{}\n{:#?}", format!($($words)*), $judge.model)
    };
}

impl Judge<'_> {
    /// After a step of `worker`, which began at `now`.
    pub async fn step(&mut self, worker: &Worker, now: i64) {
        let deleted = std::mem::take(&mut self.stage.state().deleted);
        for key in deleted {
            self.deletion(worker, &key).await;
        }
        if !std::mem::take(&mut self.stage.state().has_committed) {
            return;
        }
        let rows = self.rows("dispositions").await;
        for n in 0..self.model.records.len() {
            let row = rows.iter().find(|row| row.get_str("_id").is_ok_and(|id| id == Model::id(n)));
            self.transition(worker, n, row.map(|row| row.get_str("stage").unwrap()), now);
        }
        let latch = self.stage.store.find("dispono_meta", &Query::by_id(["brake"])).await.unwrap();
        self.counts.brakes += u64::from(!self.model.brake_is_latched && !latch.is_empty());
        self.model.brake_is_latched = !latch.is_empty();
    }

    fn transition(&mut self, worker: &Worker, n: usize, stage: Option<&str>, now: i64) {
        let record = &self.model.records[n];
        let objection = self.model.objection(record, worker.policy, now);
        let seen = match (record.seen, stage) {
            (Seen::Kept, None)
            | (Seen::Marked { .. }, Some("marked"))
            | (Seen::Claimed, Some("claimed"))
            | (Seen::Disposed, Some("disposed")) => return,
            (Seen::Kept, Some("marked")) => {
                promise!(self, objection.is_none(), "{objection:?}: r{n} is marked");
                let marks = self.model.marks + 1 - worker.marks_before.get().unwrap();
                promise!(
                    self,
                    marks <= worker.limit && !self.model.brake_is_latched,
                    "the brake: r{n} is marked"
                );
                self.model.marks += 1;
                Seen::Marked { at: now, versions: record.versions.len() }
            }
            (Seen::Marked { .. }, None) => {
                self.counts.restored += 1;
                Seen::Kept
            }
            (Seen::Marked { at, versions }, Some("claimed")) => {
                promise!(self, objection.is_none(), "{objection:?}: r{n} is claimed");
                let had_its_grace = at + worker.grace <= now && versions == record.versions.len();
                promise!(self, had_its_grace, "never early: r{n} is claimed in its grace");
                promise!(self, !self.model.brake_is_latched, "the brake: r{n} is claimed");
                Seen::Claimed
            }
            (Seen::Claimed, Some("disposed")) => {
                promise!(self, !self.model.is_held(record), "a hold wins: r{n} is finalized");
                Seen::Disposed
            }
            (seen, stage) => panic!("no step counts twice: r{n} went from {seen:?} to {stage:?}"),
        };
        promise!(self, !worker.is_late, "a late worker commits nothing: r{n} is now {seen:?}");
        self.model.records[n].seen = seen;
        if seen == Seen::Disposed {
            self.counts.disposed += 1;
            let files = self.stage.state().files.clone();
            for key in self.model.records[n].keys().filter(|key| files.contains(*key)) {
                promise!(
                    self,
                    self.has_an_owner(key, Some(n)),
                    "destroyed means gone: r{n} has left `{key}`"
                );
            }
        }
    }

    async fn deletion(&mut self, worker: &Worker, key: &str) {
        promise!(
            self,
            !self.model.uploading.contains(&key),
            "never someone else's: `{key}` is being uploaded"
        );
        promise!(self, !worker.is_stale, "never someone else's: `{key}` went on a check that is hours old");
        let published = self.published();
        let log = self.log().await;
        let owners = self.model.records.iter().enumerate().filter(|(_, record)| record.names(key));
        promise!(self, owners.clone().next().is_some(), "never someone else's: `{key}` is nobody's");
        for (n, record) in owners.filter(|(_, record)| record.seen != Seen::Disposed) {
            promise!(self, !record.survives(), "never someone else's: r{n} needs `{key}`");
            let was_held = record.held_since.is_some_and(|since| since < worker.first_step);
            promise!(self, !was_held, "a hold wins: r{n} should keep `{key}`");
            let is_proven = |(position, entry): &(Option<i64>, Value)| {
                entry["id"] == Model::id(n)
                    && entry["step"] == "claim"
                    && position.is_some_and(|it| it < published)
            };
            promise!(
                self,
                log.iter().any(is_proven),
                "proof first: `{key}` went before the claim of r{n} was published"
            );
        }
        self.counts.deleted += 1;
    }

    /// After runs that nothing disturbed. `decided` has the records that the last one spoke of.
    pub async fn end(&self, policy: usize, decided: &BTreeSet<String>, now: i64) {
        let (model, log, files) = (&*self.model, self.log().await, self.stage.state().files.clone());
        let (documents, versions) = (self.rows("documents").await, self.rows("versions").await);
        let mut claimed = model.records.iter().filter(|record| record.seen == Seen::Claimed);
        let some_are_paused =
            claimed.any(|record| model.is_held(record) || (policy == 2 && record.class == "memo"));
        for (n, record) in model.records.iter().enumerate() {
            let id = Model::id(n);
            let document = documents.iter().find(|row| row.get_str("_id").unwrap() == id).unwrap();
            let state = document.get_document("lifecycle").unwrap().get_str("state").unwrap();
            let rows = versions.iter().filter(|row| row.get_str("documentId").unwrap() == id).count();
            let count = |field: &str, value: &str| {
                log.iter().filter(|(_, it)| it["id"] == id && it[field] == value).count()
            };
            let logged = [count("step", "claim"), count("kind", "disposed")];
            let expected = [!record.survives(), record.seen == Seen::Disposed].map(usize::from);
            promise!(self, logged == expected, "no step counts twice: {id} has {logged:?} entries");
            match record.seen {
                Seen::Disposed => {
                    let is_a_stub = state == "disposed" && rows == 0 && !document.contains_key("title");
                    promise!(self, is_a_stub, "destroyed means gone: {document}");
                }
                Seen::Claimed => promise!(self, some_are_paused, "any crash is safe: {id} is unfinished"),
                Seen::Marked { .. } => panic!("any crash is safe: {id} is still marked\n{model:#?}"),
                Seen::Kept => {
                    promise!(
                        self,
                        model.objection(record, policy, now).is_some(),
                        "any crash is safe: {id} is left"
                    );
                    let is_due = !matches!(record.due, Due::At(due) if due > now);
                    promise!(self, !is_due || decided.contains(&id), "nothing is skipped silently: {id}");
                    let pointer = || {
                        document
                            .get_document("current")
                            .ok()?
                            .get_document("object")
                            .ok()?
                            .get_str("key")
                            .ok()
                    };
                    let is_whole = (state, rows, pointer())
                        == ("closed", record.versions.len(), record.versions.last().map(|it| it.0))
                        && document.get_i32("title").ok() == Some(record.title)
                        && record.keys().all(|key| files.contains(key));
                    promise!(self, is_whole, "a kept record is whole: {document}");
                }
            }
        }
        for key in &files {
            promise!(self, self.has_an_owner(key, None), "destroyed means gone: `{key}` is left");
        }
        let references =
            || model.records.iter().filter(|it| it.survives()).flat_map(|it| &it.versions).map(|it| it.0);
        for key in references().filter(|key| !model.drifted.contains(key)) {
            let row =
                self.stage.store.find("objects", &Query::by_id([object_id(key)])).await.unwrap().remove(0);
            let expected = references().filter(|other| *other == key).count();
            promise!(self, row.get_i32("refs").unwrap() as usize == expected, "no step counts twice: {row}");
        }
        promise!(self, log.len() as i64 == self.published(), "proof first: the log is not all published");
    }

    /// A record that was disposed of in the same step as `beside` may be yet to be seen so.
    fn has_an_owner(&self, key: &str, beside: Option<usize>) -> bool {
        let mut others = self.model.records.iter().enumerate().filter(|(n, _)| Some(*n) != beside);
        self.model.uploading.contains(&key)
            || others.any(|(_, it)| it.seen != Seen::Disposed && it.names(key))
    }

    fn published(&self) -> i64 {
        let sizes = std::fs::read_dir(self.checkpoints.join("history")).unwrap();
        sizes.map(|file| file.unwrap().file_name().to_str().unwrap().parse().unwrap()).max().unwrap()
    }

    async fn log(&self) -> Vec<(Option<i64>, Value)> {
        let mut entries = Vec::new();
        for page in self.rows("dispono_log").await {
            for (offset, line) in (0..).zip(page.get_array("entries").unwrap()) {
                let position = page.get_i64("position").ok().map(|first| first + offset);
                entries.push((position, serde_json::from_str(line.as_str().unwrap()).unwrap()));
            }
        }
        entries
    }

    async fn rows(&self, collection: &str) -> Vec<Document> {
        self.stage.store.find(collection, &Query::all()).await.unwrap()
    }
}
