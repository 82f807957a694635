//! Absent is not destroyed: keys in another form, wrong places, and files that only share a name.

use bson::doc;
use serde_json::{Value, json};

use crate::copies::gridfs;
use crate::support::cloud::Cloud;
use crate::support::seaweed::Kind;
use crate::support::*;

const UPLOADS: &str = "[collections.uploads]\ndate = \"at\"\nkeys = \"file\"\n";

fn uploads<'a>(site: &Site, keys: impl IntoIterator<Item = &'a str>) {
    site.db
        .insert("uploads", keys.into_iter().map(|key| doc! { "_id": key, "at": days_ago(1), "file": key }));
}

fn content(site: &Site, more: &str) {
    site.keep_content(&format!("url = \"content\"\n{more}"));
}

/// As the release before the checks of absent keys and namesakes left the store's row.
fn paired_by_an_earlier_release(site: &Site) {
    site.db.update(
        "dispono_meta",
        doc! { "_id": "store", "paired": true },
        doc! { "$unset": { "strict": 1 } },
    );
}

fn keys_in_other_forms_keep_their_records(site: &Site, own_prefix: &str, put: &dyn Fn(&str)) {
    let repeated = format!("{own_prefix}/d.pdf");
    let forms = [
        ("https://cdn.example.com/a.pdf?v=2", "a.pdf"),
        ("b%20c.pdf", "b c.pdf"),
        (&repeated, "d.pdf"),
        ("x\\e.pdf", "x/e.pdf"),
        ("/f.pdf", "f.pdf"),
        ("g.pdf ", "g.pdf"),
    ];
    site.configure(&format!("grace = \"0s\"\n{UPLOADS}"));
    uploads(
        site,
        forms.iter().map(|it| it.0).chain(["plain", "lost", "", "https://elsewhere.example.com/z", "x"]),
    );
    forms.iter().map(|it| it.1).chain(["plain"]).for_each(put);
    site.dispono("init --remap").exits(0);
    for command in ["plan --json", "run --json"] {
        let mut ran = site.dispono(command).exits(1).decides("", "error", "could never be deleted");
        ran = ran.decides("https://elsewhere.example.com/z", "error", "").decides("x", "error", "");
        for (key, meant) in forms {
            ran = ran.decides(key, "error", &format!("is there as `{meant}`"));
        }
    }
    assert_eq!(site.ids("uploads").len(), forms.len() + 3);
}

#[test]
fn a_key_in_another_form_keeps_its_record_in_a_folder() {
    let site = Site::before_init();
    keys_in_other_forms_keep_their_records(&site, "content", &|key| site.add_files(&[key]));
    assert!(site.has_file("a.pdf") && !site.has_file("plain"));
}

#[test]
fn a_key_in_another_form_keeps_its_record_in_a_bucket() {
    let cloud = Cloud::new(Kind::Versioned);
    keys_in_other_forms_keep_their_records(&cloud, "dms", &|key| {
        _ = cloud.bucket.put(&format!("dms/{key}"), "")
    });
}

#[test]
fn a_key_in_another_form_keeps_its_record_in_gridfs() {
    let site = gridfs::site();
    keys_in_other_forms_keep_their_records(&site, "fs", &|key| gridfs::upload(&site, key, "x"));
}

#[test]
fn a_file_that_another_record_names_in_another_form_stays() {
    let site = Site::mapped(UPLOADS);
    let forms = [
        ("a.pdf", "https://cdn.example.com/a.pdf?v=2"),
        ("b c.pdf", "b%20c.pdf"),
        ("d.pdf", "content/d.pdf"),
        ("x/e.pdf", "x\\e.pdf"),
        ("f.pdf", "./f.pdf"),
    ];
    uploads(&site, forms.iter().map(|it| it.0).chain(["g.pdf"]));
    site.add_files(&[&forms.map(|it| it.0)[..], &["g.pdf", "content/g.pdf"]].concat());
    let others = forms.iter().map(|it| it.1).chain(["content/g.pdf"]);
    site.db.insert("uploads", others.map(|key| doc! { "at": days_ago(-1), "file": key }));
    let mut ran = site.run().exits(1);
    for (key, alias) in forms {
        ran = ran.decides(key, "error", &format!("of `uploads`, as `{alias}`"));
        assert!(site.has_file(key));
    }
    assert!(!site.has_file("g.pdf") && site.has_file("content/g.pdf"));
}

