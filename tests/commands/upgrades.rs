//! What earlier releases stored. `format_1.jsonl` is a database as the first one left it, and never changes.

use bson::{Document, doc};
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
