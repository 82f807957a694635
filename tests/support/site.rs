//! An installation of Dispono on a real replica set, and what can be seen of it afterwards.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;

use bson::{Bson, Document, doc};
use mongodb::Client;
use serde_json::Value;

use super::database::Database;
use super::mongod::Mongod;
use super::platform::Record;
use super::{Folder, Ran};

pub const PERMIT_ALL: &str = r#"@id("everything") permit (principal, action, resource);"#;

pub struct Site {
    pub folder: Folder,
    pub db: Database,
    pub(super) url: String,
    /// The lines under `[content]` and `[run]`.
    tables: RefCell<[String; 2]>,
    /// The records as the platform stored them.
    pub(super) added: RefCell<HashMap<String, Record>>,
}

impl Site {
    /// Set up, with no grace and a policy that permits everything.
    pub fn new() -> Self {
        let site = Self::before_init();
        site.dispono("init").exits(0);
        site
    }

    pub fn with_grace() -> Self {
        let site = Self::new();
        site.configure(r#"grace = "7d""#);
        site
    }

    pub fn before_init() -> Self {
        Self::on(&Mongod::shared().client(""), Mongod::shared().url())
    }

    pub fn on(client: &Client, url: String) -> Self {
        let (tables, added) = Default::default();
        let site = Self { folder: Folder::new(), db: Database::new(client), url, tables, added };
        site.keep_content(&format!("url = \"file://{}\"", site.folder.path("content").display()));
        site.db.command(doc! { "create": "documents" });
        std::fs::create_dir(site.folder.path("content")).unwrap();
        site.configure(r#"grace = "0s""#);
        site.policy(PERMIT_ALL);
        site
    }

    /// Writes the config, with these lines under `[run]`.
    pub fn configure(&self, run: &str) {
        self.tables.borrow_mut()[1] = run.to_owned();
        self.write_config();
    }

    pub fn keep_content(&self, content: &str) {
        self.tables.borrow_mut()[0] = content.to_owned();
        self.write_config();
    }

    fn write_config(&self) {
        let (url, database, [content, run]) = (&self.url, self.db.0.name(), &*self.tables.borrow());
        let store = format!("url = {url:?}\ndatabase = {database:?}\ntenant = \"acme\"");
        self.folder.write("dispono.toml", format!("[store]\n{store}\n[content]\n{content}\n[run]\n{run}\n"));
    }

    pub fn policy(&self, cedar: &str) {
        self.folder.write("policies/rules.cedar", cedar);
    }

    pub fn dispono(&self, arguments: &str) -> Ran {
        self.folder.dispono(arguments)
    }

    pub fn run(&self) -> Ran {
        self.dispono("run --json")
    }

    /// A run with a grace, on a site that has none. The next run claims what it has marked.
    pub fn mark_only(&self) {
        let config = std::fs::read_to_string(self.folder.path("dispono.toml")).unwrap();
        self.folder.write("with-grace.toml", config.replace(r#"grace = "0s""#, r#"grace = "7d""#));
        assert_ne!(self.dispono("--config with-grace.toml run --json").tally()["marked"], 0);
    }

    pub fn log(&self) -> Ran {
        self.dispono("log show --json").exits(0)
    }

    pub fn checkpoints(&self) -> PathBuf {
        self.folder.path("checkpoints").join(self.db.0.name())
    }

    pub fn key_file(&self) -> PathBuf {
        self.folder.path(format!("{}.key", self.db.0.name()))
    }

    /// Moves every mark back in time.
    pub fn age_marks(&self, hours: i64) {
        let at = bson::DateTime::from_millis(bson::DateTime::now().timestamp_millis() - hours * 3_600_000);
        self.db.update("dispositions", doc! { "stage": "marked" }, doc! { "$set": { "at": at } });
    }

    pub fn end_grace(&self) {
        self.age_marks(7 * 24 + 1);
    }

    #[allow(dead_code, reason = "for the benchmark, which adds millions")]
    pub fn forget_what_was_added(&self) {
        self.added.take();
    }

    pub fn end_leases(&self) {
        let over = doc! { "$set": { "until": super::date("2020-01-01") } };
        self.db.try_update("dispono_leases", doc! { "kind": "worker" }, over).unwrap();
    }

    pub fn end_quarantine(&self) {
        let over = doc! { "$set": { "tombstone.until": super::date("2020-01-01") } };
        self.db.update("objects", doc! { "tombstone": { "$exists": true } }, over);
    }

    pub fn document(&self, id: &str) -> Document {
        self.db.get("documents", id).unwrap()
    }

    pub fn state(&self, id: &str) -> String {
        self.document(id).get_document("lifecycle").unwrap().get_str("state").unwrap().to_owned()
    }

    pub fn has_file(&self, key: &str) -> bool {
        self.folder.path("content").join(key).exists()
    }

    /// Each tenant's count for a key.
    pub fn refs(&self, key: &str) -> Vec<i32> {
        let rows = self.db.find("objects", doc! { "key": key });
        rows.iter().map(|row| row.get_i32("refs").unwrap()).collect()
    }

    /// What the log says was done about a record, step by step.
    pub fn steps(&self, id: &str) -> Vec<String> {
        let name = |line: &Value| line.get("step").unwrap_or(&line["kind"]).as_str().unwrap().to_owned();
        self.log().lines().iter().filter(|line| line["id"] == id).map(name).collect()
    }

    /// No command of `work` looks at more than a few rows or index entries.
    #[track_caller]
    pub fn assert_reads_little(&self, work: impl FnOnce()) {
        self.db.command(doc! { "profile": 2 });
        work();
        self.db.command(doc! { "profile": 0 });
        assert!(self.db.find("system.profile", doc! { "docsExamined": { "$gt": 0 } }).len() > 10);
        let wasteful = doc! { "$or": [{ "docsExamined": { "$gt": 20 } }, { "keysExamined": { "$gt": 20 } }] };
        let found = self.db.find("system.profile", wasteful);
        assert!(found.is_empty(), "{}", found[0]);
    }

    /// It is a candidate with its pointers, versions and files, and bears no mark.
    #[track_caller]
    pub fn assert_intact(&self, id: &str) {
        let record = self.added.borrow()[&Bson::from(id).to_string()].clone();
        assert_eq!(self.state(id), "closed", "`{id}`");
        assert_eq!(self.document(id).get("current"), record.document.get("current"), "`{id}`");
        assert_eq!(self.db.get("dispositions", id), None);
        assert!(self.db.find("versions", doc! { "documentId": id }).len() >= record.version_rows().count());
        record.keys().for_each(|key| assert!(self.has_file(key), "`{key}` is gone"));
    }

    /// It is a stub, its copies have these outcomes, and the files agree with them.
    #[track_caller]
    pub fn assert_disposed(&self, id: &str, copies: &[(&str, &str)]) {
        assert_eq!(self.state(id), "disposed", "`{id}`");
        assert_eq!(self.db.find("versions", doc! { "documentId": id }), []);
        self.assert_copies(id, copies);
        for (key, outcome) in copies {
            assert_eq!(self.has_file(key), *outcome == "shared", "`{key}`");
        }
    }

    /// For a record with just the usual file.
    #[track_caller]
    pub fn assert_destroyed(&self, id: &str) {
        self.assert_disposed(id, &[(&format!("files/{id}"), "deleted")]);
    }

    #[track_caller]
    pub fn assert_copies(&self, id: &str, expected: &[(&str, &str)]) {
        let disposition = self.db.get("dispositions", id).unwrap();
        let copies = disposition.get_array("objects").unwrap().iter().filter_map(Bson::as_document);
        let copies = copies.map(|it| (it.get_str("key").unwrap(), it.get_str("outcome").unwrap()));
        assert_eq!(Vec::from_iter(copies), expected, "`{id}`");
    }
}
