//! Transfer to an archive. Bags are judged by the Library of Congress's `bagit`.

use std::path::{Path, PathBuf};
use std::process::Command;

use bson::doc;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::gridfs;
use crate::support::cloud::{Cloud, place};
use crate::support::flaky_s3::{Answer, error};
use crate::support::platform::Record;
use crate::support::proxy::{Held, Stepper};
use crate::support::seaweed::{Bucket, Kind};
use crate::support::*;

const ARCHIVE: &str = "grace = \"0s\"\n[archive]\nurl = \"archive\"";

fn transfer(id: &str) -> Record {
    record(id).with(ACTION, "transfer")
}

fn with_archive(site: &Site, config: &str) {
    site.configure(config);
    site.dispono("init").exits(0);
}

/// Each folder that calls itself a bag, which must be a valid one.
#[track_caller]
pub fn bags(site: &Site) -> Vec<PathBuf> {
    let files = walkdir::WalkDir::new(site.folder.path("archive")).sort_by_file_name().into_iter().flatten();
    let bags = Vec::from_iter(
        files.filter(|it| it.file_name() == "bagit.txt").map(|it| it.path().parent().unwrap().to_owned()),
    );
    for bag in &bags {
        let judge = Command::new("bagit.py").arg("--validate").arg(bag).output();
        Ran::from(judge.expect("`bagit.py` is not on the PATH: `tests/run` installs it"))
            .exits(0)
            .says("is valid");
    }
    bags
}

pub fn json_in(bag: &Path, name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(bag.join("data/metadata").join(name)).unwrap()).unwrap()
}

/// Each file's key and text.
pub fn content_of(bag: &Path) -> Vec<String> {
    let text = |it: &Value| std::fs::read_to_string(bag.join(it["path"].as_str().unwrap())).unwrap();
    let files = json_in(bag, "files.json")["files"].take();
    files
        .as_array()
        .unwrap()
        .iter()
        .map(|it| format!("{}: {}", it["key"].as_str().unwrap(), text(it)))
        .collect()
}

#[test]
fn a_record_is_bagged_whole_and_only_then_destroyed() {
    let site = Site::before_init();
    let odd = "b/é 100%\n.PDF";
    site.add([transfer("a").with("_id", "../a\n\u{2028}").files(["first", odd]).rendition("logo")]);
    site.add([record("plain"), transfer("held").rendition("logo").held()]);
    with_archive(&site, &ARCHIVE.replace("0s", "7d"));
    site.run().exits(0);
    assert_eq!(bags(&site), [""; 0].map(PathBuf::from));
    site.end_grace();
    assert_eq!(site.dispono("plan --json").exits(0).decision("../a\n\u{2028}")["step"], "claim");
    let tally = site.run().exits(0).tally();
    assert_eq!([&tally["transferred"], &tally["disposed"], &tally["waiting"]], [1, 2, 0]);

    let [bag] = &bags(&site)[..] else { panic!("not one bag") };
    assert_eq!(content_of(bag), [odd, "first", "logo"].map(|key| format!("{key}: {key}")));
    let document = json_in(bag, "document.json");
    assert_eq!(
        [&document["title"], &document["lifecycle"]["state"], &document["current"]["object"]["key"]],
        ["A private title", "closed", odd]
    );
    assert_eq!(json_in(bag, "versions.json").as_array().unwrap().len(), 2);
    let digest = format!(
        "sha256:{}",
        hex::encode(Sha256::digest(std::fs::read(bag.join("tagmanifest-sha256.txt")).unwrap()))
    );
    let log = site.log();
    for entry in [&log.of_kind("transferred")[0], &log.of_kind("disposed")[1]] {
        assert_eq!([&entry["bag"]["location"], &entry["bag"]["digest"]], [bag.to_str().unwrap(), &digest]);
    }
    assert_eq!(site.steps("../a\n\u{2028}"), ["mark", "transferred", "claim", "disposed"]);
    assert!(!site.has_file("first") && site.has_file("logo"));
}

#[test]
fn a_source_that_differs_or_is_missing_keeps_the_record() {
    let site = Site::before_init();
    site.add([transfer("rotten"), transfer("lacking").rendition("lost"), transfer("sound")]);
    site.folder.write("content/files/rotten", "not what was stored");
    std::fs::remove_file(site.folder.path("content/lost")).unwrap();
    with_archive(&site, ARCHIVE);
    let ran = site.run().exits(1).decides("rotten", "error", "the digest of `files/rotten` differs");
    ran.decides("lacking", "error", "`lost` is missing");
    site.assert_intact("rotten");
    site.assert_destroyed("sound");
    assert_eq!((site.state("lacking"), bags(&site).len()), ("closed".into(), 1));
}

/// Stops a run once it has written its bags, and before it claims their records.
fn until_bagged(site: &Site) -> (Stepper<'_>, Held) {
    let mut run = site.start_run();
    let held = std::iter::from_fn(|| run.next()).find(|_| site.folder.path("archive/documents").exists());
    (run, held.unwrap())
}

#[test]
fn a_change_or_a_hold_after_the_bag_keeps_the_record() {
    let site = Site::before_init();
    site.add([transfer("edited"), transfer("held"), transfer("calm")]);
    with_archive(&site, ARCHIVE);
    let (run, held) = until_bagged(&site);
    site.edit("edited", doc! { "title": "Edited" });
    site.hold("held");
    drop(held);
    run.finish().exits(0);
    site.log().decides("edited", "retain", "changed while it was being transferred");
    site.assert_intact("held");
    site.assert_destroyed("calm");
    site.run().exits(0);
    let location = site.log().of_kind("transferred")[1]["bag"]["location"].clone();
    assert_eq!(json_in(location.as_str().unwrap().as_ref(), "document.json")["title"], "Edited");
}

