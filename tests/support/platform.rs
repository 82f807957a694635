//! The records platform's side: it stores records in the default layout, edits them and holds them.

use std::collections::BTreeMap;

use bson::{Bson, DateTime, Document, bson, doc};
use sha2::{Digest, Sha256};

use super::Site;

pub const STATE: &str = "lifecycle.state";
pub const HOLDS: &str = "lifecycle.holds";
pub const DUE: &str = "lifecycle.retention.dispositionDue";
pub const SCHEDULE: &str = "lifecycle.retention.scheduleId";
pub const ACTION: &str = "lifecycle.retention.action";

#[derive(Clone)]
pub struct Record {
    pub document: Document,
    /// Each with its key, and its renditions' keys.
    versions: Vec<(String, Vec<String>)>,
}

/// An overdue invoice, with one version whose key is `files/ID`.
pub fn record(id: &str) -> Record {
    let document = doc! {
        "_id": id, "class": "invoice", "registrationNumber": format!("INV-{id}"),
        "title": "A private title", "createdAt": date("2010-01-01"), "recordVersion": 1,
        "lifecycle": {
            "state": "closed", "holds": [],
            "retention": { "dispositionDue": date("2020-01-01"), "scheduleId": "FIN-10", "action": "destroy" },
        },
    };
    Record { document, versions: Vec::new() }.files([format!("files/{id}")])
}

/// Created on 2010-01-01, with no date, schedule or action of its own. Its class is its id.
pub fn unscheduled(id: &str) -> Record {
    record(id).with("class", id).without("lifecycle.retention")
}

pub fn date(day: &str) -> DateTime {
    DateTime::parse_rfc3339_str(format!("{day}T00:00:00Z")).unwrap()
}

impl Record {
    pub fn with(mut self, path: &str, value: impl Into<Bson>) -> Self {
        let (parent, name) = self.parent_of(path);
        parent.insert(name, value);
        self
    }

    pub fn without(mut self, path: &str) -> Self {
        let (parent, name) = self.parent_of(path);
        parent.remove(name);
        self
    }

    pub fn held(self) -> Self {
        self.with(HOLDS, bson!(["lawsuit"]))
    }

    pub fn in_dossier(self, id: &str) -> Self {
        self.with("dossier.id", id)
    }

    /// One version for each key, instead of the usual one.
    pub fn files(mut self, keys: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.versions = keys.into_iter().map(|key| (key.into(), Vec::new())).collect();
        self.pointing_to_its_last_version()
    }

    pub fn without_versions(self) -> Self {
        self.files([""; 0])
    }

    pub fn rendition(mut self, key: &str) -> Self {
        self.versions.last_mut().unwrap().1.push(key.to_owned());
        self.pointing_to_its_last_version()
    }

    pub fn version_rows(&self) -> impl Iterator<Item = Document> {
        let row = |(key, renditions): &(String, Vec<String>)| {
            let mut row = pointers(key, renditions);
            row.insert("documentId", self.document.get("_id"));
            row
        };
        self.versions.iter().map(row)
    }

    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.versions.iter().flat_map(|(key, renditions)| renditions.iter().chain([key]))
    }

    fn pointing_to_its_last_version(self) -> Self {
        match self.versions.last().map(|(key, renditions)| pointers(key, renditions)) {
            Some(current) => self.with("current", current),
            None => self.without("current"),
        }
    }

    fn parent_of<'a>(&mut self, path: &'a str) -> (&mut Document, &'a str) {
        let (parents, name) = path.rsplit_once('.').unwrap_or(("", path));
        let parent = parents.split_terminator('.').fold(&mut self.document, |outer, name| {
            outer.entry(name).or_insert_with(|| bson!({})).as_document_mut().unwrap()
        });
        (parent, name)
    }
}

fn pointers(key: &str, renditions: &[String]) -> Document {
    let renditions: Vec<Document> = renditions.iter().map(|key| doc! { "key": key }).collect();
    doc! { "object": { "key": key, "sha256": digest(key) }, "renditions": renditions }
}

/// A file's text is its key.
pub fn digest(key: &str) -> String {
    hex::encode(Sha256::digest(key))
}

impl Site {
    pub fn add(&self, records: impl IntoIterator<Item = Record>) {
        let records = Vec::from_iter(records);
        self.add_rows(&records);
        for key in records.iter().flat_map(Record::keys) {
            self.folder.write(format!("content/{key}"), key);
        }
    }

    /// Without their files.
    pub fn add_rows(&self, records: &[Record]) {
        self.db.insert("documents", records.iter().map(|record| record.document.clone()));
        self.db.insert("versions", records.iter().flat_map(Record::version_rows));
        let mut references = BTreeMap::new();
        for record in records {
            let tenant = record.document.get_str("tenant").unwrap_or("acme");
            for (key, _) in &record.versions {
                *references.entry((tenant, key.as_str())).or_default() += 1;
            }
        }
        assert!(references.is_empty() || self.add_references(references));
        let by_id = records.iter().map(|it| (it.document.get("_id").unwrap().to_string(), it.clone()));
        self.added.borrow_mut().extend(by_id);
    }

    /// Adds a version as the docs ask: the reference before the bytes. Returns whether it was taken.
    pub fn upload(&self, id: &str, key: &str) -> bool {
        let is_taken = self.add_references([(("acme", key), 1)].into());
        if is_taken {
            self.db.insert("versions", record(id).files([key]).version_rows());
            self.folder.write(format!("content/{key}"), key);
        }
        is_taken
    }

    pub fn add_dossier(&self, id: &str) {
        self.db.insert("dossiers", [doc! { "_id": id, "holds": [] }]);
    }

    pub fn edit(&self, id: &str, fields: Document) {
        self.db.update("documents", doc! { "_id": id }, doc! { "$set": fields });
    }

    pub fn hold(&self, id: &str) {
        self.edit(id, doc! { HOLDS: ["lawsuit"] });
    }

    pub fn hold_dossier(&self, id: &str) {
        self.db.update("dossiers", doc! { "_id": id }, doc! { "$push": { "holds": "audit" } });
    }

    pub fn set_refs(&self, key: &str, refs: impl Into<Bson>) {
        self.db.update("objects", doc! { "key": key }, doc! { "$set": { "refs": refs.into() } });
    }

    fn add_references(&self, by_tenant_and_key: BTreeMap<(&str, &str), i32>) -> bool {
        let increment = |((tenant, key), count)| {
            let change = doc! { "$inc": { "refs": count }, "$setOnInsert": { "key": key } };
            doc! { "q": { "_id": { "tenant": tenant, "sha256": digest(key) } }, "u": change, "upsert": true }
        };
        let updates: Vec<Document> = by_tenant_and_key.into_iter().map(increment).collect();
        !self.db.command(doc! { "update": "objects", "updates": updates }).contains_key("writeErrors")
    }
}
