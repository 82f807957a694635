//! The conventions of other applications, which a mapping can seem to cover and does not.

use bson::{Binary, Bson, Document, Uuid, UuidRepresentation, doc};

use crate::support::*;

const NOTES: &str = "[collections.notes]\ndate = \"at\"\n";

fn note(id: impl Into<Bson>, fields: Document) -> Document {
    let mut note = doc! { "_id": id.into(), "at": days_ago(4000) };
    note.extend(fields);
    note
}

/// The rows are there before `init`, as an application's are.
fn site(tables: &str, rows: &[(&str, Vec<Document>)]) -> Site {
    let site = Site::before_init();
    site.add_files(&["a.png", "b.png", "c.png", "d e.png", "free.png"]);
    rows.iter().for_each(|(collection, rows)| site.db.insert(collection, rows.clone()));
    site.configure(&format!("grace = \"0s\"\n{NOTES}{tables}"));
    site.dispono("init").exits(0);
    site
}

fn forbid(site: &Site, condition: &str) {
    site.policy(&format!(
        "{PERMIT_ALL}\n@id(\"keep\") forbid (principal, action, resource) when {{ {condition} }};"
    ));
}

#[test]
fn a_rule_or_a_hold_on_a_fact_that_the_mapping_leaves_out_keeps_the_documents_that_have_it() {
    let notes = vec![
        note("open", doc! { "status": "open", "state": "Texas" }),
        note("also", doc! { "state": "open", "status": "new" }),
        note("tenant", doc! { "tenant_id": "initech" }),
        note("mail", doc! { "class": "email" }),
        note("other", doc! { "status": "done", "tenant": "globex", "class": "memo" }),
    ];
    let site = site("", &[("notes", notes)]);
    forbid(
        &site,
        r#"resource.state == "open" || (resource has tenant && resource.tenant == "initech") || resource has created"#,
    );
    site.dispono("plan").exits(1).says("reads `created`, which no mapping gives");
    site.dispono(r#"hold place case --where 'resource.class == "email"' --reason r"#);
    site.run()
        .exits(1)
        .decides("open", "error", "`status`")
        .decides("also", "error", "`state`")
        .decides("tenant", "error", "if the mapping read `tenant_id`")
        .decides("mail", "error", "if the mapping read `class`");
    assert_eq!(site.ids("notes").len(), 4);
}

#[test]
fn a_schedule_that_the_mapping_cannot_reach_keeps_its_documents() {
    let notes = vec![
        note("class", doc! { "class": "invoice" }),
        note("named", doc! { "scheduleId": "A" }),
        note("free", doc! { "class": "memo" }),
    ];
    let site = site("after = \"30d\"\ncreated = \"at\"", &[("notes", notes)]);
    site.folder.write(
        "policies/schedule.csv",
        "id,classes,trigger,period,action\nA,invoice,created,30 years,destroy\n",
    );
    site.run().exits(1).decides("class", "error", "schedule `A` would apply").decides(
        "named",
        "error",
        "`scheduleId`",
    );
    assert_eq!(site.ids("notes").len(), 2);
}

#[test]
fn a_value_that_differs_by_a_separator_or_a_plural_is_a_near_miss() {
    let of_class = |class: &str| note(class, doc! { "kind": class, "tags": [] });
    let mut notes =
        Vec::from(["invoices", "tax_return", "TaxReturn", "policies", "-1", "memo"].map(of_class));
    notes.push(note("tag", doc! { "kind": "memo", "tags": ["Legal Hold"] }));
    notes.push(note("field", doc! { "kind": "memo", "tags": [], "Tags": ["legal-hold"] }));
    let site = site("class = \"kind\"", &[("notes", notes)]);
    site.folder
        .write("policies/bundle.toml", "[attributes]\ntags = { path = \"tags\", type = \"set<string>\" }");
    forbid(
        &site,
        r#"["invoice", "tax-return", "policy", "1"].contains(resource.class) || resource.attrs.tags.contains("legal-hold")"#,
    );
    assert_eq!(site.run().exits(1).tally()["error"], 6);
    assert!(!site.ids("notes").iter().any(|id| id == "-1" || id == "memo"));
}

#[test]
fn a_row_that_names_two_records_goes_with_the_last() {
    let derived =
        |field| format!("[[derived]]\nname = \"{field}\"\ncollection = \"messages\"\nfield = \"{field}\"\n");
    let notes = vec![note("ann", doc! {}), note("bob", doc! { "holds": ["case"] })];
    let messages = vec![
        doc! { "_id": "both", "from": "ann", "to": "bob" },
        doc! { "_id": "own", "from": "ann", "to": "ann" },
    ];
    let site = site(&(derived("from") + &derived("to")), &[("notes", notes), ("messages", messages)]);
    assert_eq!(site.run().exits(0).tally()["disposed"], 1);
    assert_eq!(site.ids("messages"), ["both"]);
    site.db.update("notes", doc! {}, doc! { "$unset": { "holds": 1 } });
    site.run().exits(0);
    assert_eq!(site.ids("messages"), [""; 0]);
}

#[test]
fn the_rows_of_another_kind_of_record_with_the_same_id_stay() {
    const COMMENTS: &str = "[[derived]]\ncollection = \"comments\"\nfield = \"subject_id\"\n";
    let comment = |kind: &str| doc! { "_id": kind, "subject_id": 1, "subject_type": kind };
    let site = site(
        COMMENTS,
        &[("notes", vec![note(1, doc! {})]), ("comments", vec![comment("Note"), comment("Photo")])],
    );
    site.run().exits(1).says("`subject_type` is `Photo`");
    let only = |kind| {
        site.configure(&format!("grace = \"0s\"\n{NOTES}{COMMENTS}only = {{ subject_type = {kind:?} }}"))
    };
    only("note");
    site.run().exits(2).says("as `only` wants");
    only("Note");
    assert_eq!(site.run().exits(0).tally()["derived"], 1);
    assert_eq!(site.ids("comments"), ["Photo"]);
    site.dispono("doctor").exits(0).never_says("names no record");
}

#[test]
fn a_row_that_names_its_record_as_another_framework_does_keeps_the_record() {
    let uuid = Uuid::new();
    let legacy = Binary::from_uuid_with_representation(uuid, UuidRepresentation::CSharpLegacy);
    let notes = [Bson::from("parse"), "renamed".into(), "embedded".into(), uuid.into(), "plain".into()];
    let rows = vec![
        doc! { "noteId": "notes$parse" },
        doc! { "note_id": "renamed" },
        doc! { "noteId": { "_id": "embedded", "title": "t" } },
        doc! { "noteId": legacy },
        doc! { "noteId": "plain", "note_id": "plain" },
    ];
    let site = site(
        "[[derived]]\ncollection = \"ocr\"\nfield = \"noteId\"",
        &[("notes", notes.map(|id| note(id, doc! {})).into()), ("ocr", rows)],
    );
    let ran = site.run().exits(1).decides("renamed", "error", "in `note_id`").decides(
        "embedded",
        "error",
        "in `noteId._id`",
    );
    let tally = ran.decides("parse", "error", "would stay behind").tally();
    assert_eq!([&tally["error"], &tally["disposed"], &tally["derived"]], [4, 1, 1]);
}

#[test]
fn more_spellings_of_a_key_field_than_a_run_can_look_in_stop_it() {
    let site = Site::mapped("[collections.notes]\ndate = \"at\"\nkeys = \"files\"");
    let living = |n: i32| doc! { "_id": n, "at": days_ago(-9), "files": { format!("size{n:02}"): format!("{n}.png") } };
    site.db.insert(
        "notes",
        (0..21).map(living).chain([doc! { "_id": "due", "at": days_ago(1), "files": "20.png" }]),
    );
    site.add_files(&["20.png"]);
    site.run().exits(2).says("21 fields that are nearly `files`");
    assert!(site.has_file("20.png"));
}

#[test]
fn a_file_that_a_living_record_names_in_another_field_or_with_a_query_stays() {
    let mut notes = Vec::from(
        ["a.png", "b.png", "c.png", "d e.png", "free.png"].map(|key| note(key, doc! { "imageKey": key })),
    );
    let living = [
        doc! { "image_key": "a.png" },
        doc! { "imageKey": { "path": "b.png" } },
        doc! { "imageKey": "c.png?v=2" },
        doc! { "imageKey": "d+e.png" },
    ];
    for (n, mut fields) in living.into_iter().enumerate() {
        fields.insert("at", days_ago(-9));
        notes.push(note(n.to_string(), fields));
    }
    let site = site("keys = \"imageKey\"", &[("notes", notes)]);
    assert_eq!(site.dispono("plan --json").exits(1).of_kind("plan")[0]["error"], 4);
    assert_eq!(site.run().exits(1).decides("a.png", "error", "in `image_key`").tally()["disposed"], 1);
    assert!(["a.png", "b.png", "c.png", "d e.png"].iter().all(|key| site.has_file(key)));
}

#[test]
fn a_dossier_is_held_as_its_records_are_and_however_they_name_it() {
    let notes = vec![
        note("flag", doc! { "case": { "id": 1 } }),
        note("word", doc! { "caseId": 1 }),
        note("double", doc! { "case": { "id": 7.0 } }),
        note("free", doc! { "case": { "id": 8 } }),
    ];
    let cases = vec![doc! { "_id": 1, "legalHold": true }, doc! { "_id": 7 }, doc! { "_id": 8 }];
    let site = site(
        "holds = \"legalHold\"\ndossiers = { collection = \"cases\", reference = \"case.id\" }",
        &[("notes", notes), ("cases", cases)],
    );
    site.dispono(r#"hold place case --where 'resource has dossier && resource.dossier == "7"' --reason r"#)
        .exits(0);
    let tally = site.run().exits(1).decides("word", "error", "`caseId`").tally();
    assert_eq!([&tally["blocked"], &tally["disposed"]], [2, 1]);
}

#[test]
fn a_creation_date_with_no_period_is_warned_of() {
    let site = Site::mapped("[collections.notes]\ndate = \"createdAt\"");
    site.dispono("plan").exits(0).says("has no `after`");
    site.configure("[collections.notes]\ndate = \"createdAt\"\nafter = \"0s\"");
    site.dispono("plan").exits(0).never_says("has no `after`");
}

#[test]
fn on_expiry_does_not_override_a_permanent_record_of_the_default_layout() {
    let site = Site::before_init();
    site.configure("grace = \"0s\"\n[collections.documents]\nlayout = \"default\"\non_expiry = \"destroy\"");
    site.add([record("a").with(ACTION, "permanent"), record("b")]);
    site.dispono("init").exits(0);
    site.run().exits(1).decides("a", "error", "`on_expiry` overrides it");
    site.assert_destroyed("b");
}

#[test]
fn a_field_that_only_the_newest_of_many_rows_have_is_seen() {
    let old = (0..5100).map(|n| doc! { "_id": n, "noteId": "other" });
    let rows = old.chain([doc! { "_id": 9999, "note_id": "a" }]).collect();
    let site = site(
        "[[derived]]\ncollection = \"ocr\"\nfield = \"noteId\"",
        &[("notes", vec![note("a", doc! {})]), ("ocr", rows)],
    );
    site.run().exits(1).decides("a", "error", "in `note_id`");
}

#[test]
fn a_hold_on_the_dossier_in_a_claimed_documents_id_keeps_what_is_left() {
    let notes = vec![note(doc! { "case": 1, "n": 1 }, doc! { "file": "a.png" })];
    let site = site(
        "keys = \"file\"\ndossiers = { collection = \"cases\", reference = \"_id.case\" }",
        &[("notes", notes), ("cases", vec![doc! { "_id": 1 }])],
    );
    site.crash_at(&["delete notes", "commitTransaction", "find dispono_log"]);
    site.dispono("hold place case --dossier 1 --reason r");
    site.run().exits(1).says("keeps what is left");
    assert!(site.has_file("a.png"));
}
