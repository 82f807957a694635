//! Commands that are given a misspelt filter, or that do nothing, say so.

use bson::doc;

use crate::support::*;

#[test]
fn a_misspelt_filter_is_refused() {
    let site = Site::new();
    site.add([
        record("a"),
        record("waits").with(ACTION, "review"),
        record("memo").with("class", "memo").held(),
    ]);
    site.run().exits(0);
    for (command, words) in [
        ("log show --kind disposed --kind dispsed".into(), "did you mean `disposed`?"),
        ("log show --run 65f1c0de9a1b2c3d4e5f6071".into(), "there is no run"),
        (format!("log replay --policy-hash {}", "0".repeat(64)), "has run on this store"),
        ("review list --role reviwer".into(), "did you mean `reviewer`?"),
        ("review list --class invoise".into(), "did you mean `invoice`?"),
        ("review list --schedule FIN-01".into(), "did you mean `FIN-10`?"),
    ] {
        let command: String = command;
        site.dispono(&command).exits(2).says(words);
    }
    site.dispono("review list --class memo").exits(0).never_says("warning");
    site.dispono("review list --class invoice --class invoise").exits(0).says("there is no class `invoise`");
    site.dispono("review list --field titel").exits(0).says("no listed record has the field `titel`");
    for entry in site.log().lines() {
        site.dispono(&format!("log show --kind {}", entry["kind"])).exits(0).never_says("no such entries");
    }
}

#[test]
fn a_command_that_did_nothing_does_not_pass_for_done() {
    let site = Site::new();
    let idle = site.run().exits(0).tally()["run"].clone();
    site.dispono("log replay").exits(1).says("nothing was replayed");
    site.dispono(&format!("restore --run {idle}")).exits(1).says("marked no record");

    let manifest = "events = [\"left\"]\nattributes.title = { path = \"title\", type = \"string\" }";
    site.folder.write("policies/bundle.toml", manifest).write("none.json", "");
    site.folder.write("events.csv", "record,date").write("ours.csv", "id,trigger,period,action");
    site.add([record("a")]);
    site.run().exits(0);
    site.dispono("log replay").exits(1).says("2  not replayable").says("nothing was replayed");
    site.dispono("event left --file events.csv").exits(1).says("no rows");
    site.dispono("event left --file events.csv --sheet 2024").exits(2).says("only a workbook has sheets");
    site.dispono("schedule import ours.csv --out schedule.csv").exits(1).says("no rows");
    site.dispono("policy eval policies none.json").exits(1).says("nothing was decided");
    site.dispono(r#"hold place case --where 'resource.class == "emial"' --reason r"#)
        .exits(0)
        .says("covers no record");
}

#[test]
fn eval_says_that_it_cannot_see_a_placed_hold() {
    let site = Site::mapped("[collections.notes]\ndate = \"at\"");
    let note = doc! { "_id": "a", "at": days_ago(1) };
    site.db.insert("notes", [note.clone()]);
    site.folder.write("notes.json", export([note]));
    site.dispono("hold place case --record a --reason r").exits(0);
    let eval = "policy eval policies notes.json --collection notes";
    let ran = site.dispono(&format!("{eval} --json")).says("cannot see the holds that `dispono hold place`");
    assert_eq!(ran.of_kind("warning").len(), 1);
    site.dispono(&format!("{eval} --dossiers notes.json")).exits(2).says("`notes` has no dossiers");
}

#[test]
fn a_line_break_in_a_name_forges_no_line_of_an_error() {
    let site = Site::new();
    site.add([record("a")]);
    site.dispono("hold place 'case\nerror: forged' --record a --reason r").exits(0);
    site.folder.write("odd\nerror: forged/rules.cedar", "permit (");
    for command in
        ["hold release 'x\nerror: forged' --reason r", "hold show other", "policy check 'odd\nerror: forged'"]
    {
        let ran = site.dispono(command).exits(2).says("\\nerror: forged");
        assert_eq!(ran.stderr.lines().filter(|line| line.starts_with("error")).count(), 1, "{}", ran.stderr);
    }
}
