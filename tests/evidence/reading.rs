//! Searching the log, replaying it, and the bundles that it stands on.

use std::fs;

use bson::doc;
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn entries_are_filtered_by_record_run_decision_hash_and_time() {
    let site = Site::new();
    site.add([record("a"), record("held").held()]);
    let first = site.run().tally();
    site.policy(&format!("{PERMIT_ALL} // Another hash"));
    site.add([record("b")]);
    site.run().exits(0);
    let started = site.log().of_kind("run_started")[1]["at"].clone();
    let today = &started.as_str().unwrap()[..10];
    for (flags, expected) in [
        ("INV-a".into(), "a a a"),
        (format!("--run {} --kind decision", first["run"]), "a held a"),
        ("--decision BLOCKED".into(), "held held"),
        (format!("--decision dispose --decision retain --policy-hash {}", first["policy_hash"]), "a a"),
        (format!("--from {started} --kind disposed"), "b"),
        (format!("--to {started} --kind disposed"), "a"),
        (format!("--from 2020-01-01 --to {today} --kind disposed"), "a b"),
        ("--to 2020-01-01".into(), ""),
    ] {
        let lines = site.dispono(&format!("log show --json {flags}")).exits(0).lines();
        assert_eq!(
            Vec::from_iter(lines.iter().map(|it| it["id"].as_str().unwrap())).join(" "),
            expected,
            "{flags}"
        );
    }
    for (flags, words) in [
        ("--decision blokked", "did you mean `blocked`?"),
        ("--policy-hash abc", "64 hex digits"),
        ("--from 2031-01-01 --to 2030-01-01", "later than"),
    ] {
        site.dispono(&format!("log show {flags}")).exits(2).says(words);
    }
}

#[test]
fn one_history_is_found_through_an_index_and_held_records_add_nothing_at_night() {
    let site = Site::new();
    site.add((0..50).map(|n| record(&n.to_string()).held()));
    for n in 0..10 {
        site.add([record(&format!("free-{n}"))]);
        site.run().exits(0);
    }
    assert_eq!(site.dispono("log show --decision blocked --json").lines().len(), 50);
    site.assert_reads_little(|| {
        (0..4).for_each(|n| _ = site.dispono(&format!("log show free-{n}")).exits(0))
    });
}

const MANIFEST: &str = r#"
events = ["closed"]
[attributes]
price = { path = "price", type = "decimal", optional = true, log = true }
seen = { path = "seen", type = "datetime", optional = true, log = true }
tags = { path = "tags", type = "set<string>", optional = true, log = true }
secret = { path = "secret", type = "string", optional = true }
"#;
const RULES: &str = r#"
@approval("legal") forbid (principal, action, resource) when { resource.attrs has price && resource.attrs.price.greaterThan(decimal("1.5")) };
forbid (principal, action, resource) when { resource.attrs has tags && resource.attrs.tags.contains("keep") };
forbid (principal, action, resource) when { resource.attrs has seen && resource.attrs.seen > datetime("2019-01-01") };
forbid (principal, action, resource) when { resource.events has closed && resource.id == "closed" };
"#;

fn counts(ran: Ran) -> [Value; 4] {
    ["same", "not_replayable", "different", "failed"].map(|name| ran.of_kind("replay")[0][name].clone())
}

