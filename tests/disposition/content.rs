//! Destroyed means gone, and only what is in the content folder is ever touched.

use std::fs;
use std::os::unix::fs::symlink;

use bson::doc;

use crate::support::*;

fn unmount(site: &Site) {
    fs::rename(site.folder.path("content"), site.folder.path("unmounted")).unwrap();
    fs::create_dir(site.folder.path("content")).unwrap();
}

fn put_a_folder_at(site: &Site, key: &str) {
    fs::remove_file(site.folder.path("content").join(key)).unwrap();
    fs::create_dir(site.folder.path("content").join(key)).unwrap();
}

fn mount(site: &Site) {
    fs::rename(site.folder.path("unmounted"), site.folder.path("content")).unwrap();
}

#[test]
fn a_key_that_leads_outside_is_refused() {
    let site = Site::new();
    site.add([record("a")]);
    site.folder.write("outside/secret", "not ours");
    symlink(site.folder.path("outside"), site.folder.path("content/linked")).unwrap();
    symlink(site.folder.path("outside/secret"), site.folder.path("content/link")).unwrap();
    let absolute = site.folder.path("outside/secret").display().to_string();
    let keys = ["", &absolute, "../outside/secret", "linked/secret", "link", "files", ".dispono"];
    site.add_rows(&keys.map(|key| record(&format!("key:{key}")).files([key])));
    let mut ran = site.run().exits(1);
    for id in keys.map(|key| format!("key:{key}")) {
        ran = ran.decides(&id, "error", "could never be deleted");
        assert_eq!(site.state(&id), "closed");
    }
    assert!(site.folder.path("outside/secret").exists());
    site.assert_destroyed("a");
}

#[test]
fn a_key_that_comes_to_lead_outside_after_the_claim_is_refused() {
    let site = Site::new();
    site.add([record("a").files(["linked/secret"])]);
    let swap = || {
        fs::rename(site.folder.path("content/linked"), site.folder.path("outside")).unwrap();
        symlink(site.folder.path("outside"), site.folder.path("content/linked")).unwrap();
    };
    site.run_with(step::CLAIMED, swap).exits(1);
    site.assert_copies("a", &[("linked/secret", "refused")]);
    assert!(site.folder.path("outside/secret").exists());
}

#[test]
fn a_refused_deletion_is_tried_again_by_later_runs() {
    let site = Site::new();
    site.add([record("a").files(["x", "y"])]);
    site.run_with(step::CLAIMED, || put_a_folder_at(&site, "y"))
        .exits(1)
        .says("`y` is not destroyed: it is not a file");
    fs::remove_dir(site.folder.path("content/y")).unwrap();
    site.folder.write("content/y", "y");
    site.run().exits(0);
    site.assert_disposed("a", &[("x", "deleted"), ("y", "deleted")]);
}

#[test]
fn content_that_is_merely_absent_does_not_stop_a_run() {
    let site = Site::new();
    site.add([record("a")]);
    site.add_rows(&[record("lost")]);
    site.run().exits(0);
    site.assert_disposed("lost", &[("files/lost", "absent")]);
}

#[test]
fn init_refuses_a_location_with_none_of_the_content() {
    let site = Site::before_init();
    site.add_rows(&[record("a")]);
    site.dispono("init").exits(2).says("there is no `files/a`");
    assert_eq!(site.db.collections(), ["documents", "objects", "versions"]);
    assert!(!site.has_file(".dispono"));
}

#[test]
fn a_store_set_up_while_empty_is_not_paired_with_a_wrong_location_later() {
    let site = Site::new();
    site.add_rows(&[record("a")]);
    site.run().exits(2).says("none of the store's content is in");
    assert_eq!(site.state("a"), "closed");
}

#[test]
fn an_unmounted_location_stops_the_run_before_it_marks() {
    let site = Site::before_init();
    site.add([record("a")]);
    site.dispono("init").exits(0);
    unmount(&site);
    site.dispono("plan").exits(1).says("A run would stop");
    site.run().exits(3).says("it is the wrong place, or not mounted");
    mount(&site);
    site.assert_intact("a");
}