#[test]
fn a_key_that_goes_wrong_during_grace_is_found_before_the_claim() {
    let site = Site::with_grace();
    site.add([record("a").files(["a%20b"])]);
    site.run().exits(0);
    std::fs::rename(site.folder.path("content/a%20b"), site.folder.path("content/a b")).unwrap();
    site.end_grace();
    site.run().exits(1).decides("a", "error", "is there as `a b`");
    assert_eq!(site.state("a"), "closed");
}

#[test]
fn init_names_the_form_that_would_fit() {
    let site = Site::before_init();
    site.add_rows(&[record("a").files(["https://cdn.example.com/a.pdf"])]);
    site.add_files(&["a.pdf"]);
    site.dispono("init").exits(2).says("it is there as `a.pdf`");
}

fn mostly_absent(run: &str, absent: usize) -> Site {
    let site = Site::mapped(&format!("{run}\n{UPLOADS}"));
    let keys = Vec::from_iter((0..=absent).map(|n| n.to_string()));
    uploads(&site, keys.iter().map(String::as_str));
    site.add_files(&["0"]);
    site
}

#[test]
fn records_whose_keys_are_mostly_absent_stay_until_that_is_accepted() {
    let site = mostly_absent("", 299);
    let planned = site.dispono("plan --json").exits(1).of_kind("plan").remove(0);
    assert_eq!([&planned["copies"]["files"], &planned["copies"]["files_absent"]], [1, 299]);
    for _ in 0..2 {
        site.run().exits(1).decides("7", "error", "set `absent = \"accept\"`");
        assert_eq!(site.ids("uploads").len(), 299);
    }
    content(&site, "absent = \"accept\"");
    assert_eq!(site.run().exits(0).tally()["copies"]["absent"], 299);
    site.assert_proven();
}

#[test]
fn a_few_absent_keys_pass_and_small_batches_hide_no_more() {
    assert_eq!(mostly_absent("", 19).run().exits(0).tally()["disposed"], 20);
    assert_eq!(mostly_absent("", 20).run().exits(1).tally()["disposed"], 1);
    assert_eq!(mostly_absent("max_rate = 15", 29).run().exits(1).tally()["disposed"], 1);
    assert_eq!(mostly_absent("", 505).run().exits(1).tally()["disposed"], 1);
}

#[test]
fn a_store_that_an_earlier_release_paired_only_warns_of_absent_keys() {
    let site = mostly_absent("", 30);
    site.dispono("init").exits(0);
    paired_by_an_earlier_release(&site);
    site.dispono("init").exits(0);
    content(&site, "absent = \"error\"");
    site.dispono("plan").exits(1);
    content(&site, "");
    let ran = site.run().exits(0);
    assert!(ran.of_kind("warning")[0]["hint"].as_str().unwrap().contains("absent = \"accept\""));
    assert_eq!(ran.tally()["disposed"], 31);
}

fn two_uploads_of_one_name() -> Site {
    let site = gridfs::site();
    site.add_rows(&[record("a").files(["image.png"])]);
    ["ours", "another's"].iter().for_each(|text| gridfs::upload(&site, "image.png", text));
    site.dispono("init").exits(0);
    site
}

fn called(site: &Site, name: &str) -> usize {
    site.db.find("fs.files", doc! { "filename": name }).len()
}

#[test]
fn gridfs_files_of_one_name_stay_unless_they_are_revisions() {
    let site = two_uploads_of_one_name();
    site.run().exits(1).decides("a", "error", "2 files are called `image.png`");
    assert_eq!((site.state("a"), called(&site, "image.png")), ("closed".into(), 2));
    site.keep_content("url = \"gridfs://fs\"\nrevisions = true");
    site.run().exits(0).never_says("warning");
    assert_eq!(called(&site, "image.png"), 0);

    let site = two_uploads_of_one_name();
    paired_by_an_earlier_release(&site);
    site.run().exits(0).says("revisions = true");
    assert_eq!(called(&site, "image.png"), 0);
}