#[test]
fn a_crash_after_the_bag_makes_no_second_one() {
    let site = Site::before_init();
    site.add([transfer("a")]);
    with_archive(&site, ARCHIVE);
    let (run, held) = until_bagged(&site);
    run.crash(held);
    assert!(site.has_file("files/a"));
    std::fs::write(bags(&site)[0].join("data/content/1-a"), "torn").unwrap();
    site.run().exits(0);
    site.assert_destroyed("a");
    assert_eq!(bags(&site).len(), 1);
}

#[test]
fn an_archive_that_is_not_mounted_holds_up_only_the_transfers() {
    let site = Site::before_init();
    site.add([transfer("a"), record("plain")]);
    with_archive(&site, ARCHIVE);
    std::fs::remove_file(site.folder.path("archive/.dispono-archive")).unwrap();
    site.run().exits(3).says("has no marker");
    site.assert_destroyed("plain");
    assert!(site.has_file("files/a") && bags(&site).is_empty());

    site.configure("grace = \"0s\"");
    site.run().exits(0);
    site.assert_intact("a");
    site.log().decides("a", "retain", "there is no archive");
}

#[test]
fn from_bucket_to_bucket_every_version_is_bagged_and_read_back() {
    let (cloud, archive) = (Cloud::new(Kind::Versioned), Bucket::new(Kind::Plain));
    cloud.bucket.put("dms/files/a", "older");
    cloud.add([transfer("a")]);
    with_archive(
        &cloud,
        &format!("grace = \"0s\"\n[archive]\n{}", place(&archive.name, "vault", cloud.s3.port)),
    );
    let on = |verb: &'static str, answer: fn() -> Answer| {
        cloud.s3.answers(move |it| {
            if it.line.starts_with(verb) && it.line.contains("/data/content/2") {
                answer()
            } else {
                Answer::Real
            }
        });
    };
    on("GET", || Answer::Own(200, "garbled".into()));
    cloud.run().exits(1).decides("a", "error", "differs when it is read back");
    on("PUT", || Answer::Own(403, error("AccessDenied")));
    cloud.run().exits(3).says("cannot write");
    assert_eq!(cloud.bucket.entries().len(), 2);

    cloud.s3.recovers();
    cloud.run().exits(0);
    assert_eq!(cloud.bucket.entries(), [""; 0]);
    for key in archive.entries() {
        cloud.folder.write(format!("archive/{key}"), archive.get(&key).unwrap());
    }
    let [bag] = &bags(&cloud)[..] else { panic!("not one bag") };
    assert_eq!(content_of(bag), ["files/a: files/a", "files/a: older"]);
    cloud.dispono("show a").says(&format!("s3://{}/vault/documents/a-", archive.name));
}

#[test]
fn from_gridfs_a_file_that_lacks_a_chunk_keeps_its_record() {
    let site = gridfs::site();
    site.add_rows(&[
        transfer("a"),
        transfer("torn").rendition("preview"),
        transfer("empty").without_versions(),
    ]);
    for (name, text) in [("files/a", "files/a"), ("files/torn", "files/torn"), ("preview", "a long preview")]
    {
        gridfs::upload(&site, name, text);
    }
    site.db.delete("fs.chunks", doc! { "n": 13 });
    with_archive(&site, ARCHIVE);
    site.run().exits(1).decides("torn", "error", "do not add up");
    assert_eq!(
        Vec::from_iter(bags(&site).iter().map(|bag| content_of(bag))),
        [vec!["files/a: files/a"], Vec::new()]
    );
}

#[test]
fn from_gridfs_a_file_whose_chunks_are_misnumbered_keeps_its_record() {
    let site = gridfs::site();
    site.add_rows(&[transfer("a").rendition("preview")]);
    gridfs::upload(&site, "files/a", "files/a");
    gridfs::upload(&site, "preview", "a long preview");
    site.db.update("fs.chunks", doc! { "n": 10 }, doc! { "$set": { "n": 20 } });
    with_archive(&site, ARCHIVE);
    site.run().exits(1).decides("a", "error", "do not add up");
}

#[test]
fn authors_can_decide_as_with_an_archive_and_a_rehearsal_cannot_reach_the_real_one() {
    let case = "[[case]]\nname = \"t\"\nas_of = 2030-01-01\nrecord = { class = \"a\", due = 2020-01-01, action = \"transfer\" }";
    let cases = format!("{case}\nexpect = \"retain\"\n{case}\narchive = true\nexpect = \"dispose\"");
    let folder = bundle(&[("all.cedar", PERMIT_ALL), ("tests/cases.toml", &cases)]);
    folder.dispono("policy test policies").exits(0);
    folder.eval([transfer("a")]).decides("a", "retain", "no archive");
    folder.dispono("policy eval policies records.json --json --with-archive").decides("a", "dispose", "");
    let config = "[store]\nurl = \"embedded:db\"\n[content]\nurl = \"content\"\nscratch = true\n[archive]\nurl = \"archive\"";
    folder.write("dispono.toml", config).dispono("init").exits(2).says("may not write to the real archive");
}

#[test]
fn content_that_is_written_after_the_bag_is_never_destroyed() {
    let site = Site::before_init();
    site.add([transfer("a").rendition("preview")]);
    with_archive(&site, ARCHIVE);
    let (run, held) = until_bagged(&site);
    site.folder.write("content/preview", "before the claim");
    drop(held);
    run.finish().exits(0);
    site.assert_intact("a");

    site.crash_at(step::CLAIMED);
    site.folder.write("content/preview", "after it");
    site.run().exits(1).says("a revision that is not in its bag");
    assert!(site.has_file("preview") && !site.has_file("files/a"));
}
