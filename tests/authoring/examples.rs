//! The bundles under `policies/`, and the guests under `guests/`, built from source.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Value, json};

use crate::misfits::guests::{
    JAVASCRIPT_FAULTS, PYTHON_FAULTS, assert_each_fault_keeps_the_record_and_is_named,
};
use crate::support::*;

/// The decisions on a bundle's own cases, which must all pass and leave nothing untried.
fn decisions(folder: &Folder, bundle: &Path) -> Vec<Value> {
    folder.dispono(&format!("policy check '{}'", bundle.display())).exits(0);
    let ran = folder.dispono(&format!("policy test --json '{}'", bundle.display())).exits(0);
    let summary = &ran.of_kind("tests")[0];
    assert_eq!([&summary["undecisive"], &summary["untried_schedules"]], [&json!([]); 2], "{bundle:?}");
    let without_hash = |mut case: Value| {
        case["actual"]["policy_hash"].take();
        case["actual"].take()
    };
    ran.of_kind("case").into_iter().map(without_hash).collect()
}

#[test]
fn every_example_bundle_passes_its_tests() {
    let bundles: Vec<_> =
        fs::read_dir(project("policies")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(bundles.len() >= 4);
    bundles.iter().for_each(|bundle| assert!(decisions(&Folder::new(), bundle).len() > 5));
}

#[test]
fn the_prebuilt_guest_decides_like_a_fresh_build_of_its_source() {
    let (folder, prebuilt) = (Folder::new(), project("policies/patient-files"));
    for name in ["bundle.toml", "schedule.csv", "tests/cases.toml"] {
        folder.write(name, fs::read(prebuilt.join(name)).unwrap());
    }
    folder
        .build(&format!("'{}' --out patient-files.wasm", project("guests/patient-files").display()))
        .exits(0);
    if std::env::var_os("REBUILD_PREBUILT").is_some() {
        fs::copy(folder.path("patient-files.wasm"), prebuilt.join("patient-files.wasm")).unwrap();
    }
    assert_eq!(decisions(&folder, ".".as_ref()), decisions(&folder, &prebuilt));
}

/// `faults` are a source file and what is added to it.
fn decides_like_its_cedar_twin_and_says_why_it_fails(language: &str, faults: Option<(&str, &str)>) {
    let folder = Folder::new();
    folder.dispono("policy new twin").exits(0);
    folder
        .dispono(&format!("policy new policies --language {language}"))
        .exits(0)
        .says("policy build policies/guest");
    folder.dispono("policy test policies").exits(2).says("dispono policy build");
    if let Some((file, faults)) = faults {
        let file = format!("policies/guest/{file}");
        folder.write(&file, fs::read_to_string(folder.path(&file)).unwrap() + faults);
    }
    folder.build("policies/guest/").exits(0).says("Wrote policies/guest.wasm");
    assert_eq!(decisions(&folder, "policies".as_ref()), decisions(&folder, "twin".as_ref()));
    if faults.is_some() {
        assert_each_fault_keeps_the_record_and_is_named(&folder);
    }

    folder.write("policies/bundle.toml", r#"attributes.amount = { path = "title", type = "string" }"#);
    let contract = record("a").with("class", "contract");
    folder.eval([contract]).exits(1).decides("a", "error", "`amount` must be declared as a decimal");
}

#[test]
fn the_rust_guest() {
    decides_like_its_cedar_twin_and_says_why_it_fails("rust", None);
}

#[test]
fn the_python_guest() {
    decides_like_its_cedar_twin_and_says_why_it_fails("python", Some(("policy.py", PYTHON_FAULTS)));
}

#[test]
fn the_javascript_guest() {
    decides_like_its_cedar_twin_and_says_why_it_fails("javascript", Some(("policy.js", JAVASCRIPT_FAULTS)));
}

#[test]
fn a_build_that_cannot_be_done_says_why_and_leaves_the_old_component() {
    let folder = Folder::new();
    folder.write("guest.wasm", "the old one").write("guest/notes.txt", "");
    folder.build("guest").exits(2).says("there is no `Cargo.toml`, `policy.py` or `policy.js`");
    folder.write("guest/policy.js", "export const decider = {");
    folder.build("guest").exits(2).says("`jco` could not build the guest");
    let without_tools = folder.command("policy build guest").env("PATH", "").output().unwrap();
    Ran::from(without_tools).exits(2).says("`jco` is not installed").says("npm install");
    assert_eq!(fs::read(folder.path("guest.wasm")).unwrap(), b"the old one");
    folder.dispono("policy new guest").exits(2).says("the folder is not empty");
}

#[test]
fn compiled_code_is_cached_only_where_nobody_else_can_write() {
    let folder = bundle(&[]);
    folder.write("policies/guest.wasm", guests::permitting(""));
    let cached_in = |home: &str| {
        let output =
            folder.command("policy check policies").env("XDG_CACHE_HOME", folder.path(home)).output();
        Ran::from(output.unwrap()).exits(0);
        let is_code = |(path, bytes): &(std::path::PathBuf, Vec<u8>)| {
            path.starts_with(folder.path(home)) && bytes.len() > 500
        };
        folder
            .files()
            .into_iter()
            .find(is_code)
            .map(|(path, _)| fs::metadata(path).unwrap().modified().unwrap())
    };
    let first = cached_in("own");
    assert!(first.is_some() && cached_in("own") == first, "the second start must not compile again");
    for (home, opened) in [("open", "open/dispono"), ("shared", "shared")] {
        fs::create_dir_all(folder.path(opened)).unwrap();
        fs::set_permissions(folder.path(opened), PermissionsExt::from_mode(0o777)).unwrap();
        assert_eq!(cached_in(home), None, "{opened}");
    }
    assert_eq!(cached_in("policies/.cache"), None);
}
