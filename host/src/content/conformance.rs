//! What the phases rely on in every content store.

use std::sync::Arc;
use std::time::Duration;

use futures_util::AsyncWriteExt;
use mongodb::options::GridFsBucketOptions;

use super::*;
use crate::mongod::{Mongod, wait};
use crate::seaweed::{self, Kind};
use crate::store::{Access, Address, Store, attempt, scratch};

/// The first is written twice.
const KEYS: [&str; 7] = ["a/1", "a/1-x", "a/12", "b/é %20+?&<", "b/ padded ", "b/new\nline\u{1}", "top"];

/// A store to try, with a way to fill it as a platform would, and one of its kind in the wrong place.
struct Subject<'a> {
    store: Box<dyn ContentStore>,
    put: &'a dyn Fn(&str, &[u8]),
    keeps_revisions: bool,
    wrong: Box<dyn ContentStore>,
    /// A key that would lead outside, if it were read as a path.
    escape: &'a str,
}

#[test]
fn the_folder_conforms() {
    let root = tempfile::tempdir().unwrap();
    let put = |key: &str, bytes: &[u8]| {
        let path = root.path().join("content").join(key);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    };
    put("../outside", b"");
    let [store, wrong] =
        ["content", "missing"].map(|name| Box::new(folder::Folder::new(root.path().join(name))));
    conforms(Subject { store, put: &put, keeps_revisions: false, wrong, escape: "../outside" });
    assert!(root.path().join("outside").exists());
}

#[test]
fn a_folders_marker_appears_whole() {
    for _ in 0..100 {
        let root = tempfile::tempdir().unwrap();
        let folder = folder::Folder::new(root.path().into());
        let seen = std::thread::scope(|scope| {
            let writer = scope.spawn(|| wait(folder.leave_marker("whole")).unwrap());
            loop {
                let (is_done, seen) = (writer.is_finished(), wait(folder.marker()).unwrap());
                if is_done || seen.is_some() {
                    break seen;
                }
            }
        });
        assert_eq!(seen.as_deref(), Some("whole"));
        assert!(wait(folder.leave_marker("second")).is_err());
        assert_eq!(std::fs::read_dir(root.path()).unwrap().count(), 1);
    }
}

#[test]
fn a_plain_bucket_conforms() {
    bucket_conforms(Kind::Plain);
}

#[test]
fn a_versioned_bucket_conforms() {
    bucket_conforms(Kind::Versioned);
}

fn bucket_conforms(kind: Kind) {
    let bucket = seaweed::Bucket::new(kind);
    bucket.put("outside", "");
    let open = |name: &str| Box::new(s3::Bucket::through(bucket.client.clone(), name, "content/"));
    let put = |key: &str, bytes: &[u8]| _ = bucket.put(&format!("content/{key}"), bytes);
    let (store, wrong) = (open(&bucket.name), open("missing"));
    conforms(Subject {
        store,
        put: &put,
        keeps_revisions: kind == Kind::Versioned,
        wrong,
        escape: "../outside",
    });
    assert_eq!(bucket.entries(), ["content/a/1-x", "content/a/12", "outside"]);
}

#[test]
fn gridfs_conforms() {
    let name = bson::oid::ObjectId::new().to_hex();
    let address = Address::parse(&Mongod::shared().url(), Some(name.clone()), "".as_ref()).unwrap();
    let database: Arc<dyn Store> = wait(address.open(Access::Write)).unwrap().into();
    let platform = Mongod::shared().client("").database(&name);
    let bucket = platform.gridfs_bucket(GridFsBucketOptions::builder().chunk_size_bytes(4).build());
    let put = |key: &str, bytes: &[u8]| {
        let mut upload = wait(bucket.open_upload_stream(key)).unwrap();
        wait(async { upload.write_all(bytes).await.and(upload.close().await) }).unwrap();
    };
    let [store, wrong] = ["fs", "missing"]
        .map(|name| Location::GridFs { bucket: name.into(), keys: GridFsKeys::Name }.content(&database));
    conforms(Subject { store, put: &put, keeps_revisions: true, wrong, escape: "" });
    // Two of each file that is left, and the marker's.
    assert_eq!(
        wait(platform.collection::<bson::Document>("fs.chunks").count_documents(bson::doc! {})).unwrap(),
        5
    );
}

