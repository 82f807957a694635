//! Each way of altering the log is found, in the store and in an export, and placed.

use std::fs;

use bson::{Bson, Document, doc};

use crate::support::*;

/// Entries 1 to 4 mark, 5 to 8 claim and 9 to 12 dispose. The first eight are one page, and so are the others.
fn site() -> Site {
    let site = Site::new();
    site.add(["a", "b", "c", "d"].map(record));
    site.run().exits(0);
    site
}

#[track_caller]
fn finds(ran: Ran, finding: &str, position: u64) {
    let ran = ran.exits(1);
    assert!(
        ran.of_kind("finding").iter().any(|it| it["finding"] == finding && it["position"] == position),
        "{}",
        ran.stdout
    );
}

type Edit = fn(&mut Vec<String>, usize);

/// Each changes the lines at an offset, and has its finding.
const EDITS: [(&str, Edit); 5] = [
    ("changed", |lines, at| lines[at] = lines[at].replace("FIN-10", "FIN-11")),
    ("removed", |lines, at| drop(lines.remove(at))),
    ("added", |lines, at| lines.insert(at, lines[at].replace("invoice", "email"))),
    ("added", |lines, at| lines.insert(at, lines[at - 1].clone())),
    ("moved", |lines, at| lines.swap(at, at + 1)),
];

#[test]
fn in_an_export() {
    let site = site();
    site.dispono("log export out").exits(0);
    let (auditor, key) = (Folder::new(), site.dispono("key show").stdout);
    auditor.write("key", &key);
    let (path, out) = (site.folder.path("out/entries.jsonl"), site.folder.path("out"));
    let verify = || auditor.dispono(&format!("log verify {} --key key --json", out.display()));
    let sound = Vec::from_iter(fs::read_to_string(&path).unwrap().lines().map(String::from));
    let write = |edit: &dyn Fn(&mut Vec<String>)| {
        let mut lines = sound.clone();
        edit(&mut lines);
        fs::write(&path, lines.join("\r\n")).unwrap();
    };
    write(&|_| {});
    assert_eq!(verify().exits(0).of_kind("verify")[0]["entries"], 14);
    auditor.dispono(&format!("log verify {}", out.display())).exits(2).says("no key to check against");
    for (finding, edit) in EDITS {
        write(&|lines| edit(lines, 6));
        finds(verify(), finding, 6);
    }
    write(&|lines| lines.truncate(11));
    finds(verify(), "cut_off", 11);
    write(&|lines| lines.push(lines[3].clone()));
    finds(verify(), "added", 14);

    // With the hashes gone too, the checkpoints still narrow it down.
    write(&|lines| EDITS[0].1(lines, 10));
    fs::write(out.join("hashes"), "").unwrap();
    finds(verify(), "changed", 9);
    write(&|_| {});
    auditor.write("key", Site::new().dispono("key show").stdout);
    verify().exits(1).says("bad_signature");
}

#[test]
fn in_the_store() {
    let site = site();
    site.db.unpack_the_log();
    let (sound, verify) = (site.db.dump(), || site.dispono("log verify --json"));
    let page = |position: i64| site.db.find("dispono_log", doc! { "position": position }).remove(0);
    let set = |position: i64, fields: Document| {
        site.db.update("dispono_log", doc! { "position": position }, doc! { "$set": fields })
    };
    let after = |tamper: &dyn Fn(), finding: &str, position| {
        tamper();
        finds(verify(), finding, position);
        site.db.restore(&sound, |_| true);
    };
    for (finding, edit) in EDITS {
        let mut lines = Vec::from_iter(
            page(1).get_array("entries").unwrap().iter().map(|it| it.as_str().unwrap().to_owned()),
        );
        edit(&mut lines, 5);
        after(&|| set(1, doc! { "entries": &lines }), finding, 6);
    }
    after(&|| site.db.delete("dispono_log", doc! { "position": 1 }), "removed", 1);
    after(&|| site.db.delete("dispono_log", doc! { "position": 13 }), "cut_off", 13);
    after(&|| set(1, doc! { "entries": "garbled" }), "removed", 1);
    after(&|| set(1, doc! { "position": 10 }), "moved", 1);
    after(&|| set(1, doc! { "records": ["a"] }), "misfiled", 1);
    let copy = |position: Bson| {
        site.db.insert(
            "dispono_log",
            [Document::from_iter(page(9).into_iter().chain(doc! { "_id": "x", "position": position }))],
        )
    };
    after(&|| copy(14.into()), "added", 14);
    after(&|| copy(10.into()), "added", 13);
    copy(Bson::Null);
    verify().exits(1).says("was added or altered");
    site.db.restore(&sound, |_| true);
    verify().exits(0);
}

#[test]
fn in_a_compressed_page_whose_leaves_are_no_longer_stored() {
    let site = Site::new();
    site.add((0..70).map(|n| record(&n.to_string()).without_versions()));
    site.run().exits(0);
    site.dispono("certificate 40").exits(0);
    let page = site.db.find("dispono_log", doc! { "position": 1 }).remove(0);
    let text = zstd::decode_all(&page.get_binary_generic("zstd").unwrap()[..]).unwrap();
    let mut lines = Vec::from_iter(String::from_utf8(text).unwrap().lines().map(String::from));
    EDITS[0].1(&mut lines, 100);
    let changed = zstd::encode_all(lines.join("\n").as_bytes(), 1).unwrap();
    for (bytes, position) in [(changed, 64), (b"garbled".to_vec(), 0)] {
        let bytes = bson::Binary { subtype: bson::spec::BinarySubtype::Generic, bytes };
        site.db.update("dispono_log", doc! { "position": 1 }, doc! { "$set": { "zstd": bytes } });
        finds(site.dispono("log verify --json"), "changed", position);
        assert_ne!(site.dispono("certificate 40").code, Some(0));
    }
}

