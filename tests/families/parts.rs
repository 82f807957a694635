//! Rows that go with their record.

use bson::oid::ObjectId;
use bson::{Bson, doc};

use super::chats::{self, CHATS, assert_gone, assert_whole};
use crate::support::*;

fn with_messages(lines: &str) -> Site {
    Site::mapped(&format!(
        "{CHATS}[[collections.chats.parts]]\ncollection = \"messages\"\nfield = \"chat\"\n{lines}"
    ))
}

#[test]
fn a_family_goes_whole_and_is_proven_with_either_evidence() {
    for evidence in ["full", "compact"] {
        let site = chats::site(&format!("evidence = {evidence:?}"), &["a", "young"]);
        site.set("chats", "young", doc! { "at": days_ago(360) });
        let tally = site.run().exits(0).tally();
        assert_eq!([&tally["disposed"], &tally["parts"], &tally["copies"]["deleted"]], [1, 3, 1]);
        assert_gone(&site, "a");
        assert_whole(&site, "young");
        assert_eq!(site.count("teams"), 2);
        site.assert_proven();
    }
}

#[test]
fn the_period_runs_from_the_latest_part() {
    let site = chats::site("", &["a", "b"]);
    site.set("messages", "a-2", doc! { "at": days_ago(3) });
    site.db.update("messages", doc! { "_id": "b-2" }, doc! { "$unset": { "at": 1 } });
    site.run().exits(1).decides("b", "error", "`b-2`");
    ["a", "b"].iter().for_each(|id| assert_whole(&site, id));
}

#[test]
fn a_hold_on_any_part_keeps_the_whole_family() {
    let site = chats::site("", &["a", "b", "c", "d"]);
    site.set("messages", "a-2", doc! { "legalHold": true });
    site.set("reactions", "b-1-r", doc! { "holds": ["H"] });
    site.set("messages", "c-1", doc! { "legal_hold": true });
    site.run().exits(1).decides("c", "error", "`legal_hold` may be a hold");
    site.log().decides("a", "blocked", "`legalHold`").decides("b", "blocked", "`H`");
    ["a", "b", "c"].iter().for_each(|id| assert_whole(&site, id));
    assert_gone(&site, "d");
    site.assert_proven();
}

#[test]
fn each_form_of_reference_joins_and_every_other_form_is_a_misfit() {
    type Form = fn(ObjectId) -> Bson;
    let forms: [(&str, Form); 4] = [
        ("", |id| id.into()),
        ("reference = \"text\"", |id| id.to_hex().into()),
        ("prefix = \"Chat$\"", |id| format!("Chat${id}").into()),
        ("reference = \"dbref\"", |id| doc! { "$ref": "chats", "$id": id }.into()),
    ];
    for (number, (lines, form)) in forms.iter().enumerate() {
        let site = with_messages(lines);
        let add = |reference: &dyn Fn(ObjectId) -> Bson| {
            let id = ObjectId::new();
            site.db.insert("chats", [doc! { "_id": id, "at": days_ago(400) }]);
            site.db.insert("messages", [doc! { "chat": reference(id) }]);
        };
        add(form);
        add(&|id| vec![form(id)].into());
        assert_eq!(site.run().exits(0).tally()["parts"], 2, "{lines}");

        forms.iter().enumerate().filter(|it| it.0 != number).for_each(|(_, (_, other))| add(other));
        assert_eq!(site.run().exits(1).says("`messages`").tally()["error"], 3, "{lines}");
        assert_eq!([site.count("chats"), site.count("messages")], [3, 3]);
    }
}