fn conforms(Subject { store, put, keeps_revisions, wrong, escape }: Subject) {
    use Removal::{Absent, Deleted, Refused, TooLate};
    put(KEYS[0], b"older");
    KEYS.iter().for_each(|key| put(key, b"bytes"));
    let destroy = |keys: &[&str], seconds| wait(store.destroy(warrant(keys, seconds))).unwrap();
    let present = || wait(side_by_side(KEYS.iter().map(|key| store.contains(key)).collect())).unwrap();
    let under = |prefix: &str| wait(store.under(&[prefix.into()])).unwrap().remove(0).unwrap();
    let read = |it: &Revision| wait(async { store.read(KEYS[0], it).await?.try_concat().await }).unwrap();

    assert_eq!(wait(store.marker()).unwrap(), None);
    wait(store.leave_marker("first")).unwrap();
    assert!(wait(store.leave_marker("second")).is_err());
    assert!(matches!(destroy(&[MARKER, "", escape], 60)[..], [Refused(_), Refused(_), Refused(_)]));
    assert_eq!(wait(store.marker()).unwrap().as_deref(), Some("first"));

    let revisions = Vec::from_iter(wait(store.revisions(KEYS[0])).unwrap().iter().map(read));
    assert_eq!(revisions, [b"bytes", b"older"][..1 + usize::from(keeps_revisions)]);
    assert!(wait(store.revisions("a/2")).unwrap().is_empty());
    assert_eq!([under("a/"), under("a/1-"), under("c/")], [&KEYS[..3], &KEYS[1..2], &[]]);

    let looks = wait(store.look(&[KEYS[0], "a/2", MARKER, escape])).unwrap();
    use Presence::{There, Undeletable};
    let [There(seen), Presence::Absent, Undeletable(_), Undeletable(_)] = &looks[..] else {
        panic!("{looks:?}")
    };
    assert_eq!(seen.len(), revisions.len());
    assert_eq!(wait(store.try_deleting()).unwrap(), None);

    put("again", b"first");
    let mut decided = DecidedRevisions::default();
    decided.add(["again".to_owned()], [wait(store.revisions("again")).unwrap()[0].digest("again")]);
    put("again", b"the second");
    assert_eq!(wait(store.destroy(warrant_for(&["again"], 60, decided))).unwrap(), [Removal::Rewritten]);
    let [left] = &wait(store.revisions("again")).unwrap()[..] else { panic!("not one revision") };
    assert_eq!(wait(async { store.read("again", left).await?.try_concat().await }).unwrap(), b"the second");
    assert_eq!(destroy(&["again"], 60), [Deleted]);

    assert_eq!(destroy(&KEYS[..1], 0), [TooLate]);
    assert_eq!(Vec::from_iter(wait(store.revisions(KEYS[0])).unwrap().iter().map(read)), revisions);
    assert_eq!(present(), [true; 7]);
    assert_eq!(destroy(&["a/1", "a/top", "c/top", "to"], 60), [Deleted, Absent, Absent, Absent]);
    assert_eq!(destroy(&KEYS[3..], 60), [Deleted, Deleted, Deleted, Deleted]);
    assert_eq!(present(), [false, true, true, false, false, false, false]);
    assert_eq!((destroy(&["a/1"], 60), under("b/")), (vec![Absent], Vec::new()));
    assert!(wait(store.revisions(KEYS[0])).unwrap().is_empty());

    assert!(!matches!(wait(wrong.marker()), Ok(Some(_))));
    assert!(!matches!(wait(wrong.contains("a/12")), Ok(true)));
    assert!(wait(wrong.destroy(warrant(&["a/12"], 60))).is_err());
}

#[test]
fn a_shelf_holds_a_file_whole_or_not_at_all() {
    let (root, bucket) = (tempfile::tempdir().unwrap(), seaweed::Bucket::new(Kind::Plain));
    let shelves: [Box<dyn FileWriter>; 2] = [
        Box::new(folder::Folder::new(root.path().into())),
        Box::new(s3::Bucket::through(bucket.client.clone(), &bucket.name, "writer/")),
    ];
    for writer in shelves {
        // Nothing, and both sides of the size at which an upload goes in parts.
        for mib in [0, 7, 9] {
            let (path, chunks) =
                (format!("a/b/{mib}"), || stream::iter(0..mib).map(|n| Ok(vec![n; 1 << 20])));
            let broken = chunks().chain(stream::iter([Err(crate::base::Error::input("broken"))]));
            assert_eq!(wait(writer.put(&path, broken.boxed())).unwrap_err().message, "broken");
            assert_eq!(wait(writer.get_bytes(&path)).unwrap(), None);
            wait(writer.put(&path, chunks().boxed())).unwrap();
            assert!(wait(writer.get_bytes(&path)).unwrap() == wait(chunks().try_concat()).ok());
        }
        assert_eq!(wait(writer.list("a/")).unwrap(), ["a/b/0", "a/b/7", "a/b/9"]);
    }
    assert!(wait(folder::Folder::new(root.path().join("missing")).put_bytes("a", Vec::new())).is_err());
}

fn warrant(keys: &[&str], seconds: u64) -> Warrant {
    warrant_for(keys, seconds, DecidedRevisions::default())
}

fn warrant_for(keys: &[&str], seconds: u64, revisions: DecidedRevisions) -> Warrant {
    struct Claim(Vec<String>, Deadline, DecidedRevisions);
    impl Deletable for Claim {
        fn keys_to_delete(&self) -> (&[String], Deadline) {
            (&self.0, self.1)
        }

        fn revisions(&self) -> DecidedRevisions {
            self.2.clone()
        }
    }
    let (store, _folder) = scratch::embedded();
    let keys = keys.iter().map(ToString::to_string).collect();
    let claim = Claim(keys, Deadline::after(Duration::from_secs(seconds)), revisions);
    Warrant::of(&wait(attempt(&*store, async |_| Ok(claim))).unwrap())
}
