//! What a scheduler and a shell need.

use std::os::unix::fs::symlink;
use std::process::Command;

use crate::support::*;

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
