//! The same phases on a flat layout: a plain collection, with no state, dossiers or versions.

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use bson::{DateTime, Document, doc};
use futures_util::TryStreamExt;
use tempfile::TempDir;

use super::set_up;
use crate::base::{Actor, Id};
use crate::content::Location;
use crate::evidence::history;
use crate::ledger::Stage;
use crate::log::notary::LogSettings;
use crate::log::search::Search;
use crate::log::{Event, Subject, Tally};
use crate::policy::Bundle;
use crate::record::date_field::DateField;
use crate::record::dating::Dating;
use crate::record::{KeyPath, Layout};
use crate::store::scratch::{Scratch, on_every_store};
use crate::store::{Query, Store, Write, atomically};
use crate::work::{Job, ReadOnlyJob, ReviewSettings, RunSettings};

on_every_store!(
    a_document_is_marked_elsewhere_and_deleted_by_its_claim,
    a_touch_or_a_hold_during_grace_saves_a_document_and_its_content,
    an_id_can_be_used_again,
    a_document_stays_until_its_mark_is_published,
);

struct Uploads {
    job: Job,
    folder: TempDir,
}

fn expired(id: &str, file: &str) -> Document {
    doc! { "_id": id, "expiresAt": DateTime::from_millis(1_600_000_000_000), "file": file }
}

impl Uploads {
    async fn new((store, folder): Scratch, rows: Vec<Document>) -> Self {
        fs::write(folder.path().join("all.cedar"), "permit (principal, action, resource);").unwrap();
        let layout = Layout {
            documents: "uploads".into(),
            dispositions: "dispositions".into(),
            dating: Dating { date: DateField::at("expiresAt"), ..Dating::default() },
            holds: vec!["holds".into()],
            keys: vec![KeyPath::plain("file")],
            ..Layout::default()
        };
        let store: Arc<dyn Store> = Arc::from(store);
        let job = Job {
            read_only: ReadOnlyJob {
                actor: Actor::of_the_system(),
                store: store.clone(),

                store_name: "test".into(),
                content: Location::Folder(folder.path().into()).content(&store).into(),
                bundle: Arc::new(Bundle::load(folder.path()).unwrap()),
                layouts: vec![layout],
                settings: RunSettings::default(),
                review: ReviewSettings::default(),
                stop: Arc::default(),
            },
            store,
            archive: None,
            plugins: Default::default(),
            log: LogSettings {
                key: folder.path().join("key"),
                key_is_named: false,
                checkpoints: None,
                folder: folder.path().into(),
                database: None,
            },
        };
        let uploads = Self { job, folder };
        uploads.put(rows).await;
        set_up::write(&uploads.job, &mut set_up::examine(&uploads.job).await.unwrap(), false).await.unwrap();
        uploads
    }

    async fn put(&self, rows: Vec<Document>) {
        rows.iter()
            .for_each(|row| fs::write(self.folder.path().join(row.get_str("file").unwrap()), "").unwrap());
        atomically(&*self.job.store, async |tx| tx.write("uploads", Write::Put(rows.clone())).await)
            .await
            .unwrap();
    }

    async fn run(&mut self, grace_days: u64) -> Tally {
        self.job.read_only.settings.grace = Duration::from_hours(24 * grace_days);
        crate::disposition::run(&self.job, None, &|_, _| {}).await.unwrap().1
    }

    async fn rows(&self, collection: &str) -> Vec<Document> {
        self.job.store.find(collection, &Query::all().ordered_by("_id")).await.unwrap()
    }

    fn has(&self, file: &str) -> bool {
        self.folder.path().join(file).exists()
    }
}

async fn a_document_is_marked_elsewhere_and_deleted_by_its_claim(scratch: Scratch) {
    let mut uploads = Uploads::new(scratch, vec![expired("a", "x")]).await;
    assert_eq!([uploads.run(7).await.marked, uploads.run(7).await.marked], [1, 0]);
    assert_eq!(uploads.rows("uploads").await, [expired("a", "x")]);
    assert!(uploads.has("x"));

    assert_eq!(uploads.run(0).await.copies.deleted, 1);
    assert_eq!(uploads.rows("uploads").await, []);
    assert!(!uploads.has("x"));
    let (layout, id) = history::identify(&*uploads.job.store, &uploads.job.layouts, "a").await.unwrap();
    let status = history::status(&*uploads.job.store, layout, id, None).await.unwrap();
    assert_eq!(status.disposition.unwrap().stage, Stage::Disposed);
}

async fn a_touch_or_a_hold_during_grace_saves_a_document_and_its_content(scratch: Scratch) {
    let (mut held, mut touched) = (expired("held", "shared"), expired("touched", "own"));
    let mut uploads =
        Uploads::new(scratch, vec![expired("gone", "shared"), held.clone(), touched.clone()]).await;
    assert_eq!(uploads.run(7).await.marked, 3);
    held.insert("holds", vec!["lawsuit"]);
    touched.insert("expiresAt", DateTime::MAX);
    uploads.put(vec![held.clone(), touched.clone()]).await;

    let tally = uploads.run(0).await;
    assert_eq!([tally.restored, tally.disposed, tally.copies.shared], [2, 1, 1]);
    assert_eq!(uploads.rows("uploads").await, [held, touched]);
    assert!(uploads.has("shared") && uploads.has("own"));
}

async fn an_id_can_be_used_again(scratch: Scratch) {
    let mut uploads = Uploads::new(scratch, Vec::new()).await;
    for file in ["first", "second"] {
        uploads.put(vec![expired("a", file)]).await;
        assert_eq!(uploads.run(0).await.disposed, 1);
        assert!(!uploads.has(file));
    }
    assert_eq!(uploads.rows("dispositions").await.len(), 2);
    let subject = Subject::new(&uploads.job.layouts[0], Id::new("a"));
    let entries: Vec<_> =
        Search::about(&subject).read(&*uploads.job.store).await.unwrap().try_collect().await.unwrap();
    assert_eq!(entries.iter().filter(|entry| entry.text("kind") == "disposed").count(), 2);
}

async fn a_document_stays_until_its_mark_is_published(scratch: Scratch) {
    let mut uploads = Uploads::new(scratch, vec![expired("a", "x")]).await;
    uploads.job.read_only.settings.grace = Duration::ZERO;
    let checkpoints = uploads.folder.path().join("checkpoints");
    let lose_the_folder = |_: &Event, tally: &Tally| {
        if tally.marked == 1 {
            fs::remove_dir_all(&checkpoints).ok();
        }
    };
    assert!(
        crate::disposition::run(&uploads.job, None, &lose_the_folder)
            .await
            .unwrap_err()
            .message
            .contains("cannot write")
    );
    assert_eq!(uploads.rows("uploads").await, [expired("a", "x")]);
}