#[test]
fn decisions_replay_alike_under_the_bundle_of_their_time() {
    let site = Site::secured(r#"grace = "0s""#);
    site.policy(&format!("{PERMIT_ALL}{RULES}"));
    site.folder.write("policies/bundle.toml", MANIFEST).write("policies/guest.wasm", guests::permitting(""));
    site.add([
        record("plain"),
        record("held").held(),
        record("private").with("secret", "s"),
        record("odd").with(DUE, 7),
    ]);
    site.add([
        record("dear").with("price", 1.75),
        record("approved").with("price", 2),
        record("rejected").with("price", 2),
    ]);
    site.add([
        record("tagged").with("tags", vec!["keep"]),
        record("seen").with("seen", date("2020-01-01")),
        record("drifted"),
    ]);
    site.add([
        record("closed").with("lifecycle.events.closed", date("2015-01-01")),
        record("transfer").with(ACTION, "transfer"),
    ]);
    site.set_refs("files/drifted", 9);
    site.by("lawyer", "review approve approved").exits(0);
    site.by("lawyer", "review reject rejected --reason r --until 2999-01-01").exits(0);
    site.run().exits(1);
    fs::remove_dir_all(site.folder.path("policies")).unwrap();
    assert_eq!(counts(site.dispono("log replay --json").exits(0)), [12, 3, 0, 0].map(|n| json!(n)));
    assert_eq!(counts(site.dispono("log replay plain --json").exits(0))[0], 2);

    site.db.unpack_the_log();
    let mut page = site.db.find("dispono_log", doc! { "records": "tagged" }).remove(0);
    let lines = page.get_array_mut("entries").unwrap();
    lines.iter_mut().for_each(|line| {
        *line = line
            .as_str()
            .unwrap()
            .replace("[\"keep\"]", "[]")
            .replace("\"role\":\"legal\"", "\"role\":\"x\"")
            .into()
    });
    site.db.update(
        "dispono_log",
        doc! { "_id": page.get("_id") },
        doc! { "$set": { "entries": page.get("entries") } },
    );
    site.dispono("log replay")
        .exits(1)
        .says("is now `dispose`")
        .says("is now `needs_approval`")
        .says("3  decided otherwise");
    site.db.update("dispono_bundles", doc! {}, doc! { "$pop": { "files": 1 } });
    site.dispono("log replay").exits(1).says("does not have that hash");
}

#[test]
fn the_demo_and_a_scheduled_store_replay_alike() {
    let folder = Folder::new();
    folder.dispono("demo .").exits(0);
    assert!(counts(folder.dispono("log replay --json").exits(0))[0].as_u64() > Some(300));

    let site = Site::new();
    let schedules = "id,classes,trigger,period,action,approval\nA,\"a,both\",created,1y,destroy,\nB,\"b,both\",created,2y,review,legal";
    site.folder.write("policies/schedule.csv", schedules);
    site.add(["a", "b", "both"].map(unscheduled));
    site.run().exits(0);
    assert_eq!(counts(site.dispono("log replay --json").exits(0))[0], 4);
}

#[test]
fn a_pinned_job_runs_only_its_bundle_from_its_folder_or_from_the_store() {
    let site = Site::new();
    let hash = site.dispono("policy check policies --json").of_kind("bundle")[0]["policy_hash"].clone();
    let config = fs::read_to_string(site.folder.path("dispono.toml")).unwrap();
    site.folder.write("dispono.toml", format!("policy_hash = {hash}\n{config}"));
    site.add([record("a"), record("b")]);
    site.policy("forbid (principal, action, resource);");
    for command in ["run", "plan", "init"] {
        site.dispono(command).exits(2).says("the config pins");
    }
    fs::remove_dir_all(site.folder.path("policies")).unwrap();
    site.dispono("init").exits(0);
    site.dispono(r#"hold place case --where 'resource.id == "b"' --reason r"#).exits(0);
    assert_eq!(site.run().exits(0).tally()["policy_hash"], hash);
    site.assert_destroyed("a");

    site.dispono(&format!("log bundle {hash} back")).exits(0);
    assert_eq!(site.dispono("policy check back --json").of_kind("bundle")[0]["policy_hash"], hash);
    site.db.update("dispono_bundles", doc! {}, doc! { "$set": { "files.0.name": "../rules.cedar" } });
    site.run().exits(2).says("does not have that hash");
    site.folder.write("dispono.toml", format!("policy_hash = \"{}\"\n{config}", "0".repeat(64)));
    site.run().exits(2).says("the store has no bundle");
}
