//! Rows above a record, which lend it holds, attributes and periods.

use bson::{Bson, doc};

use super::chats::{self, assert_gone, assert_whole};
use crate::support::*;

const ROOMS: &str = r#"[collections.notes]
date = "at"
after = { of = "room", path = "retention.days", unit = "days", default = "30d" }
parents.room = { collection = "rooms", field = "room" }
"#;

fn note(site: &Site, id: &str, days: i64, room: impl Into<Bson>) {
    site.db.insert("notes", [doc! { "_id": id, "at": days_ago(days), "room": room.into() }]);
}

#[test]
fn a_parent_lends_its_holds_and_one_that_is_missing_is_an_error() {
    let site = chats::site("", &["a", "b", "c", "d"]);
    site.set("teams", "a-team", doc! { "legalHold": "H" });
    site.db.delete("teams", doc! { "_id": "b-team" });
    site.set("chats", "c", doc! { "team": ["c-team", "a-team"] });
    site.set("chats", "d", doc! { "team": null });
    site.run().exits(1).decides("b", "error", "`b-team`");
    site.log().decides("a", "blocked", "`H`").decides("c", "blocked", "`H`");
    ["a", "b", "c"].iter().for_each(|id| assert_whole(&site, id));
    assert_gone(&site, "d");
    site.assert_proven();
}

#[test]
fn a_hold_placed_on_a_parent_restores_and_covers_later_children_until_it_is_released() {
    let site = chats::site("grace = \"7d\"", &["a", "b"]);
    assert_eq!(site.run().exits(0).tally()["marked"], 2);
    site.dispono("hold place H --parent nobody --reason r").exits(2).says("nobody");
    site.dispono("hold place H --parent a-team --reason r").exits(0).says("restored");
    site.dispono("hold list").exits(0).says("1 parent");
    chats::add(&site, "c");
    site.set("chats", "c", doc! { "team": "a-team" });
    site.end_grace();
    assert_eq!(site.run().exits(0).tally()["blocked"], 2);
    ["a", "c"].iter().for_each(|id| assert_whole(&site, id));
    assert_gone(&site, "b");

    site.dispono("hold release H --reason r").exits(0);
    assert_eq!(site.run().exits(0).tally()["marked"], 2);
    site.assert_proven();
}

#[test]
fn each_parent_sets_its_own_period() {
    let site = Site::mapped(ROOMS);
    let room = |id: &str, days: Bson| doc! { "_id": id, "retention": { "days": days } };
    let odd = [("zero", Bson::from(0)), ("negative", (-1).into()), ("text", "7".into())];
    site.db.insert("rooms", [room("week", 7.into()), room("year", 365.0.into()), doc! { "_id": "plain" }]);
    for (id, days, room) in
        [("1", 8, "week"), ("2", 6, "week"), ("3", 300, "year"), ("4", 31, "plain"), ("5", 29, "plain")]
    {
        note(&site, id, days, room);
    }
    note(&site, "6", 300, vec!["week", "year"]);
    site.run().exits(0);
    assert_eq!(site.ids("notes"), ["2", "3", "5", "6"]);

    for (id, days) in &odd {
        site.db.insert("rooms", [room(id, days.clone())]);
        note(&site, id, 900, *id);
    }
    site.run().exits(1).decides("zero", "error", "for ever").decides("text", "error", "a whole number");
    assert_eq!(site.count("notes"), 7);
    site.assert_proven();
}

#[test]
fn a_period_that_no_parent_has_stops_the_run_until_it_is_accepted() {
    let site = Site::mapped(ROOMS);
    site.db.insert("rooms", [doc! { "_id": "r", "policy": { "keepDays": 900 } }]);
    note(&site, "a", 31, "r");
    site.run().exits(2).says("`retention.days`").says("init --remap");
    assert_eq!(site.count("notes"), 1);
    site.dispono("init --remap").exits(0);
    assert_eq!(site.run().exits(0).tally()["disposed"], 1);
}

#[test]
fn a_period_that_grows_during_the_grace_keeps_the_record() {
    let site = Site::mapped(&format!("{ROOMS}grace = \"7d\""));
    site.db.insert("rooms", [doc! { "_id": "r", "retention": { "days": 7 } }]);
    note(&site, "a", 31, "r");
    assert_eq!(site.run().exits(0).tally()["marked"], 1);
    site.set("rooms", "r", doc! { "retention.days": 90 });
    site.end_grace();
    assert_eq!(site.run().exits(0).tally()["restored"], 1);
    assert_eq!(site.count("notes"), 1);
}

#[test]
fn a_rule_reads_an_attribute_of_a_parent() {
    let site = chats::site("", &["a", "b"]);
    site.folder.write(
        "policies/bundle.toml",
        "[attributes]\nplan = { of = \"team\", path = \"plan\", type = \"string\", log = true }",
    );
    site.policy(r#"permit (principal, action, resource) when { resource.attrs.plan == "free" };"#);
    site.set("teams", "a-team", doc! { "plan": "free" });
    site.set("teams", "b-team", doc! { "plan": "paid" });
    site.dispono("init").exits(0);
    site.run().exits(0);
    assert_gone(&site, "a");
    assert_whole(&site, "b");
    site.assert_proven();

    site.folder.write(
        "policies/bundle.toml",
        "[attributes]\nplan = { of = \"teem\", path = \"plan\", type = \"string\" }",
    );
    site.run().exits(2).says("`teem`");
}

#[test]
fn a_governed_parent_outlives_its_children() {
    let site = chats::site("", &["a", "b"]);
    let tables = format!("{}{}[collections.teams]\ndate = \"closed\"", chats::CHATS, chats::FAMILY);
    site.configure(&format!("grace = \"0s\"\n{tables}"));
    site.db.update("teams", doc! {}, doc! { "$set": { "closed": days_ago(1) } });
    site.set("chats", "b", doc! { "at": days_ago(1) });
    site.dispono("init").exits(0);
    site.run().exits(0);
    site.run().exits(0);
    assert_gone(&site, "a");
    assert_eq!(site.ids("teams"), ["b-team"]);
    site.log().decides("b-team", "retain", "`chats`");
    site.assert_proven();
}