#[test]
fn a_log_that_is_rolled_back_or_wiped_shows_and_stops_the_job() {
    let site = site();
    let backup = site.db.dump();
    site.dispono("log export earlier").exits(0);
    site.add([record("e")]);
    site.run().exits(0);
    finds(
        site.dispono(&format!("log verify earlier --json --checkpoints {}", site.checkpoints().display())),
        "cut_off",
        14,
    );

    site.db.restore(&backup, |_| true);
    site.add([record("f")]);
    finds(site.dispono("log verify --json"), "cut_off", 14);
    site.run().exits(2).says("it has 14 entries, and 19 were published");
    site.db.restore(&[], |name| ["dispono_log", "dispono_tree"].contains(&name));
    site.dispono("log verify").exits(1).says("cut_off");
    for command in ["run", "init", "log seal"] {
        assert!(site.dispono(command).says("although some were published").code >= Some(2));
    }
    site.assert_intact("f");
}

#[test]
fn a_fork_shows_even_if_it_is_signed_with_the_right_key() {
    let site = site();
    let backup = site.db.dump();
    site.run().exits(0);
    let (folder, kept) = (site.checkpoints(), site.folder.path("kept"));
    fs::rename(&folder, &kept).unwrap();
    site.db.restore(&backup, |_| true);
    site.run().exits(1);
    site.dispono("log verify").exits(0);
    finds(site.dispono("log verify --json --checkpoints kept"), "fork", 14);

    fs::remove_dir_all(&folder).unwrap();
    fs::rename(&kept, &folder).unwrap();
    finds(site.dispono("log verify --json"), "fork", 14);
    site.run().exits(2).says("it is not the one that was published");
    site.dispono("certificate a").exits(2).says("cannot be trusted");
}

#[test]
fn the_job_signs_nothing_on_top_of_altered_hashes() {
    let site = site();
    let zeros = bson::Binary { subtype: bson::spec::BinarySubtype::Generic, bytes: vec![0; 32 * 25] };
    site.db.update("dispono_tree", doc! { "_id": "leaves" }, doc! { "$set": { "hashes": zeros } });
    site.run().exits(2).says("its hashes do not match its checkpoint");
}

#[test]
fn stubs_and_disposition_records_must_agree_with_the_log() {
    let site = Site::new();
    site.add([record("back")]);
    let backup = site.db.dump();
    site.run().exits(0);
    site.db.restore(&backup, |name| ["documents", "versions", "objects", "dispositions"].contains(&name));
    site.dispono("log verify")
        .exits(1)
        .says("back  The log says that it was destroyed, but its document is no stub");
    site.dispono("certificate back").exits(1);
    assert!(
        fs::read_to_string(site.folder.path("certificate.html")).unwrap().contains("The store disagrees")
    );

    site.add(["edited", "redated", "unrecorded", "stubless"].map(record));
    site.run().exits(0);
    site.dispono("log verify").exits(0);
    site.db.update(
        "dispositions",
        doc! { "_id": "edited" },
        doc! { "$set": { "objects.0.outcome": "shared" } },
    );
    site.db.update(
        "dispositions",
        doc! { "_id": "redated" },
        doc! { "$set": { "disposedAt": date("2001-01-01") } },
    );
    site.db.delete("dispositions", doc! { "_id": "unrecorded" });
    site.db.delete("documents", doc! { "_id": "stubless" });
    let forged = site
        .db
        .get("dispositions", "back")
        .unwrap()
        .into_iter()
        .chain(doc! { "_id": "forged", "recordId": "forged" });
    site.db.insert("dispositions", [Document::from_iter(forged)]);
    let stub = |id| record(id).without_versions().with(STATE, "disposed");
    site.add([stub("quiet"), stub("from-before").with("lifecycle.disposedAt", date("2020-01-01"))]);
    let found = site.dispono("log verify --json").exits(1).of_kind("finding");
    let mut found =
        Vec::from_iter(found.iter().map(|it| format!("{} {}", it["finding"], it["id"]).replace('"', "")));
    found.sort();
    assert_eq!(
        found,
        [
            "disagreement edited",
            "disagreement redated",
            "disagreement stubless",
            "disagreement unrecorded",
            "unlogged forged",
            "unlogged quiet"
        ]
    );
}

#[test]
fn a_second_disposal_that_is_slipped_in_before_a_seal_shows() {
    let site = site();
    let mut page = site.db.find("dispono_log", doc! { "position": 9 }).remove(0);
    page.remove("position");
    page.extend(doc! { "_id": "forged", "pending": true });
    site.db.insert("dispono_log", [page]);
    site.dispono("log seal").exits(0);
    site.dispono("log verify").exits(1).says("8 disposals for 4 disposition records");
    site.dispono("certificate a").exits(1).says("more than one disposal");
}
