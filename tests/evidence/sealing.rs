//! Checkpoints, their publication, and their key.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use bson::doc;

use crate::support::cloud::place;
use crate::support::seaweed::{Bucket, Kind, Seaweed};
use crate::support::*;

fn published_size(site: &Site) -> u64 {
    fs::read_to_string(site.checkpoints().join("checkpoint"))
        .unwrap()
        .lines()
        .nth(1)
        .unwrap()
        .parse()
        .unwrap()
}

#[test]
fn nothing_is_destroyed_until_a_published_checkpoint_covers_its_claim() {
    let site = Site::new();
    site.add([record("a")]);
    let (folder, away) = (site.checkpoints(), site.folder.path("away"));
    let break_the_folder = || {
        fs::rename(&folder, &away).unwrap();
        fs::write(&folder, "").unwrap();
    };
    site.run_with(step::CLAIM_COMMITS, break_the_folder).exits(3);
    assert!(site.has_file("files/a"));
    fs::remove_file(&folder).unwrap();
    fs::rename(&away, &folder).unwrap();

    // A resumed run waits for it too.
    site.run_with(&["find dispono_tree", "insert dispono_log", "update objects"], break_the_folder).exits(3);
    assert!(site.has_file("files/a"));
    fs::remove_file(&folder).unwrap();
    fs::rename(&away, &folder).unwrap();

    let mut run = site.start_run();
    while site.has_file("files/a") {
        let held = run.next().unwrap();
        let claim = site.log().decision("a")["position"].as_u64().unwrap();
        assert!(site.has_file("files/a") || claim < published_size(&site), "at {}", held.name);
    }
    run.finish().exits(0);
    site.dispono("log verify").exits(0).says("It verifies");
}

#[test]
fn a_claim_that_is_not_in_the_log_destroys_nothing() {
    let site = Site::new();
    site.add([record("a")]);
    let sealing: step::Step = &["update objects", "commitTransaction", "find dispono_log"];
    let ran = site.run_with(sealing, || site.db.delete("dispono_log", doc! { "pending": true }));
    ran.exits(3).says("entries that were just written are gone");
    site.run().exits(1).says("the log does not have its claim");
    assert!(site.has_file("files/a"));
}

#[test]
fn writers_do_not_wait_for_a_seal_and_a_late_commit_is_not_missed() {
    let site = Site::with_grace();
    site.add([record("a"), record("b").held()]);
    site.dispono("hold place earlier --record b --reason r").exits(0);
    // Its entries are dated before the others', and commit after those are sealed.
    let mut late = site.start_run();
    let late_commit = late.until(step::MARK_COMMITS);
    site.dispono("hold release earlier --reason r").exits(0);
    drop(late_commit);
    let mid_seal = late.until(&["update dispono_tree", "commitTransaction"]);
    site.dispono("hold place case --record b --reason r").exits(0);
    site.dispono("log verify").exits(0).says("not sealed yet");
    drop(mid_seal);
    late.finish().exits(0);
    site.dispono("log seal").exits(0);
    let mut positions = Vec::from_iter(site.log().lines().iter().map(|it| it["position"].as_u64().unwrap()));
    positions.sort();
    assert_eq!(positions, Vec::from_iter(0..published_size(&site)));
    site.dispono("log verify").exits(0).never_says("not sealed");
}

#[test]
fn runs_side_by_side_make_one_log() {
    let site = Site::new();
    site.add((0..1500).map(|n| record(&n.to_string()).without_versions()));
    let start = |_| site.folder.command("run").stdout(std::process::Stdio::null()).spawn().unwrap();
    for mut run in [1, 2, 3].map(start) {
        assert!(run.wait().unwrap().success());
    }
    assert_eq!(site.log().of_kind("disposed").len(), 1500);
    site.dispono("log verify").exits(0);
}