#[test]
fn a_part_joins_on_any_field_and_either_side_can_have_the_list() {
    let site = Site::mapped(&format!(
        "{CHATS}parts = [{{ collection = \"messages\", field = \"key\", to = \"key\" }}, \
         {{ collection = \"uploads\", field = \"_id\", to = \"files.id\" }}]"
    ));
    let chat = |id: &str, days| doc! { "_id": id, "at": days_ago(days) };
    site.db.insert("chats", [chat("a", 400), chat("b", 1), chat("keyless", 400)]);
    site.set("chats", "a", doc! { "key": 7, "files": [{ "id": "own" }, { "id": "both" }] });
    site.set("chats", "b", doc! { "key": 8, "files": [{ "id": "both" }] });
    site.db.insert("uploads", ["own", "both", "loose"].map(|id| doc! { "_id": id }));
    let messages =
        [doc! { "_id": "a", "key": 7.0 }, doc! { "_id": "b", "key": 8 }, doc! { "_id": "nobody's" }];
    site.db.insert("messages", messages);
    site.run().exits(0);
    assert_eq!(site.ids("messages"), ["b", "nobody's"]);
    assert_eq!(site.ids("uploads"), ["both", "loose"]);
}

#[test]
fn a_part_that_a_survivor_also_owns_stays_with_all_below_it_until_the_last_owner_goes() {
    let site = chats::site("", &["a", "b"]);
    site.set("messages", "a-1", doc! { "chat": ["a", "b"] });
    site.set("chats", "b", doc! { "holds": true });
    site.run().exits(0);
    assert_eq!(site.ids("messages"), ["a-1", "b-1", "b-2"]);
    assert!(site.has_file("a.png") && site.count("reactions") == 2);
    site.dispono("show a").exits(0).says("shared");

    site.set("chats", "b", doc! { "holds": false });
    site.run().exits(0);
    ["a", "b"].iter().for_each(|id| assert_gone(&site, id));
    site.assert_proven();
}

#[test]
fn a_part_of_two_records_that_go_together_goes() {
    let site = chats::site("", &["a", "b"]);
    site.set("messages", "a-1", doc! { "chat": ["a", "b"] });
    assert_eq!(site.run().exits(0).tally()["parts"], 6);
    ["a", "b"].iter().for_each(|id| assert_gone(&site, id));
}

#[test]
fn rows_of_another_kind_of_owner_stay() {
    let comments = |kind: &str| doc! { "_id": kind, "chat": 1, "chat_type": kind };
    for (only, code, left) in [("", 1, 2), ("only = { chat_type = \"Chat\" }", 0, 1)] {
        let site = with_messages(only);
        site.db.insert("chats", [doc! { "_id": 1, "at": days_ago(400) }]);
        site.db.insert("messages", [comments("Chat"), comments("Invoice")]);
        site.run().exits(code);
        assert!(site.count("messages") == left && site.db.get("messages", "Invoice").is_some());
    }
}

#[test]
fn a_record_in_the_default_layout_has_parts_too() {
    let site = Site::mapped(
        "[collections.documents]\nlayout = \"default\"\n\
         parts = [{ collection = \"notes\", field = \"of\", keys = \"scan\" }]",
    );
    site.add([record("a"), record("b"), record("c")]);
    site.add_files(&["own", "files/b"]);
    let notes = [doc! { "of": "a", "scan": ["own", "files/b"] }, doc! { "of": "b", "holds": ["H"] }];
    site.db.insert("notes", notes);
    site.run().exits(0);
    assert_eq!([site.state("a"), site.state("c")], ["disposed"; 2]);
    site.assert_intact("b");
    assert!(site.count("notes") == 1 && !site.has_file("own") && !site.has_file("files/a"));
    site.assert_proven();
}

#[test]
fn no_read_is_made_for_each_record_and_every_join_has_its_index() {
    let reads = |records: usize| {
        let site = chats::site("", &[]);
        (0..records).for_each(|n| chats::add(&site, &format!("c{n}")));
        site.db.command(doc! { "profile": 2 });
        site.run().exits(0);
        site.db.command(doc! { "profile": 0 });
        let of_the_family = doc! { "$regex": "\\.(messages|reactions|teams)$" };
        let reads = doc! { "op": "query", "ns": of_the_family, "command.filter": { "$ne": {} } };
        assert_eq!(
            site.db.find("system.profile", doc! { "$and": [&reads, { "planSummary": "COLLSCAN" }] }),
            []
        );
        site.db.find("system.profile", reads).len()
    };
    assert_eq!(reads(3), reads(40));
}