#[test]
fn a_gridfs_file_that_takes_the_name_after_the_claim_stays() {
    let site = gridfs::site();
    site.add_rows(&[record("a")]);
    gridfs::upload(&site, "files/a", "ours");
    site.crash_at(step::CLAIMED);
    gridfs::upload(&site, "files/a", "another's");
    for _ in 0..2 {
        site.run().exits(1).says("uploaded again meanwhile");
        assert_eq!(site.db.find("fs.files", doc! { "filename": "files/a", "length": 9 }).len(), 1);
        assert_eq!(called(&site, "files/a"), 1);
    }
}

#[test]
fn the_id_of_a_gridfs_file_is_not_taken_for_an_absent_name() {
    let site = gridfs::site();
    gridfs::upload(&site, "files/b", "b");
    gridfs::upload(&site, "scan.pdf", "x");
    let id = site.db.find("fs.files", doc! { "filename": "scan.pdf" })[0].get_object_id("_id").unwrap();
    site.add_rows(&[record("a").files([id.to_hex()]), record("b")]);
    site.run().exits(1).decides("a", "error", "it is the id of the file `scan.pdf`");
    assert_eq!([site.state("a"), site.state("b")], ["closed", "disposed"]);
}

#[test]
fn the_job_pairs_gridfs_with_no_more_than_find_and_remove() {
    let site = Site::secured("grace = \"0s\"");
    site.keep_content("url = \"gridfs://fs\"");
    site.add_rows(&[record("a")]);
    gridfs::upload(&site, "files/a", "a");
    let grant = |action| {
        ["fs.files", "fs.chunks"].map(|it| site.change_the_jobs_role("grantPrivilegesToRole", it, &[action]))
    };
    grant("find");
    site.run().exits(2).says("cannot delete from `fs.files`");
    grant("remove");
    site.run().exits(0);
    site.assert_copies("a", &[("files/a", "deleted")]);
    site.keep_content("url = \"gridfs://other\"");
    site.change_the_jobs_role("grantPrivilegesToRole", "other.files", &["find"]);
    site.run().exits(3).says("has no marker");
}

#[test]
fn a_collection_that_could_not_be_finished_stops_the_run_before_any_content_goes() {
    for collection in ["versions", "objects", "dispositions", "dossiers", "dispono_reviews"] {
        let site = Site::new();
        site.db.command(doc! { "drop": collection });
        site.db.command(doc! { "create": collection, "capped": true, "size": 1 << 20 });
        site.add([record("a")]);
        site.dispono("plan --json").exits(1).says("unfit_collection");
        site.run().exits(2).says(&format!("`{collection}` is a capped collection"));
        site.assert_intact("a");
    }
    let site = Site::secured("grace = \"0s\"");
    site.add([record("a")]);
    site.change_the_jobs_role("revokePrivilegesFromRole", "versions", &["remove"]);
    site.run().exits(2).says("cannot delete from `versions`");
    site.assert_intact("a");
}

#[test]
fn a_plan_counts_the_copies_that_would_go_and_those_that_it_cannot_find() {
    let site = Site::before_init();
    let derived = "[[derived]]\ncollection = \"ocr\"\nfield = \"of\"\n[[derived]]\nprefix = \"cache/{id}/\"";
    site.configure(&format!("grace = \"7d\"\n{derived}"));
    site.add([record("a").rendition("logo"), record("b"), record("held").rendition("logo").held()]);
    site.add_rows(&[record("lost")]);
    site.add_files(&["cache/a/1", "cache/a/2", "cache/held/1"]);
    site.db.insert(
        "ocr",
        [doc! { "of": "a" }, doc! { "of": "a" }, doc! { "of": "b" }, doc! { "of": ["b", "held"] }],
    );
    site.dispono("init").exits(0);
    let copies = || -> Value { site.dispono("plan --json").exits(0).of_kind("plan")[0]["copies"].take() };
    let expected = json!({
        "parts": 0, "parts_shared": 0, "files": 2, "files_shared": 1, "files_absent": 1,
        "derived_rows": 3, "derived_files": 2, "derived_shared": 1, "derived_absent": 3,
    });
    assert_eq!(copies(), expected);
    site.dispono("plan").says("2  files to delete").says("1  files that cannot be found");
    site.run().exits(0);
    assert_eq!(copies(), expected);
    site.end_grace();
    assert_eq!(copies(), expected);
    let tally = site.run().exits(0).tally();
    assert_eq!([&tally["copies"]["deleted"], &tally["copies"]["absent"], &tally["derived"]], [2, 1, 5]);
}
