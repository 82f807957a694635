//! Content in GridFS.

use bson::doc;
use futures_util::AsyncWriteExt;
use mongodb::options::GridFsBucketOptions;

use crate::support::mongod::wait;
use crate::support::*;

pub fn upload(site: &Site, name: &str, text: &str) {
    let bucket = site.db.0.gridfs_bucket(GridFsBucketOptions::builder().chunk_size_bytes(1).build());
    let mut upload = wait(bucket.open_upload_stream(name)).unwrap();
    wait(async { upload.write_all(text.as_bytes()).await.and(upload.close().await) }).unwrap();
}

pub fn site() -> Site {
    let site = Site::before_init();
    site.keep_content("url = \"gridfs://fs\"");
    site.dispono("init").exits(0);
    site
}

#[test]
fn every_revision_and_chunk_goes_even_after_a_crash_between_them() {
    let later_chunks: step::Step = &["delete fs.chunks", "delete fs.chunks"];
    for crash in [later_chunks, &["delete fs.files"], &["delete fs.files", "find fs.files"]] {
        let site = site();
        site.keep_content("url = \"gridfs://fs\"\nrevisions = true");
        site.add_rows(&[record("1"), record("12").held()]);
        for (name, text) in
            [("files/1", "x".repeat(600)), ("files/1", "newer".into()), ("files/12", "held".into())]
        {
            upload(&site, name, &text);
        }
        site.crash_at(crash);
        assert_eq!(site.state("1"), "disposing");
        site.run().exits(0);
        assert_eq!(site.state("1"), "disposed");
        let files = site.db.find("fs.files", doc! {});
        assert_eq!(
            Vec::from_iter(files.iter().map(|it| it.get_str("filename").unwrap())),
            [".dispono", "files/12"]
        );
        assert_eq!(site.db.find("fs.chunks", doc! {}).len(), 1 + "held".len());
    }
}

#[test]
fn a_wrong_bucket_stops_the_run() {
    let site = site();
    site.add_rows(&[record("a")]);
    upload(&site, "files/a", "a");
    site.dispono("init").exits(0);
    site.keep_content("url = \"gridfs://files\"");
    site.run().exits(3).says("has no marker");
    site.dispono("init").exits(2).says("none of the store's content");
    assert_eq!(site.state("a"), "closed");
}

#[test]
fn a_name_that_matches_only_by_collation_stays() {
    let site = Site::before_init();
    site.db.command(doc! { "create": "fs.files", "collation": { "locale": "en", "strength": 1 } });
    site.keep_content("url = \"gridfs://fs\"");
    site.add_rows(&[record("a")]);
    ["files/a", "files/A"].into_iter().for_each(|name| upload(&site, name, name));
    site.dispono("init").exits(0);
    site.run().exits(0);
    let left = site.db.find("fs.files", doc! { "filename": "files/a" });
    assert_eq!(Vec::from_iter(left.iter().map(|it| it.get_str("filename").unwrap())), ["files/A"]);
}

#[test]
fn a_revision_that_arrives_during_the_deletion_keeps_the_record_disposing() {
    let site = site();
    site.add_rows(&[record("a")]);
    upload(&site, "files/a", "first");
    let ran = site.run_with(&["delete fs.files"], || upload(&site, "files/a", "second"));
    ran.exits(1).says("uploaded again meanwhile");
    assert_eq!(site.state("a"), "disposing");
}
