//! The bundles under `policies/`, and the guest under `guests/`.

use std::fs;

use crate::support::*;

const PREBUILT: &str = "policies/demo/patient-files.wasm";

/// Decides the bundle's sample records, whose ids start with the decision that each should get.
fn decisions(bundle: &std::path::Path, samples: &str) -> Vec<serde_json::Value> {
    let mut command = Folder::new().command("policy eval --json --as-of 2025-03-01");
    command.arg(bundle).arg(project(samples).join("tests/records.json")).current_dir("/");
    let mut lines = Ran::from(command.output().unwrap()).of_kind("decision");
    assert!(lines.len() > 5);
    for line in &mut lines {
        assert_eq!(line["id"].as_str().unwrap().split(':').next(), line["decision"].as_str(), "{line}");
        line["policy_hash"].take();
    }
    lines
}

#[test]
fn the_starter_decides_its_samples() {
    decisions(&project("policies/starter"), "policies/starter");
}

#[test]
fn the_prebuilt_guest_decides_like_a_fresh_build_of_its_source() {
    let (fresh, folder) = (guests::patient_files(), Folder::new());
    if std::env::var_os("REBUILD_DEMO_GUEST").is_some() {
        fs::write(project(PREBUILT), &fresh).unwrap();
    }
    for name in ["bundle.toml", "paperwork.cedar"] {
        fs::copy(project("policies/demo").join(name), folder.path(name)).unwrap();
    }
    folder.write("patient-files.wasm", fresh);
    assert_eq!(
        decisions(&folder.path(""), "policies/demo"),
        decisions(&project("policies/demo"), "policies/demo")
    );
}