#[test]
fn people_without_the_key_write_and_verify_and_the_job_seals() {
    let site = Site::secured(r#"grace = "0s""#);
    site.add([record("a"), record("b")]);
    let (key, away) = (site.key_file(), site.folder.path("away"));
    assert_eq!(fs::metadata(&key).unwrap().permissions().mode() & 0o777, 0o600);
    let private = fs::read_to_string(&key).unwrap().splitn(5, '+').last().unwrap()[..40].to_owned();
    fs::rename(&key, &away).unwrap();
    site.by("counsel", "hold place case --record a --reason r").exits(0);
    site.by("auditor", "log verify").exits(0).says("1  entries are not sealed yet");
    site.run().exits(2).says("this is the log's key");
    assert!(!key.exists());

    fs::rename(&away, &key).unwrap();
    site.run().exits(0);
    fs::rename(&key, &away).unwrap();
    for command in ["log verify", "log export out", "log replay", "certificate b", "report", "key show"] {
        site.by("auditor", command).exits(0).never_says("not sealed").never_says("PRIVATE");
    }
    assert!(!format!("{:?}", site.db.dump()).contains(&private));
}

#[test]
fn checkpoints_can_go_to_a_bucket_and_the_key_can_be_mounted() {
    let (site, bucket) = (Site::before_init(), Bucket::new(Kind::Versioned));
    let checkpoints = place(&bucket.name, "log", Seaweed::shared().port);
    site.configure(&format!("grace = \"0s\"\n[log]\nkey = \"secrets/key\"\n[checkpoints]\n{checkpoints}"));
    site.add([record("a")]);
    site.dispono("init").exits(0);
    let key = fs::read_to_string(site.folder.path("secrets/key")).unwrap();
    site.folder.write("secrets/key", format!("\u{feff}\r\n{}", key.replace('\n', " \r\n")));
    site.run().exits(0);
    site.dispono("log verify").exits(0);
    assert!(
        bucket.entries().contains(&"log/history/00000000000000000003".into()) && !site.checkpoints().exists()
    );
    site.folder.write("secrets/key", key.lines().next().unwrap());
    site.run().exits(2).says("does not hold a private key and its public key");
}

#[test]
fn after_a_rotation_either_key_verifies_and_the_old_one_signs_no_more() {
    let site = Site::new();
    let public = || site.dispono("key show").exits(0).stdout.trim().to_owned();
    let (mut keys, first) = (vec![public()], fs::read(site.key_file()).unwrap());
    for id in ["a", "b"] {
        site.add([record(id)]);
        site.run().exits(0);
        site.dispono("key rotate").exits(0);
        keys.push(public());
    }
    site.dispono("log export out").exits(0);
    site.dispono("certificate a").exits(0);
    for (key, target) in
        keys.iter().flat_map(|key| ["", "out", "certificate.proof.jsonl"].map(|it| (key, it)))
    {
        site.dispono(&format!("log verify {target} --key {key}")).exits(0);
    }
    assert!(keys[0] != keys[1] && site.log().of_kind("key_rotated").len() == 2);

    let newest = fs::read(site.key_file()).unwrap();
    fs::write(site.key_file(), &first).unwrap();
    site.run().exits(2).says("signed with another key");
    fs::write(site.key_file(), newest).unwrap();
    site.dispono("key rotate --out mounted.key").exits(0);
    site.run().exits(2).says("signed with another key");
    fs::copy(site.folder.path("mounted.key"), site.key_file()).unwrap();
    site.run().exits(0);
}

#[test]
fn a_stolen_old_key_cannot_extend_the_log() {
    let site = Site::new();
    site.run().exits(0);
    let (old_key, old_head) =
        (fs::read(site.key_file()).unwrap(), site.db.get("dispono_tree", "head").unwrap());
    let before = site.db.dump();
    site.dispono("key rotate").exits(0);
    let (new_key, handovers) =
        (site.dispono("key show").stdout, site.db.get("dispono_tree", "head").unwrap().remove("handovers"));

    site.db.restore(&before, |_| true);
    fs::write(site.key_file(), old_key).unwrap();
    fs::remove_dir_all(site.checkpoints()).unwrap();
    site.run().exits(1).says("earlier checkpoints are not in their place");
    assert_ne!(site.db.get("dispono_tree", "head").unwrap(), old_head);
    site.db.update("dispono_tree", doc! { "_id": "head" }, doc! { "$set": { "handovers": handovers } });
    site.dispono(&format!("log verify --key {new_key}")).exits(1).says("a key that was not in use then");
}

#[test]
fn a_lost_key_is_replaced_and_only_the_new_one_vouches_for_the_rest() {
    let site = Site::new();
    site.run().exits(0);
    let old = site.dispono("key show").stdout;
    fs::remove_file(site.key_file()).unwrap();
    site.dispono("init").exits(3).says("key rotate --lost");
    site.dispono("key rotate --lost").exits(0);
    site.run().exits(0);
    site.dispono("log verify").exits(0);
    site.dispono(&format!("log verify --key {old}")).exits(1).says("is not signed by the log's key");
}

#[test]
fn each_rehearsal_has_a_log_of_its_own() {
    let folder = Folder::new();
    folder.dispono("demo .").exits(0);
    folder.dispono("log verify").exits(0);
    let earlier = fs::read(folder.path("dispono.db")).unwrap();
    folder.dispono("run");
    folder.write("dispono.db", earlier).dispono("log verify").exits(1).says("cut_off");
    fs::remove_file(folder.path("dispono.db")).unwrap();
    fs::remove_file(folder.path("content/.dispono")).unwrap();
    folder.dispono("init").exits(0);
}