#[test]
fn a_location_unmounted_during_a_run_certifies_nothing() {
    // The check before the deletions asks the store once, and the check after them again.
    let after_deleting: step::Step =
        &["update objects", "commitTransaction", "find dispono_meta", "find dispono_meta"];
    for (step, logged) in [
        (&["insert dispono_log", "find documents"][..], &[][..]),
        (step::MARK_COMMITS, &["mark", "claim"]),
        (step::CLAIMED, &["mark", "claim"]),
        (after_deleting, &["mark", "claim"]),
    ] {
        let site = Site::new();
        site.add([record("a")]);
        site.run_with(step, || unmount(&site)).exits(3);
        assert_eq!(site.steps("a"), logged);
        mount(&site);
        site.run().exits(0);
        assert_eq!(site.state("a"), "disposed");
        assert!(!site.has_file("files/a"));
    }
}

#[test]
fn a_location_swapped_for_another_stores_loses_nothing() {
    let (site, other) = (Site::new(), Site::new());
    site.add([record("a")]);
    other.add([record("a").held()]);
    other.run().exits(0);
    let swap = || {
        fs::remove_dir_all(site.folder.path("content")).unwrap();
        symlink(other.folder.path("content"), site.folder.path("content")).unwrap();
    };
    site.run_with(step::CLAIMED, swap).exits(3).says("is paired with another store");
    site.run().exits(2).says("is paired with another store");
    other.assert_intact("a");
}

#[test]
fn a_copy_of_the_database_cannot_destroy_the_originals_content() {
    let (site, copy) = (Site::before_init(), Site::before_init());
    site.add([record("a")]);
    site.dispono("init").exits(0);
    site.db.dump().into_iter().for_each(|(rows, collection)| copy.db.insert(&collection, rows));
    fs::remove_dir(copy.folder.path("content")).unwrap();
    symlink(site.folder.path("content"), copy.folder.path("content")).unwrap();
    copy.run().exits(2).says("is paired with another store");
    site.assert_intact("a");
}

#[test]
fn pointers_that_cannot_be_accounted_for_are_an_error() {
    let site = Site::new();
    site.add([record("extra").with("current.renditions", vec![doc! { "key": "unlisted" }])]);
    site.add([record("keyless"), record("shapeless")]);
    site.db.update("versions", doc! { "documentId": "keyless" }, doc! { "$unset": { "object.key": 1 } });
    site.db.update("versions", doc! { "documentId": "shapeless" }, doc! { "$set": { "renditions": ["x"] } });
    site.run()
        .exits(1)
        .decides("extra", "error", "points to `unlisted`, which none of its versions names")
        .decides("keyless", "error", "`object.key` is missing")
        .decides("shapeless", "error", "`renditions` is text");
    ["extra", "keyless", "shapeless"].iter().for_each(|id| site.assert_intact(id));
}

#[test]
fn pairing_a_new_location_is_logged_and_ends_the_old_pairing() {
    let site = Site::before_init();
    site.add([record("a").held()]);
    site.dispono("init").exits(0).never_says("given up");
    unmount(&site);
    site.folder.write("content/files/a", "moved here");
    site.dispono("init").exits(0).says("The earlier pairing is given up");
    site.run().exits(0);
    assert_eq!(site.log().of_kind("content_moved").len(), 1);
    fs::remove_dir_all(site.folder.path("content")).unwrap();
    mount(&site);
    site.run().exits(2).says("is paired with another store");
}

#[test]
fn a_store_whose_content_is_all_gone_can_move_to_an_empty_location() {
    let site = Site::new();
    site.add([record("a")]);
    site.run().exits(0);
    unmount(&site);
    site.dispono("init").exits(0);
    site.add([record("b")]);
    site.run().exits(0);
    site.assert_destroyed("b");
}

#[test]
fn a_copy_that_can_never_be_deleted_can_be_settled_by_hand() {
    let site = Site::new();
    site.add([record("a").files(["x", "y"])]);
    site.run_with(step::CLAIMED, || put_a_folder_at(&site, "y")).exits(1);
    fs::remove_dir(site.folder.path("content/y")).unwrap();
    let copy = doc! { "_id": "a", "objects.key": "y" };
    site.db.update("dispositions", copy, doc! { "$set": { "objects.$.outcome": "absent" } });
    site.run().exits(0);
    site.assert_disposed("a", &[("x", "deleted"), ("y", "absent")]);
}
