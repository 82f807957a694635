//! The records platform, and counsel. They keep the platform's side of the promises, and tell the model
//! what they do.

use bson::{Bson, DateTime, Document, doc};
use fastrand::Rng;

use super::gates::Stage;
use super::model::{CLASSES, Due, Model, Record, Seen};
use crate::base::{Actor, Id};
use crate::governance::holds;
use crate::ledger::holds::HoldScope;
use crate::log::Author;
use crate::policy::Condition;
use crate::store::{Change, Query, Write};

const DOSSIERS: usize = 2;
/// Few, so that most content is shared.
const KEYS: [&str; 5] = ["k0", "k1", "k2", "k3", "k4"];
const HOUR: i64 = 3_600_000;

pub struct Platform<'a> {
    pub stage: &'a Stage,
    pub model: &'a mut Model,
    pub random: &'a mut Rng,
}

impl Platform<'_> {
    pub async fn fill(&mut self) {
        let dossiers = (0..DOSSIERS).map(|n| doc! { "_id": format!("D{n}"), "holds": [] });
        self.write("dossiers", Write::Put(dossiers.collect())).await;
        for _ in 0..self.random.usize(2..=5) {
            self.add_record().await;
        }
        // The pairing needs some.
        self.upload(0).await;
    }

    pub async fn act(&mut self) {
        let n = self.random.usize(..self.model.records.len());
        let is_open = matches!(self.model.records[n].seen, Seen::Kept | Seen::Marked { .. });
        let key = self.random.choice(KEYS).unwrap();
        match self.random.u8(..14) {
            0 | 1 if self.model.records[n].seen != Seen::Disposed => self.toggle_hold(n).await,
            2 => self.toggle_dossier_hold(self.model.records[n].dossier).await,
            3 => self.toggle_registered_hold(n).await,
            4 => self.toggle_condition().await,
            5 | 6 if is_open => self.upload(n).await,
            7 | 8 if is_open => self.edit(n).await,
            9 | 10 => self.add_record().await,
            11 if !self.model.drifted.contains(key) && self.add_reference(key).await => {
                self.model.uploading.push(key)
            }
            12 => self.finish_uploads().await,
            13 if !self.model.uploading.contains(&key) => {
                self.model.drifted.insert(key);
                if self.object(key).await.is_some() {
                    self.set("objects", object_id(key), doc! { "refs": 0 }).await;
                }
            }
            _ => {}
        }
        self.model.note_holds();
    }

    /// They have had their reference since some steps ago, and wrote no bytes if those were there.
    pub async fn finish_uploads(&mut self) {
        for key in std::mem::take(&mut self.model.uploading) {
            let n = self.add_empty_record().await;
            self.add_version(n, key).await;
        }
    }

    pub async fn add_record(&mut self) {
        let n = self.add_empty_record().await;
        for _ in 0..self.random.usize(..3) {
            self.upload(n).await;
        }
    }

    async fn add_empty_record(&mut self) -> usize {
        let (n, dossier) = (self.model.records.len(), self.random.usize(..DOSSIERS));
        let document = doc! {
            "_id": Model::id(n), "recordVersion": 1, "dossier": { "id": format!("D{dossier}") },
            "lifecycle": { "state": "closed", "holds": [] },
        };
        self.write("documents", Write::Insert(vec![document])).await;
        self.model.records.push(Record { dossier, ..Record::default() });
        self.edit(n).await;
        n
    }

    async fn edit(&mut self, n: usize) {
        let now = self.stage.now().millis();
        let record = &mut self.model.records[n];
        record.class = CLASSES[[0, 0, 0, 0, 1, 1, 2][self.random.usize(..7)]];
        record.action = ["permanent", "review", "shred"].get(self.random.usize(..30)).unwrap_or(&"destroy");
        record.title = self.random.i32(..);
        record.due = match self.random.u8(..14) {
            0 => Due::Unreadable,
            1 | 2 => Due::At(now + self.random.i64(1..50 * HOUR)),
            _ => Due::At(now - self.random.i64(0..HOUR)),
        };
        let due =
            if let Due::At(at) = record.due { DateTime::from_millis(at).into() } else { Bson::Int32(7) };
        let fields = doc! {
            "class": record.class, "title": record.title,
            "lifecycle.retention": { "dispositionDue": due, "scheduleId": "S", "action": record.action },
        };
        self.set("documents", Model::id(n), fields).await;
    }

    async fn upload(&mut self, n: usize) {
        let key = self.random.choice(KEYS).unwrap();
        if self.add_reference(key).await {
            self.add_version(n, key).await;
        }
    }

    async fn object(&self, key: &str) -> Option<Document> {
        self.stage.store.find("objects", &Query::by_id([object_id(key)])).await.unwrap().pop()
    }

    /// Never to an object that has a tombstone. The bytes follow.
    async fn add_reference(&mut self, key: &str) -> bool {
        let row = self.object(key).await;
        if row.as_ref().is_some_and(|row| row.contains_key("tombstone")) {
            return false;
        }
        let refs = row.map_or(0, |row| row.get_i32("refs").unwrap()) + 1;
        self.write("objects", Write::Put(vec![doc! { "_id": object_id(key), "key": key, "refs": refs }]))
            .await;
        self.stage.state().files.insert(key.to_owned());
        true
    }

    async fn add_version(&mut self, n: usize, key: &'static str) {
        let id = format!("v{n}-{}", self.model.records[n].versions.len());
        // A rendition has no row to guard, so it is a new one, or one that is known to be alive.
        let rendition = match self.random.u8(..4) {
            0 => Some(format!("preview-{id}")),
            1 => self.random.choice(self.model.living_renditions()),
            _ => None,
        };
        self.stage.state().files.extend(rendition.clone());
        let renditions = Vec::from_iter(rendition.iter().map(|key| doc! { "key": key }));
        let pointers = doc! { "object": { "key": key, "sha256": key }, "renditions": renditions };
        let mut row = doc! { "_id": id, "documentId": Model::id(n) };
        row.extend(pointers.clone());
        self.write("versions", Write::Insert(vec![row])).await;
        self.set("documents", Model::id(n), doc! { "current": pointers }).await;
        self.model.records[n].versions.push((key, rendition));
    }

    async fn toggle_hold(&mut self, n: usize) {
        self.model.records[n].has_own_hold ^= true;
        let holds = Vec::from_iter(self.model.records[n].has_own_hold.then_some("lawsuit"));
        self.set("documents", Model::id(n), doc! { "lifecycle.holds": holds }).await;
    }

    async fn toggle_dossier_hold(&mut self, dossier: usize) {
        self.model.held_dossiers[dossier] ^= true;
        let holds = Vec::from_iter(self.model.held_dossiers[dossier].then_some("audit"));
        self.set("dossiers", format!("D{dossier}"), doc! { "holds": holds }).await;
    }

    async fn toggle_registered_hold(&mut self, n: usize) {
        self.model.records[n].has_registered_hold ^= true;
        let scope = HoldScope::Record { collection: "documents".into(), id: Id::new(Model::id(n)) };
        self.register(&Model::id(n), self.model.records[n].has_registered_hold.then_some(scope)).await;
    }

    async fn toggle_condition(&mut self) {
        self.model.memos_are_held ^= true;
        let condition = Condition { text: r#"resource.class == "memo""#.into(), fields: Vec::new() };
        self.register("memos", self.model.memos_are_held.then_some(HoldScope::Where(condition))).await;
    }

    /// Restores nothing, like a `hold place` that was killed once its hold was in force.
    async fn register(&self, name: &str, scope: Option<HoldScope>) {
        let actor = Actor { name: "counsel".into(), source: None, authenticated: false };
        let (store, author) = (&*self.stage.store, Author { run: "counsel".into(), actor });
        match scope {
            Some(scope) => holds::place(store, &author, name, &[scope], "simulated").await.unwrap(),
            None => drop(holds::release(store, &author, name, "simulated").await.unwrap()),
        }
    }

    async fn set(&self, collection: &str, id: impl Into<Bson>, set: Document) {
        self.write(collection, Write::Update(vec![(vec![id.into()], Change { set, ..Change::default() })]))
            .await;
    }

    async fn write(&self, collection: &str, write: Write) {
        self.stage.store.write_alone(vec![(collection.to_owned(), write)]).await.unwrap();
    }
}

pub fn object_id(key: &str) -> Document {
    doc! { "tenant": "acme", "sha256": key }
}
