//! A database of one test's own, which is dropped with it.

use bson::oid::ObjectId;
use bson::{Document, doc};
use futures_util::TryStreamExt;
use mongodb::error::Result;
use mongodb::{Client, Collection};

use super::mongod::wait;

pub struct Database(pub mongodb::Database);

impl Database {
    pub fn new(client: &Client) -> Self {
        Self(client.database(&format!("dms_{}", ObjectId::new())))
    }

    pub fn rows(&self, collection: &str) -> Collection<Document> {
        self.0.collection(collection)
    }

    pub fn command(&self, command: Document) -> Document {
        wait(self.0.run_command(command)).unwrap()
    }

    pub fn insert(&self, collection: &str, rows: impl IntoIterator<Item = Document>) {
        let rows = Vec::from_iter(rows);
        if !rows.is_empty() {
            wait(self.rows(collection).insert_many(rows)).unwrap();
        }
    }

    pub fn try_update(&self, collection: &str, filter: Document, update: Document) -> Result<u64> {
        wait(self.rows(collection).update_many(filter, update)).map(|done| done.matched_count)
    }

    #[track_caller]
    pub fn update(&self, collection: &str, filter: Document, update: Document) {
        assert_ne!(self.try_update(collection, filter, update).unwrap(), 0, "nothing matched");
    }

    pub fn delete(&self, collection: &str, filter: Document) {
        wait(self.rows(collection).delete_many(filter)).unwrap();
    }

    pub fn find(&self, collection: &str, filter: Document) -> Vec<Document> {
        let rows = self.rows(collection);
        wait(async { rows.find(filter).sort(doc! { "_id": 1 }).await?.try_collect().await }).unwrap()
    }

    pub fn get(&self, collection: &str, id: &str) -> Option<Document> {
        self.find(collection, doc! { "_id": id }).pop()
    }

    pub fn collections(&self) -> Vec<String> {
        let mut names = wait(self.0.list_collection_names()).unwrap();
        names.sort();
        names
    }

    /// Every row of every collection. The log's pages come as in format 1, so that their text shows.
    pub fn dump(&self) -> Vec<(Vec<Document>, String)> {
        let rows = |name: &str| self.find(name, doc! {}).into_iter().map(unpacked).collect();
        self.collections().into_iter().map(|name| (rows(&name), name)).collect()
    }

    /// Stores the log's pages in format 1, in which a test can edit their entries.
    pub fn unpack_the_log(&self) {
        self.restore(&self.dump(), |name| name == "dispono_log");
    }

    /// Puts the chosen collections back as a [`Self::dump`] has them.
    pub fn restore(&self, dump: &[(Vec<Document>, String)], is_chosen: impl Fn(&str) -> bool) {
        for name in self.collections().iter().filter(|name| is_chosen(name)) {
            self.delete(name, doc! {});
            self.insert(name, dump.iter().filter(|it| it.1 == *name).flat_map(|it| it.0.clone()));
        }
    }

    pub fn index(&self, collection: &str, index: Document) {
        self.command(doc! { "createIndexes": collection, "indexes": [index] });
    }
}

fn unpacked(mut row: Document) -> Document {
    if let Some(bson::Bson::Binary(packed)) = row.remove("zstd") {
        let text = String::from_utf8(zstd::decode_all(&packed.bytes[..]).unwrap()).unwrap();
        row.extend(doc! { "format": 1, "entries": Vec::from_iter(text.lines()) });
    }
    row
}

impl Drop for Database {
    fn drop(&mut self) {
        // A failed test may have left a transaction open, for which this would wait.
        if !std::thread::panicking() {
            wait(self.0.drop()).ok();
        }
    }
}
