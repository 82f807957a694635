//! The embedded store: a rehearsal on an export, which never reaches the real thing.

use std::fs;

use bson::{Bson, doc};

use crate::support::*;

const COLLECTIONS: [&str; 4] = ["documents", "dossiers", "versions", "objects"];

fn rehearsal_of(site: &Site) -> Folder {
    let folder = Folder::new();
    folder.dispono("init").exits(0).says("dispono load");
    for collection in COLLECTIONS {
        folder.write("export.json", export(site.db.find(collection, doc! {})));
        folder.dispono(&format!("load {collection} export.json")).exits(0);
    }
    folder
}

fn edit_config(folder: &Folder, edits: &[(&str, &str)]) {
    let config = fs::read_to_string(folder.path("dispono.toml")).unwrap();
    folder.write("dispono.toml", edits.iter().fold(config, |config, (old, new)| config.replace(old, new)));
}

#[test]
fn a_rehearsal_logs_what_the_real_run_then_does() {
    let site = Site::new();
    site.add_dossier("D");
    site.hold_dossier("D");
    site.add([
        record("a").files(["x", "y"]).rendition("logo"),
        record("b").in_dossier("D").rendition("logo"),
        record("c").with(DUE, vec![date("2999-01-01")]),
        record("d").with(DUE, date("2999-01-01")),
        record("e").without(DUE),
    ]);
    let folder = rehearsal_of(&site);
    edit_config(&folder, &[("\"7d\"", "\"0s\""), ("#   tenant", "tenant")]);
    fs::remove_dir_all(folder.path("policies")).unwrap();
    for (path, bytes) in site.folder.files().iter().filter(|(path, _)| !path.ends_with("dispono.toml")) {
        folder.write(path.strip_prefix(site.folder.path("")).unwrap(), bytes);
    }
    let logged = |folder: &Folder| {
        folder.dispono("run").exits(1).says("1  disposed of (copies: 2 deleted, 1 shared)");
        let log = folder.dispono("log show").stdout;
        let mut lines: Vec<String> =
            log.lines().filter(|line| !line.contains("  run ")).map(|line| line[20..].into()).collect();
        lines.sort();
        lines
    };
    assert_eq!(logged(&folder), logged(&site.folder));
}

#[test]
fn an_export_cannot_destroy_the_real_content() {
    let site = Site::before_init();
    site.add([record("a")]);
    site.dispono("init").exits(0);
    let folder = rehearsal_of(&site);
    let real = format!("url = {:?}", site.folder.path("content"));
    edit_config(&folder, &[("url = \"content\"", &real), ("\"7d\"", "\"0s\""), ("scratch = true", "#")]);
    for command in ["init", "run", "load documents export.json"] {
        folder.dispono(command).exits(2).says("may not destroy real content");
    }
    // Not even if someone calls it scratch.
    edit_config(&folder, &[("[content]", "[content]\nscratch = true")]);
    for command in ["init", "run"] {
        folder.dispono(command).exits(2).says("is paired with another store");
    }
    site.assert_intact("a");
}

#[test]
fn a_store_with_no_url_never_falls_back_on_the_embedded_one() {
    let folder = Folder::new();
    folder.dispono("init").exits(0);
    folder.dispono_at("", "run").exits(2).says("DISPONO_STORE_URL: the store's URL is empty");
    edit_config(&folder, &[("url = \"embedded:dispono.db\"", "")]);
    let before = folder.files();
    folder.dispono("run").exits(2).says("the store has no URL");
    assert!(folder.files() == before);
}

#[test]
fn load_never_writes_to_mongodb() {
    let site = Site::new();
    site.folder.write("export.json", export([record("a").document]));
    site.dispono("load documents export.json").exits(2).says("only the embedded store");
    assert_eq!(site.db.find("documents", doc! {}), []);
}

#[test]
fn an_export_is_read_however_it_was_saved() {
    let folder = bundle(&[("all.cedar", PERMIT_ALL)]);
    let records = [record("é"), record("b").held()];
    let clean = folder.eval(records.clone()).exits(0).stdout;
    let rows = Bson::from(records.map(|record| record.document).to_vec());
    let lines = fs::read_to_string(folder.path("records.json")).unwrap();
    for bytes in [
        format!("{:#}", rows.clone().into_canonical_extjson()).into_bytes(),
        rows.into_relaxed_extjson().to_string().into_bytes(),
        format!("\u{feff}\r\n{}", lines.replace('\n', "\r\n\r\n")).into_bytes(),
        format!("\u{feff}{lines}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        let ran =
            folder.write("saved", bytes).dispono("policy eval policies saved --json --as-of 2025-01-01");
        assert_eq!(ran.exits(0).stdout, clean);
    }
}

#[test]
fn a_bad_export_names_its_line_and_loads_nothing() {
    let folder = Folder::new();
    folder.dispono("init").exits(0);
    folder.write("export.json", "").dispono("load documents export.json").exits(0);
    for (second_line, words) in [
        (r#"{"_id": ObjectId("65f1c0de9a1b2c3d4e5f6071")}"#, "expected value"),
        (r#"{"_id": "b", "at": {"$date": "yesterday"}}"#, "not Extended JSON"),
        (r#"{"class": "invoice"}"#, "the document has no usable `_id`"),
        (r#"{"_id": "a"}"#, "the `_id` `a` comes a second time"),
        (r#"{"_id": "b", "#, "EOF"),
        ("_id,class", "expected a JSON document"),
    ] {
        folder.write("export.json", export([record("a").document]) + second_line);
        folder.dispono("load documents export.json").exits(2).says(&format!("export.json:2: {words}"));
        folder.dispono("plan").exits(0).says("Nothing is due");
    }
    folder.dispono("load document export.json").exits(2).says("did you mean `documents`?");
}

#[test]
fn eval_looks_at_dossiers_or_says_that_it_did_not() {
    let folder = bundle(&[("all.cedar", PERMIT_ALL)]);
    folder.eval([record("a").in_dossier("D")]).exits(0).says("holds on dossiers were not looked at");
    folder.write("dossiers.json", export([doc! { "_id": "D", "holds": ["audit"] }]));
    folder
        .dispono("policy eval policies records.json --dossiers dossiers.json --json")
        .decides("a", "blocked", "audit");
}
