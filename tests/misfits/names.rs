//! Fields that a mapping reads, in a document that spells them otherwise.

use bson::{bson, doc};

use crate::support::*;

#[test]
fn a_hold_in_a_field_that_is_spelt_otherwise_keeps_the_record() {
    let site = Site::mapped(
        "[collections.notes]\ndate = \"at\"\nholds = [\"legalHold\", \"case.holds\"]\n\
         dossiers = { collection = \"teams\", reference = \"teamId\" }",
    );
    site.db.insert("teams", [doc! { "_id": 1, "Holds": ["h"] }]);
    let near = [
        ("LegalHold", bson!(true)),
        ("legal_hold", bson!("h")),
        ("legalHolds", bson!(["h"])),
        ("legalHold ", bson!(1)),
        ("case.holds", bson!(["h"])),
        ("Case", bson!({ "hold": true })),
        ("team_id", bson!(1)),
        ("teamId", bson!(1)),
    ];
    let harmless = [("LEGAL_HOLD", bson!(false)), ("legal-holds", bson!([])), ("legalHolder", bson!("Ann"))];
    let row = |(name, value): &(&str, _)| doc! { "_id": *name, "at": days_ago(1), *name: value };
    site.db.insert("notes", near.iter().chain(&harmless).map(row));
    let mut ran = site.run().exits(1).decides("teamId", "error", "`Holds` may be a hold");
    for (name, _) in &near[..7] {
        ran = ran.decides(name, "error", name);
    }
    assert_eq!(site.ids("notes").len(), near.len());
}

#[test]
fn a_rehearsal_sees_a_field_that_is_spelt_otherwise_too() {
    let folder = Folder::new();
    folder.write("dispono.toml", "[store]\nurl = \"embedded:db\"\n[collections.notes]\ndate = \"at\"");
    folder.write("policies/all.cedar", PERMIT_ALL).dispono("init").exits(0);
    folder
        .write("notes.json", r#"{"_id":"a","at":"2020-01-01","HOLD":"case"}"#)
        .dispono("load notes notes.json")
        .exits(0);
    folder.dispono("plan --json").exits(1).decides("a", "error", "`HOLD` may be a hold");
}

#[test]
fn a_key_an_action_or_a_hold_of_the_default_layout_that_is_spelt_otherwise_keeps_the_record() {
    let site = Site::new();
    site.add([
        record("hold").with("lifecycle.Holds", bson!(["h"])),
        record("schedule").without(SCHEDULE).with("lifecycle.retention.schedule_id", "PERMANENT"),
        record("pointer").with("current.rendition", bson!([{ "key": "elsewhere" }])),
        record("version"),
    ]);
    site.db.update(
        "versions",
        doc! { "documentId": "version" },
        doc! { "$set": { "Renditions": [{ "key": "x" }] } },
    );
    site.run()
        .exits(1)
        .decides("hold", "error", "`lifecycle.Holds` may be a hold")
        .decides("schedule", "error", "it has `lifecycle.retention.schedule_id`")
        .decides("pointer", "error", "it has `current.rendition.key`")
        .decides("version", "error", "it has `Renditions.key`");
    ["hold", "schedule", "pointer", "version"].iter().for_each(|id| site.assert_intact(id));
}
