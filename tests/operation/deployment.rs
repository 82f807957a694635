//! What a scheduler and a shell need.

use std::os::unix::fs::symlink;
use std::process::Command;

use crate::manual::page::Page;
use crate::support::cloud::{Cloud, place};
use crate::support::flaky_s3::Answer;
use crate::support::seaweed::{Bucket, Kind};
use crate::support::*;

/// The first block of TOML in the manual that has `words`.
fn config_in_the_manual(words: &str) -> toml::Table {
    Page::read("docs/operating.md").block_with("toml", words).parse().unwrap()
}

#[test]
fn a_bundle_mounted_from_a_config_map_has_the_hash_of_its_source() {
    let (folder, source) = (Folder::new(), project("policies/patient-files"));
    let mount = |name: &str| folder.path("mounted").join(name);
    // As the kubelet lays it out, in the middle of an update.
    folder.write("mounted/..2031_01_01_00_00_00.1/stale.cedar", PERMIT_ALL);
    for name in ["bundle.toml", "schedule.csv", "patient-files.wasm"] {
        folder.write(
            format!("mounted/..2031_01_02_00_00_00.2/{name}"),
            std::fs::read(source.join(name)).unwrap(),
        );
        symlink(format!("..data/{name}"), mount(name)).unwrap();
    }
    symlink("..2031_01_02_00_00_00.2", mount("..data")).unwrap();
    let hash = |bundle: &str| {
        let lines = folder.dispono(&format!("policy check '{bundle}' --json")).exits(0).lines();
        lines.iter().find_map(|line| line["policy_hash"].as_str().map(String::from)).unwrap()
    };
    assert_eq!(hash("mounted"), hash(source.to_str().unwrap()));
}

#[test]
fn the_recipe_for_kubernetes_notices_a_rule_that_the_config_map_has_left_out() {
    let site = Site::new();
    site.add([record("a")]);
    site.folder.write("shared.cedar", "@id(\"keep\") forbid (principal, action, resource);");
    symlink("../shared.cedar", site.folder.path("policies/linked.cedar")).unwrap();
    let hash =
        site.dispono("policy check policies --json").exits(0).of_kind("bundle")[0]["policy_hash"].clone();
    assert!(config_in_the_manual("/policies").contains_key("policy_hash"));
    let config = std::fs::read_to_string(site.folder.path("dispono.toml")).unwrap();
    site.folder.write("dispono.toml", format!("policies = \"mounted\"\npolicy_hash = {hash}\n{config}"));
    // `kubectl create configmap --from-file` passes over links.
    site.folder.write("mounted/rules.cedar", PERMIT_ALL);
    site.run().exits(2).says("and the config pins");
    site.assert_intact("a");
}

#[test]
fn the_unit_needs_no_folder_that_a_site_may_lack_and_can_write_the_manuals_metrics_file() {
    let unit = std::fs::read_to_string(project("deploy/dispono.service")).unwrap();
    let writable =
        unit.lines().filter_map(|line| line.strip_prefix("ReadWritePaths=")).flat_map(|it| it.split(' '));
    // Without the `-`, systemd does not start a unit where the folder is missing.
    let writable = Vec::from_iter(writable.map(|path| path.strip_prefix('-').unwrap()));
    let config = config_in_the_manual("metrics_file");
    let file = std::path::Path::new(config["run"]["metrics_file"].as_str().unwrap());
    assert!(writable.iter().any(|folder| file.starts_with(folder)));
}

#[test]
fn an_archive_may_take_longer_than_the_timeout_to_join_an_uploads_parts() {
    let (cloud, archive) = (Cloud::new(Kind::Plain), Bucket::new(Kind::Plain));
    let (record, bytes) = (record("a").with(ACTION, "transfer"), vec![7; 9 << 20]);
    cloud.add_rows(&[record]);
    cloud.db.update("versions", bson::doc! {}, bson::doc! { "$unset": { "object.sha256": 1 } });
    cloud.bucket.put("dms/files/a", bytes.clone());
    let (lines, timeout) = (place(&archive.name, "vault", cloud.s3.port), 5);
    cloud.configure(&format!("grace = \"0s\"\n[archive]\n{lines}timeout = \"{timeout}s\""));
    cloud.dispono("init").exits(0);
    let (sender, completions) = std::sync::mpsc::channel();
    cloud.s3.answers(move |request| {
        if request.body.contains("<CompleteMultipartUpload") {
            sender.send(()).unwrap();
            std::thread::sleep(std::time::Duration::from_secs(timeout + 2));
        }
        Answer::Real
    });
    assert_eq!(cloud.run().exits(0).tally()["transferred"], 1);
    assert_eq!(completions.try_iter().count(), 1);
    assert!(archive.entries().iter().any(|key| archive.get(key).as_ref() == Some(&bytes)));
}

#[test]
fn bash_completes_commands_and_flags() {
    let folder = Folder::new();
    folder.write("completions", folder.dispono("completions bash").exits(0).stdout);
    let script = r#"source completions; COMP_WORDS=(dispono run --time-b); COMP_CWORD=2
        _dispono dispono --time-b run; echo "${COMPREPLY[@]}""#;
    let completed = Command::new("bash").args(["-c", script]).current_dir(folder.path("")).output().unwrap();
    assert_eq!(Ran::from(completed).exits(0).stdout, "--time-budget\n");
    for shell in ["zsh", "fish"] {
        folder.dispono(&format!("completions {shell}")).exits(0).says("time-budget");
    }
}
