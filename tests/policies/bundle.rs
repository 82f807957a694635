//! Which files make a bundle, their hash, and the store's copy.

use std::process::Command;

use bson::doc;
use serde_json::json;

use crate::manual::page::Page;
use crate::support::*;

const FORBID_ALL: &str = "forbid (principal, action, resource);";

fn hash(folder: &Folder) -> String {
    folder.eval([record("a")]).decision("a")["policy_hash"].as_str().unwrap().to_owned()
}

#[test]
fn the_hash_can_be_recomputed_as_the_docs_say() {
    let folder = bundle(&[("a.cedar", PERMIT_ALL), ("Z z.cedar", FORBID_ALL), ("bundle.toml", "")]);
    folder.write("policies/Schedule.CSV", "id,trigger,period,action");
    folder.write("policies/guest.wasm", guests::permitting(""));
    let page = Page::read("docs/policies.md");
    let recipe = page.block_with("sh", "sha256sum");
    let printed = Command::new("sh").args(["-c", recipe]).current_dir(folder.path("")).output().unwrap();
    assert_eq!(hash(&folder), format!("sha256:{:.64}", Ran::from(printed).exits(0).stdout));
}

#[test]
fn the_hash_covers_what_decides_and_nothing_else() {
    let folder = bundle(&[("a.cedar", PERMIT_ALL)]);
    let plain = hash(&folder);
    for name in ["README.md", "tests/old.cedar", ".git/x.cedar", "a.cedar~", "a.cedar.bak"] {
        assert_eq!(hash(folder.write(format!("policies/{name}"), FORBID_ALL)), plain, "{name}");
    }
    assert_ne!(hash(&bundle(&[("b.cedar", PERMIT_ALL)])), plain);
    assert_ne!(hash(folder.write("policies/bundle.toml", "timezone = \"Asia/Tokyo\"")), plain);
}

#[test]
fn what_looks_like_a_policy_is_read_or_refused() {
    let beside_a_permit = |name| bundle(&[("all.cedar", PERMIT_ALL), (name, FORBID_ALL)]);
    for name in ["holds.CEDAR", ".holds.cedar"] {
        beside_a_permit(name).eval([record("a")]).exits(0).decides("a", "retain", name);
    }
    for name in [
        "holds.cedar.txt",
        "holds.ceder",
        "holds.cedar (1)",
        "holds.cedar.v2.txt",
        "holds.cedarpolicy",
        "bundle.tml",
        "schedules.csv",
        "schedule (1).csv",
        "guest.wasm.gz",
    ] {
        beside_a_permit(name).is_refused("would not be read under its name", "rename it");
    }
    for name in ["schedule.xlsx", "retention-schedule.csv"] {
        let folder = beside_a_permit(name);
        folder.is_refused("these schedules would not be read", "schedule import");
        folder
            .write("policies/schedule.csv", "id,trigger,period,action")
            .dispono("policy check policies")
            .exits(0);
    }
    beside_a_permit("legal/holds.cedar").is_refused("a policy in a subfolder", "move it into `policies`");
}

#[test]
fn a_bundle_with_no_policy_is_refused() {
    for files in [&[][..], &[("bundle.toml", "")], &[("a.cedar", "// permit (principal, action, resource);")]]
    {
        bundle(files).is_refused("the bundle has no policy", "*.cedar");
    }
}

#[test]
fn a_text_file_is_read_up_to_its_limit() {
    let padded = |bytes: usize| {
        bundle(&[("a.cedar", &(PERMIT_ALL.to_owned() + &" ".repeat(bytes - PERMIT_ALL.len())))])
    };
    padded(4 << 20).eval([record("a")]).exits(0);
    padded((4 << 20) + 1).is_refused("at most 4 MiB", "split it");
}

#[test]
fn a_bad_manifest_is_refused_with_its_line_and_a_hint() {
    for (manifest, words, hint) in [
        ("timezone = \"Europe/Roma\"", "unknown time zone `Europe/Roma`", "IANA"),
        ("time_zone = \"UTC\"", "unknown field `time_zone`", "takes `timezone`"),
        ("fiscal_year_start = \"31-10\"", "not a day of the year", "month, then the day"),
        ("attributes.a = { path = \"a\", type = \"float\" }", "unknown variant `float`", "[attributes]"),
        ("attributes.a = { path = \"$a\", type = \"long\" }", "not the path of a field", "metadata.amount"),
        ("sandbox.memory_mib = 1025", "out of range", "1 to 1024"),
    ] {
        let folder = bundle(&[("a.cedar", PERMIT_ALL), ("bundle.toml", &format!("# Ours\n{manifest}"))]);
        folder.is_refused(words, hint).says("bundle.toml:2");
    }
}

#[test]
fn the_log_holds_an_attributes_value_only_where_the_bundle_allows() {
    let site = Site::new();
    let manifest = r#"attributes.name = { path = "title", type = "string" }
                      attributes.number = { path = "registrationNumber", type = "string", log = true }"#;
    site.folder.write("policies/bundle.toml", manifest);
    site.add([record("a")]);
    site.run().exits(0);
    let entry = site.log().never_says("A private title").decision("a");
    assert_eq!(
        [&entry["facts"]["attrs"], &entry["withheld"]],
        [&json!({ "number": "INV-a" }), &json!(["name"])]
    );
}

#[test]
fn the_store_keeps_a_bundle_that_is_larger_than_a_row() {
    let site = Site::new();
    let mut component = guests::permitting("");
    // A custom section with no name, of 17 MiB.
    component.extend([0, 0x80, 0x80, 0xc0, 0x08]);
    component.resize(component.len() + (17 << 20), 0);
    site.folder.write("policies/guest.wasm", &component);
    let hash = site.run().exits(0).tally()["policy_hash"].clone();

    let stored = site.db.get("dispono_bundles", hash.as_str().unwrap()).unwrap();
    let bytes = |file: &bson::Bson| {
        let file = file.as_document().unwrap();
        let part = |number| {
            let id = format!("{}-{number}", file.get_str("sha256").unwrap());
            site.db.find("dispono_bundle_parts", doc! { "_id": id })[0]
                .get_binary_generic("data")
                .unwrap()
                .clone()
        };
        (0..file.get_i32("parts").unwrap()).flat_map(part).collect::<Vec<u8>>()
    };
    let files: Vec<_> = stored.get_array("files").unwrap().iter().map(bytes).collect();
    assert!(files == [component, PERMIT_ALL.into()]);
}
