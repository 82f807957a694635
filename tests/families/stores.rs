//! Keys in several stores, and in the forms that applications give them.

use bson::oid::ObjectId;
use bson::{Binary, Bson, Document, doc};

use crate::copies::gridfs;
use crate::support::*;

/// A file with one chunk, as a driver stores it.
pub fn put_by_id(site: &Site, bucket: &str, id: impl Into<Bson>) {
    let (id, data) =
        (id.into(), Binary { subtype: bson::spec::BinarySubtype::Generic, bytes: b"x".to_vec() });
    let file = doc! { "_id": &id, "filename": "image.png", "length": 1, "chunkSize": 255, "uploadDate": days_ago(500) };
    site.db.insert(&format!("{bucket}.files"), [file]);
    site.db.insert(&format!("{bucket}.chunks"), [doc! { "files_id": id, "n": 0, "data": data }]);
}

fn notes(keys: &str) -> String {
    format!("[collections.notes]\ndate = \"at\"\nkeys = {keys}\n")
}

fn note(site: &Site, id: &str, days: i64, mut fields: Document) {
    fields.extend(doc! { "_id": id, "at": days_ago(days) });
    site.db.insert("notes", [fields]);
}

#[test]
fn one_record_has_files_in_a_folder_and_in_gridfs_by_name_and_by_id() {
    let site = Site::mapped(&format!(
        "[contents.named]\nurl = \"gridfs://fs\"\n[contents.media]\nurl = \"gridfs://media\"\nby = \"id\"\n{}",
        notes(r#"["scan", { path = "copy", store = "named" }, { path = "voice", store = "media" }]"#)
    ));
    let [own, shared, loose] = [(); 3].map(|()| ObjectId::new());
    [own, shared, loose].iter().for_each(|id| put_by_id(&site, "media", id));
    put_by_id(&site, "media", "text-id");
    site.add_files(&["x", "y"]);
    ["x", "y"].iter().for_each(|name| gridfs::upload(&site, name, "z"));
    note(&site, "a", 1, doc! { "scan": "x", "copy": "y", "voice": [own, shared, "text-id"] });
    note(&site, "b", -1, doc! { "scan": "y", "copy": "x", "voice": shared.to_hex() });

    let tally = site.run().exits(0).tally()["copies"].take();
    assert_eq!([&tally["deleted"], &tally["shared"]], [4, 1]);
    let has = |bucket: &str, filter: Document| !site.db.find(bucket, filter).is_empty();
    assert!(!site.has_file("x") && site.has_file("y"));
    assert!(has("fs.files", doc! { "filename": "x" }) && !has("fs.files", doc! { "filename": "y" }));
    for (id, stays) in
        [(own.into(), false), (Bson::from("text-id"), false), (shared.into(), true), (loose.into(), true)]
    {
        assert_eq!(
            [has("media.files", doc! { "_id": &id }), has("media.chunks", doc! { "files_id": id })],
            [stays; 2]
        );
    }
    site.dispono("certificate a").exits(0);
    site.assert_proven();
}

#[test]
fn each_store_has_a_pairing_of_its_own() {
    let tables = notes(r#"{ path = "scan", store = "old" }"#);
    let site = Site::before_init();
    site.folder.write("old/x", "x").write("empty/other", "");
    site.configure(&format!("grace = \"0s\"\n[contents.old]\nurl = \"old\"\n{tables}"));
    site.init_collections();
    note(&site, "a", 1, doc! { "scan": "x" });
    site.configure(&format!("grace = \"0s\"\n[contents.old]\nurl = \"empty\"\n{tables}"));
    site.run().exits(2).says("empty");
    assert_eq!(site.count("notes"), 1);
}

#[test]
fn a_file_is_shared_across_the_forms_of_its_key_and_across_parts_and_collections() {
    let url = r#"{ path = "url", strip = "https://cdn.example.com/", decode = "url" }"#;
    let site = Site::mapped(&format!(
        "{}parts = [{{ collection = \"clips\", field = \"note\", keys = {{ path = \"name\", prefix = \"up/\" }} }}]\n\
         [collections.pages]\ndate = \"at\"\nkeys = {url}",
        notes(r#"["key", "sizes.*.file"]"#)
    ));
    let keys = ["up/a b.png", "up/é.png", "up/c.png", "up/d.png", "up/own.png", "up/small.png"];
    site.add_files(&keys);
    note(&site, "due", 1, doc! { "key": keys[..5].to_vec(), "sizes": { "s": { "file": keys[5] } } });
    note(&site, "stays", -1, doc! { "sizes": { "rare": { "file": "up/d.png" } } });
    site.db.insert("clips", [doc! { "note": "stays", "name": "c.png" }]);
    let urls = ["a%20b.png?v=2", "%c3%a9.png"].map(|it| format!("https://cdn.example.com/up/{it}"));
    site.db.insert("pages", urls.map(|url| doc! { "at": days_ago(-1), "url": url }));
    site.run().exits(0);
    assert_eq!(keys.map(|key| site.has_file(key)), [true, true, true, true, false, false]);
    site.assert_proven();
}

#[test]
fn a_url_to_elsewhere_is_an_error_unless_the_mapping_expects_it() {
    let entry = |rest: &str| format!(r#"{{ path = "url", strip = "/up/"{rest} }}"#);
    let both = format!(r#"[{}, {{ path = "url", strip = "https://old/" }}]"#, entry(""));
    for (keys, code, is_left) in
        [(entry(""), 1, true), (entry(r#", others = "ignore""#), 0, true), (both, 0, false)]
    {
        let site = Site::mapped(&notes(&keys));
        site.add_files(&["x", "y"]);
        note(&site, "a", 1, doc! { "url": ["/up/x", "https://old/y"] });
        site.run().exits(code);
        assert_eq!([site.has_file("x"), site.has_file("y")], [code == 1, is_left], "{keys}");
    }
}
