//! The whole job on a replica set, as an operator types it.

use bson::{doc, oid::ObjectId};
use serde_json::json;

use crate::support::*;

#[test]
fn init_plan_run_show_and_log_show() {
    let (site, id) = (Site::before_init(), ObjectId::new());
    std::fs::remove_dir_all(site.folder.path("policies")).unwrap();
    site.add([record("a").with("_id", id), record("held").held(), record("large").with("class", "contract")]);

    site.dispono("init").exits(0).says("Wrote a starter: policies").says("is paired with the store");
    site.dispono("plan")
        .exits(0)
        .says("1  to mark")
        .says("1  awaiting approval")
        .says("1  blocked by a hold");
    site.dispono("run").exits(0).says("1  disposed of (copies: 1 deleted)");
    assert!(!site.has_file("files/a"));
    site.dispono(&format!("show {id}"))
        .exits(0)
        .says("(INV-a): destroyed on 20")
        .says("under schedule FIN-10");
    site.dispono("log show").exits(0).says(&format!("disposed        {id}  1 deleted")).says("run finished");
}

#[test]
fn plan_writes_nothing_and_init_is_safe_to_repeat() {
    let site = Site::with_grace();
    site.add([record("marked"), record("restored")]);
    site.run().exits(0);
    site.hold("restored");
    site.add([record("due"), record("later").with(DUE, date("2900-01-01"))]);
    let before = (site.db.dump(), site.folder.files());

    let steps = |plan: Ran| ["due", "marked", "restored"].map(|id| plan.decision(id)["step"].clone());
    assert_eq!(steps(site.dispono("plan --json").exits(0).never_says("later")), ["mark", "wait", "restore"]);
    let future = site.dispono("plan --json --as-of 2901-01-01").exits(0).decides("later", "dispose", "");
    assert_eq!(steps(future), ["mark", "claim", "restore"]);
    site.dispono("init").exits(0);
    assert_eq!((site.db.dump(), site.folder.files()), before);
}

#[test]
fn eval_plan_and_the_log_give_one_decision_with_the_promised_fields() {
    let (site, id) = (Site::new(), ObjectId::new());
    let record = record("a").with("_id", id).held();
    site.add([record.clone()]);
    let (evaluated, planned) = (site.folder.eval([record]), site.dispono("plan --json"));
    let summary = site.run().exits(0).tally();
    let expected = json!({
        "id": { "$oid": id.to_hex() }, "decision": "blocked", "reason": "Under the hold `lawsuit`",
        "rules": ["dispono:hold"], "due": "2020-01-01T00:00:00Z", "policy_hash": summary["policy_hash"],
    });
    for ran in [evaluated, planned, site.log()] {
        let line = &ran.of_kind("decision")[0];
        expected.as_object().unwrap().iter().for_each(|(name, value)| assert_eq!(&line[name], value));
    }
    let entry = &site.log().of_kind("decision")[0];
    assert_eq!([&entry["run"], &entry["facts"]["class"]], [&summary["run"], &json!("invoice")]);
}

#[test]
fn the_disposition_record_accounts_for_each_copy() {
    let site = Site::new();
    site.add([record("a")]);
    let summary = site.run().exits(0).tally();
    let found = site.db.find(
        "dispositions",
        doc! {
            "_id": "a", "at": { "$type": "date" }, "runId": summary["run"].as_str(), "scheduleId": "FIN-10",
            "action": "destroy", "policyHash": summary["policy_hash"].as_str(),
            "objects": { "$elemMatch": {
                "key": "files/a", "outcome": "deleted", "deletedAt": { "$type": "date" }, "shared": false,
            } },
        },
    );
    assert_eq!(found.len(), 1, "{:?}", site.db.get("dispositions", "a"));
}

#[test]
fn a_run_needs_init_and_no_flag_moves_its_time() {
    let site = Site::before_init();
    site.add([record("a")]);
    site.dispono("run").exits(2).says("run `dispono init` first");
    site.dispono("run --as-of 2999-01-01").exits(2);
    site.dispono("plan --as-of 01/02/2030").exits(2).says("2031-01-01");
    site.assert_intact("a");
}

#[test]
fn every_command_has_examples_in_its_help() {
    let policy = ["new", "build", "check", "test", "eval", "diff"].map(|name| format!("policy {name}"));
    let others = [
        "",
        "demo",
        "init",
        "load",
        "plan",
        "run",
        "show",
        "log show",
        "event",
        "schedule import",
        "schedule apply",
        "hold place",
        "hold release",
        "hold list",
        "hold show",
        "review list",
        "review approve",
        "review reject",
        "review import",
        "restore",
        "doctor",
        "log export",
        "log verify",
        "log replay",
        "log bundle",
        "log seal",
        "key show",
        "key rotate",
        "certificate",
        "report",
    ];
    for command in policy.into_iter().chain(others.map(String::from)) {
        Folder::new().dispono(&format!("{command} --help")).exits(0).says(&format!("  dispono {command}"));
    }
}
