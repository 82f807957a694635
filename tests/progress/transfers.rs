//! Each bag that is finished counts, and an archive that is slow or failing holds up nothing else.

use std::fs::{self, File};
use std::process::Command;
use std::sync::{Arc, Mutex};

use bson::doc;

use crate::support::cloud::{Cloud, place};
use crate::support::flaky_s3::{Answer, error};
use crate::support::mongod::{Mongod, wait};
use crate::support::platform::Record;
use crate::support::seaweed::{Bucket, Kind};
use crate::support::*;

const ARCHIVE: &str = "grace = \"0s\"\n[archive]\nurl = \"archive\"";

fn transfer(id: &str) -> Record {
    record(id).with(ACTION, "transfer")
}

fn site_with(records: impl IntoIterator<Item = Record>) -> Site {
    let site = Site::before_init();
    site.add(records);
    site.configure(ARCHIVE);
    site.dispono("init").exits(0);
    site
}

fn cloud_with(records: impl IntoIterator<Item = Record>) -> Cloud {
    let (cloud, archive) = (Cloud::new(Kind::Versioned), Bucket::new(Kind::Plain));
    cloud.add(records);
    cloud.configure(&format!("grace = \"0s\"\n[archive]\n{}", place(&archive.name, "vault", cloud.s3.port)));
    cloud.dispono("init").exits(0);
    cloud
}

#[test]
fn a_run_that_is_stopped_claims_the_records_whose_bags_it_has_finished() {
    let site = site_with((0..3).map(|n| transfer(&n.to_string())));
    let mut run = site.start_run();
    let held = std::iter::from_fn(|| run.next()).find(|_| site.folder.path("archive/documents").exists());
    run.terminate();
    drop(held);
    run.finish();
    (0..3).for_each(|n| site.assert_destroyed(&n.to_string()));
}

#[test]
fn a_file_that_is_too_large_for_the_archive_keeps_only_its_own_record() {
    let site = site_with([transfer("large").rendition("film"), transfer("small")]);
    site.folder.write("content/film", vec![0; 1 << 20]);
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"ulimit -f 512; exec "$0" "$@""#, env!("CARGO_BIN_EXE_dispono")]);
    let ran = Ran::from(site.folder.command_through(limited, "run --json").output().unwrap());
    ran.exits(1).decides("large", "error", "File too large");
    site.assert_intact("large");
    site.assert_destroyed("small");
}

#[test]
fn a_bag_that_the_archive_fails_on_loses_no_other() {
    let cloud = cloud_with([transfer("failing"), transfer("sound")]);
    cloud.s3.answers(|it| match it.line.starts_with("PUT") && it.line.contains("/failing-") {
        true => Answer::Own(403, error("QuotaExceeded")),
        false => Answer::Real,
    });
    cloud.run().exits(3).says("QuotaExceeded");
    assert_eq!([cloud.state("failing"), cloud.state("sound")], ["disposing", "disposed"]);
}

#[test]
fn an_archive_that_is_not_mounted_holds_up_no_later_collection() {
    let site = site_with([transfer("a"), transfer("held")]);
    site.configure(&format!(
        "{ARCHIVE}\n[collections.documents]\nlayout = \"default\"\n[collections.notes]\ndate = \"at\""
    ));
    site.init_collections();
    site.mark_only();
    site.hold("held");
    site.db.insert("notes", [doc! { "_id": "n", "at": days_ago(1) }]);
    fs::remove_file(site.folder.path("archive/.dispono-archive")).unwrap();
    site.run().exits(3).says("has no marker");
    assert_eq!((site.ids("notes").len(), site.state("a")), (0, "disposing".into()));
    site.assert_intact("held");
}

#[test]
fn the_content_store_is_never_asked_inside_a_transaction() {
    let cloud = cloud_with([transfer("a").rendition("preview"), record("plain"), record("freed").held()]);
    cloud.add_rows(&[record("absent")]);
    let admin = Mongod::shared().client("").database("admin");
    let (site, calls) = (cloud.db.0.clone(), Arc::new(Mutex::new(Vec::new())));
    let seen = calls.clone();
    cloud.s3.answers(move |request| {
        // A transaction that only keeps a lease ends by itself, and one that waits for this answer cannot.
        let sessions =
            wait(site.collection::<bson::Document>("dispono_leases").distinct("sessions.id", doc! {}))
                .unwrap();
        let open =
            doc! { "lsid.id": { "$in": sessions }, "transaction": { "$exists": true }, "active": false };
        let pipeline = [doc! { "$currentOp": { "idleSessions": true } }, doc! { "$match": open }];
        let is_open = || wait(async { admin.aggregate(pipeline.clone()).await?.advance().await }).unwrap();
        let stays_open = (0..50).all(|_| {
            is_open() && {
                std::thread::sleep(std::time::Duration::from_millis(20));
                true
            }
        });
        seen.lock().unwrap().push((request.line.clone(), stays_open));
        Answer::Real
    });
    assert_eq!(cloud.run().exits(0).tally()["disposed"], 3);
    cloud.edit("freed", doc! { HOLDS: [] });
    assert_eq!(cloud.run().exits(0).tally()["disposed"], 1);
    let calls = calls.lock().unwrap();
    assert!(calls.len() > 20 && calls.iter().all(|it| !it.1), "{calls:#?}");
}

#[test]
fn a_draft_that_a_killed_run_has_left_is_removed_and_a_living_workers_is_not() {
    let site = site_with([record("a").held()]);
    site.folder.write("archive/.drafts/left", "content").write("archive/.drafts/in-use", "content");
    let in_use = File::open(site.folder.path("archive/.drafts/in-use")).unwrap();
    in_use.lock().unwrap();
    site.run().exits(0);
    let drafts = fs::read_dir(site.folder.path("archive/.drafts")).unwrap();
    assert_eq!(Vec::from_iter(drafts.map(|it| it.unwrap().file_name())), ["in-use"]);
}
