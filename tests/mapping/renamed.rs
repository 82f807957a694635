//! The default layout under other names, and with parts left out.

use bson::doc;

use crate::support::*;

const FILES: &str = r#"
[collections.files]
layout = "default"
date = "keepUntil"
class = "type"
holds = "locks"
keys = "head"
number = "ref"
on_expiry = "destroy"
dispositions = "fates"
lifecycle = { state = "status", candidates = ["archived"], disposed_at = "goneAt", record_version = "rev", stamp = "stamp""#;

fn file(id: &str, key: &str) -> bson::Document {
    doc! {
        "_id": id, "keepUntil": days_ago(1), "type": "letter", "status": "archived", "head": key, "folder": "F", "locks": false,
        "ref": format!("No. {id}"), "title": "Private words", "class": "Private words",
    }
}

#[test]
fn every_name_can_be_changed() {
    let site = Site::mapped(&format!(
        r#"{FILES}, pointers = "head" }}
        dossiers = {{ collection = "folders", reference = "folder", holds = "frozenBy" }}
        versions = {{ collection = "revisions", document = "file", key = "path", digest = "hash", rendition_keys = "previews" }}
        objects = {{ collection = "blobs", tenant = "owner", digest = "_id", key = "path", refs = "uses" }}"#
    ));
    site.db.insert("folders", [doc! { "_id": "F" }, doc! { "_id": "G", "frozenBy": ["audit"] }]);
    for id in ["a", "draft", "filed", "locked"] {
        site.db.insert("files", [file(id, id)]);
        site.db.insert(
            "revisions",
            [doc! { "_id": id, "file": id, "path": id, "hash": id, "previews": [format!("{id}.png")] }],
        );
        site.db.insert("blobs", [doc! { "_id": id, "owner": "acme", "path": id, "uses": 1 }]);
        site.add_files(&[id, &format!("{id}.png")]);
    }
    for (id, change) in [
        ("draft", doc! { "status": "closed" }),
        ("filed", doc! { "folder": "G" }),
        ("locked", doc! { "locks": true }),
    ] {
        site.db.update("files", doc! { "_id": id }, doc! { "$set": change });
    }
    let tally = site.run().exits(0).tally();
    assert_eq!([&tally["disposed"], &tally["blocked"], &tally["copies"]["deleted"]], [1, 2, 2]);
    assert_eq!(site.ids("revisions"), ["draft", "filed", "locked"]);
    let stub = site.db.get("files", "a").unwrap();
    assert_eq!(
        Vec::from_iter(stub.keys()),
        ["_id", "keepUntil", "type", "status", "folder", "locks", "ref", "rev", "goneAt"]
    );
    assert_eq!(site.db.get("blobs", "a").unwrap().get_i32("uses").unwrap(), 0);
    site.dispono("show 'No. a'").exits(0).says("destroyed on");
    site.dispono("doctor").exits(0);
    site.assert_proven();
}

#[test]
fn without_versions_a_documents_own_keys_tell_who_needs_them() {
    let site = Site::mapped(&format!("{FILES} }}\nwithout = [\"dossiers\", \"versions\"]\ngrace = \"7d\""));
    site.db.insert("files", [file("own", "own"), file("first", "shared"), file("last", "shared")]);
    site.add_files(&["own", "shared"]);
    site.run().exits(0);
    let end_grace = |ids: &[&str]| {
        site.db.update("fates", doc! { "_id": { "$in": ids } }, doc! { "$set": { "at": days_ago(8) } })
    };

    end_grace(&["own", "first"]);
    site.crash_at(&["update fates", "commitTransaction", "find dispono_log"]);
    assert!(site.has_file("own"));
    assert_eq!(site.run().exits(0).tally()["disposed"], 2);
    assert!(!site.has_file("own") && site.has_file("shared"));

    end_grace(&["last"]);
    assert_eq!(site.run().exits(0).tally()["copies"]["deleted"], 1);
    assert!(!site.has_file("shared"));
    site.assert_proven();
}
