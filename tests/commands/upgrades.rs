//! What earlier releases stored. `format_1.jsonl` and `format_2.jsonl` are stores as the first and the
//! second release left them, and never change.

use bson::{Bson, Document, doc};
use serde_json::{Map, Value};

use crate::support::*;

pub fn first_release() -> Site {
    let site = Site::before_init();
    for line in include_str!("format_1.jsonl").replace("format_1", site.db.0.name()).lines() {
        match serde_json::from_str::<(String, Map<String, Value>)>(line).unwrap() {
            (name, marker) if name == ".dispono" => {
                _ = site.folder.write("content/.dispono", Value::from(marker).to_string())
            }
            (collection, row) => site.db.insert(&collection, [Document::try_from(row).unwrap()]),
        }
    }
    for id in ["held", "waiting", "claimed", "marked", "saved"] {
        site.folder.write(format!("content/files/{id}"), id);
    }
    site
}

/// `documents` in the default layout and the flat `notes`, whose ids say how far each record has come. The
/// last run was killed after it had claimed `claimed`. The content store had refused to delete `unfinished`.
pub fn second_release() -> Site {
    let site = Site::before_init();
    let renamed = |text: &str| text.replace("format_2", site.db.0.name());
    for line in include_str!("format_2.jsonl").lines() {
        let (kind, name, value): (String, String, Value) = serde_json::from_str(line).unwrap();
        match (kind.as_str(), Bson::try_from(value).unwrap()) {
            ("file", Bson::String(text)) if name == "dispono.toml" => {
                site.configure(text.split_once("[run]\n").unwrap().1);
            }
            ("file", Bson::String(text)) => _ = site.folder.write(renamed(&name), renamed(&text)),
            ("collection", Bson::Array(indexes)) => {
                site.db.command(doc! { "create": &name });
                indexes.iter().for_each(|index| site.db.index(&name, index.as_document().unwrap().clone()));
            }
            ("row", Bson::Document(row)) => site.db.insert(&name, [row]),
            _ => panic!("{line}"),
        }
    }
    // The killed run's lease must be over even where the clock is behind that of the release.
    site.end_leases();
    site
}

fn format(site: &Site) -> i64 {
    serde_json::json!(site.db.get("dispono_meta", "store"))["format"].as_i64().unwrap()
}

#[test]
fn a_run_takes_up_the_first_releases_work_with_no_set_up() {
    let site = first_release();
    site.dispono("show disposed").exits(0).says("destroyed on").says("claim: ");
    let tally = site.run().exits(0).tally();
    assert_eq!([&tally["disposed"], &tally["repeated"]], [3, 2]);
    for id in ["claimed", "marked", "saved"] {
        site.assert_destroyed(id);
    }
    assert_eq!(format(&site), 2);
    site.dispono("log verify").exits(0).never_says("not sealed");
    site.dispono("log replay").exits(0);
    site.dispono("certificate disposed").exits(0);
}

#[test]
fn a_first_hold_or_restore_makes_the_store_one_that_the_first_release_refuses() {
    for command in ["hold place case --record saved --reason r", "restore saved"] {
        let site = first_release();
        site.dispono("hold list").exits(0).says("lawsuit");
        site.dispono("review list").exits(0).says("waiting");
        site.dispono(command).exits(0).says("restored");
        assert_eq!(format(&site), 2);
        site.run().exits(0);
        site.assert_destroyed("marked");
        assert_eq!(
            site.db.find("documents", doc! { "current.object.key": "files/saved", STATE: "closed" }).len(),
            1
        );
    }
}

#[test]
fn the_second_releases_store_opens_whole() {
    let site = second_release();
    let before = site.db.dump();
    for (id, words) in [("disposed", "destroyed on"), ("marked", "marked"), ("unfinished", "claimed")] {
        for collection in ["documents", "notes"] {
            site.dispono(&format!("show {collection}/{id}")).exits(0).says(words);
        }
    }
    site.dispono("hold list").exits(0).says("by-id").says("by-condition").says("lawsuit").says("audit");
    site.dispono("hold show by-id").exits(0).says("notes/named");
    site.dispono("review list").exits(0).says("notes/waiting").never_says("approved");
    site.dispono("log verify").exits(0);
    site.dispono("log replay").exits(0);
    ["documents", "notes"]
        .iter()
        .for_each(|it| _ = site.dispono(&format!("certificate {it}/disposed")).exits(0));
    site.dispono("plan").exits(0);
    let findings = site.dispono("doctor --json").exits(1).of_kind("finding");
    assert!(findings.iter().all(|it| it["finding"] == "stuck"), "{findings:?}");
    assert!(site.db.dump() == before);
}

#[test]
fn a_run_finishes_the_second_releases_work_with_no_set_up() {
    let site = second_release();
    let tally = site.run().exits(0).tally();
    assert_eq!([&tally["disposed"], &tally["blocked"], &tally["needs_approval"]], [7, 7, 2]);
    for id in ["approved", "claimed", "marked", "unfinished"] {
        site.assert_destroyed(id);
    }
    let kept = ["held", "matched", "named", "waiting", "young"];
    assert_eq!(site.ids("notes"), kept);
    assert_eq!(site.ids("previews"), kept.map(|id| format!("preview of {id}")));
    assert_eq!(site.ids("ocr").len(), kept.len() + 1);
    for id in kept.into_iter().chain(["approved", "marked", "unfinished"]) {
        for key in [format!("files/{id}"), format!("notes/{id}"), format!("thumbnails/{id}/small")] {
            assert_eq!(site.has_file(&key), kept.contains(&id), "`{key}`");
        }
    }
    kept.into_iter().chain(["filed"]).for_each(|id| assert_eq!(site.state(id), "closed"));
    site.dispono("log verify").exits(0).never_says("not sealed");
    site.assert_proven();
    for id in ["documents/claimed", "documents/approved", "notes/unfinished", "notes/marked"] {
        site.dispono(&format!("certificate {id}")).exits(0);
    }
    site.dispono("doctor").exits(0);
}

#[test]
fn the_second_releases_holds_can_be_released_and_its_marks_undone() {
    let site = second_release();
    site.dispono("restore documents/marked notes/marked").exits(0);
    for hold in ["by-id", "by-condition"] {
        site.dispono(&format!("hold release {hold} --reason Settled")).exits(0);
    }
    site.run().exits(0);
    ["named", "matched"].into_iter().for_each(|id| site.assert_destroyed(id));
    assert_eq!(site.ids("notes"), ["held", "marked", "waiting", "young"]);
    assert!(site.state("marked") == "closed" && site.has_file("files/marked"));
    site.assert_proven();
}
