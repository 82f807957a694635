//! `policy eval --explain` and `policy diff`.

use serde_json::json;

use crate::support::*;

#[test]
fn an_explanation_gives_the_date_the_rules_and_what_would_have_to_change() {
    let folder = Folder::new();
    let plain_json = json!([
        { "_id": "early", "class": "invoice", "createdAt": "2020-05-05T10:00:00Z", "metadata": { "disputed": true },
          "lifecycle": { "state": "closed", "holds": ["audit"], "retention": { "dispositionDue": "2026-01-01" } } },
        { "_id": "running", "class": "contract", "metadata": { "amount": 5 }, "lifecycle": { "state": "closed" } },
        { "_id": "other", "class": "memo", "lifecycle": { "state": "closed",
          "retention": { "dispositionDue": "2020-01-01", "action": "destroy" } } },
        { "_id": "free", "class": "receipt", "createdAt": "2010-01-01", "lifecycle": { "state": "closed" } },
        { "_id": "broken", "class": "receipt", "lifecycle": { "state": "closed" } },
    ]);
    folder.write("records.json", plain_json.to_string());
    let command = format!(
        "policy eval '{}' records.json --as-of 2025-01-01 --explain",
        project("policies/finance").display()
    );
    let printed = folder.dispono(&command).exits(1).stdout;
    assert_eq!(
        printed.split_once("Records decided").unwrap().0.trim_end(),
        include_str!("explanation.txt").trim_end()
    );
    let line = folder.dispono(&format!("{command} --json")).decision("running");
    assert!(line["explanation"]["change"][0].as_str().unwrap().contains("`ended` must be recorded"));
}

const HEADER: &str = "id,classes,trigger,period,action,approval";

fn two_bundles(folder: &Folder) {
    let old = "A,later,created,1y,destroy\nB,asks,created,1y,destroy\nC,earlier,created,900y,destroy\nD,goes,created,900y,destroy";
    let new = "A,later,created,2y,destroy\nB,asks,created,1y,destroy,legal\nC,earlier,created,800y,destroy\nD,goes,created,1y,destroy";
    for (name, rows) in [("policies", old), ("new", new)] {
        folder.write(format!("{name}/rules.cedar"), PERMIT_ALL);
        folder.write(format!("{name}/schedule.csv"), format!("{HEADER}\n{rows}\nE,same,created,1y,destroy"));
    }
}

fn records() -> [platform::Record; 5] {
    ["later", "asks", "same", "earlier", "goes"].map(unscheduled)
}

#[track_caller]
fn assert_lists_each_change(ran: Ran) {
    let changes: Vec<_> =
        ran.of_kind("difference").iter().map(|it| json!([it["id"], it["change"]])).collect();
    let expected = json!([
        ["goes", "newly_destroyed"],
        ["earlier", "earlier"],
        ["asks", "decision"],
        ["later", "later"]
    ]);
    assert_eq!(json!(changes), expected);
    assert_eq!(ran.exits(1).of_kind("diff")[0]["records"], 5);
}

#[test]
fn a_diff_lists_the_newly_destroyed_first() {
    let folder = Folder::new();
    two_bundles(&folder);
    folder.write("records.json", export(records().map(|record| record.document)));
    assert_lists_each_change(folder.dispono("policy diff policies new records.json --json"));
    let for_people =
        folder.dispono("policy diff policies new records.json").exits(1).says("1  newly destroyed");
    assert!(
        for_people.stdout.starts_with("newly destroyed  goes  retain (due 2910-01-01T00:00:00Z) -> dispose")
    );
    folder.dispono("policy diff new new records.json").exits(0).says("0  newly destroyed");
}

#[test]
fn a_diff_over_the_store_sees_marked_records_too_and_writes_nothing() {
    let site = Site::with_grace();
    two_bundles(&site.folder);
    site.add(records());
    assert_eq!(site.run().exits(0).tally()["marked"], 3);
    let before = site.db.dump();
    assert_lists_each_change(site.dispono("policy diff policies new --json"));
    assert_eq!(site.db.dump(), before);
}

#[test]
fn a_diff_sees_an_approval_go_before_the_record_is_due_and_never_passes_on_nothing() {
    let folder = Folder::new();
    for (name, approval) in [("old", "legal"), ("new", "")] {
        folder.write(format!("{name}/rules.cedar"), PERMIT_ALL);
        folder
            .write(format!("{name}/schedule.csv"), format!("{HEADER}\nA,a,created,900y,destroy,{approval}"));
    }
    for (records, words) in [
        (export([unscheduled("a").document]), "other terms      a  destroy, approved by `legal` -> destroy"),
        (export([bson::doc! { "_id": "a dossier" }]), "no record could be decided"),
        (String::new(), "no record could be decided"),
    ] {
        folder
            .write("records.json", records)
            .dispono("policy diff old new records.json")
            .exits(1)
            .says(words);
    }
}
