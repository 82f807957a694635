//! Approvals that the console signs, against someone who can write to the database.

use bson::{Document, doc};
use serde_json::{Value, json};

use super::office::*;
use crate::copies::transfer::bags;
use crate::support::*;

const REVIEWS: &str = "dispono_reviews";

/// A run accepts only what its console has signed.
fn office(lines: &str) -> Office {
    let office = Office::new(lines);
    let key = office.console.folder.dispono("serve --show-key").exits(0).stdout;
    edit_config(&office.site, |text| format!("{text}\n[review]\nkeys = [{:?}]", key.trim()));
    office
}

fn key(id: &str) -> Document {
    doc! { "collection": "documents", "id": id }
}

fn row(site: &Site, id: &str) -> Document {
    site.db.find(REVIEWS, doc! { "_id": key(id) }).pop().unwrap()
}

fn put(site: &Site, id: &str, mut row: Document) {
    row.insert("_id", key(id));
    site.db.delete(REVIEWS, doc! { "_id": key(id) });
    site.db.insert(REVIEWS, [row]);
}

#[test]
fn only_an_approval_as_the_console_signed_it_lets_a_record_go() {
    let office = office("grace = '0s'");
    let (site, rita) = (&office.site, office.api("rita"));
    let edits = [
        ("unsigned", doc! { "$unset": { "approvals.0.signature": 1 } }),
        ("renamed", doc! { "$set": { "approvals.0.by.name": "ravi" } }),
        ("regrouped", doc! { "$push": { "approvals.0.by.person.groups": "finance" } }),
        ("redated", doc! { "$set": { "approvals.0.at": minutes_ago(1) } }),
    ];
    let others = ["unsigned", "renamed", "regrouped", "redated", "copied", "resigned", "by-command"];
    site.add(others.iter().chain(&["sound"]).map(|id| of_class(id, "contract")));
    for (id, edit) in edits {
        rita.approve(id);
        site.db.update(REVIEWS, doc! { "_id": key(id) }, edit);
    }
    ["sound", "resigned"].iter().for_each(|id| rita.approve(id));
    let sound = row(site, "sound");
    let signature = sound.get_array("approvals").unwrap()[0].as_document().unwrap().get("signature");
    site.db.update(
        REVIEWS,
        doc! { "_id": key("resigned") },
        doc! { "$set": { "approvals.0.signature": signature } },
    );
    put(site, "copied", sound);
    site.by("lawyer", "review approve by-command").exits(1).says("approve it in that console");

    site.run().exits(0);
    site.assert_destroyed("sound");
    others.iter().for_each(|id| site.assert_intact(id));
    let claim =
        site.log().decides("unsigned", "needs_approval", "no key under `review.keys`").decision("sound");
    assert_eq!(claim["approvals"][0]["by"]["person"]["known_as"], "Rita Okafor");

    assert_eq!(rita.all("reviews").len(), others.len());
    rita.approve("renamed");
    site.run().exits(0);
    site.assert_destroyed("renamed");
    site.assert_proven();
}

#[test]
fn an_approval_that_is_put_back_after_a_rejection_or_a_restore_does_not_count() {
    let office = office("grace = '7d'");
    let (site, rita, all) = (&office.site, office.api("rita"), ["rejected", "restored"]);
    site.add(all.map(|id| of_class(id, "contract")));
    all.iter().for_each(|id| rita.approve(id));
    let before = site.db.dump();
    rita.answer("reject", "rejected", json!({ "reason": "No", "until": "2 years" })).says(r#""rejected":1"#);
    assert_eq!(site.run().exits(0).tally()["marked"], 1);
    assert_eq!(
        office.api("mara").does("restores", json!({ "id": "restored", "reason": "r" }))["restored"],
        1
    );

    site.db.restore(&before, |name| [REVIEWS, "documents"].contains(&name));
    assert_eq!(site.run().tally()["marked"], 0);
    all.iter()
        .for_each(|id| _ = site.log().decides(id, "needs_approval", "a later entry in the log has ended it"));
    all.iter().for_each(|id| rita.approve(id));
    assert_eq!(site.run().tally()["marked"], 2);
}

#[test]
fn two_roles_need_two_people_who_are_known_in_the_same_way() {
    let office = Office::new("grace = '0s'");
    let (site, rita, ravi) = (&office.site, office.api("rita"), office.api("ravi"));
    site.add(["alone", "two", "console-first", "command-first"].map(|id| of_class(id, "deal")));
    let approve_as = |role, id| ravi.answer("approve", id, json!({ "role": role }));
    ravi.answer("approve", "alone", Value::Null).says("any one of");
    approve_as("legal", "alone").says(r#""approved":1"#);
    approve_as("finance", "alone").says("someone else must");
    rita.answer("approve", "two", json!({ "role": "finance" })).is(400).says("does not hold");
    rita.approve("two");
    ravi.approve("two");
    rita.approve("console-first");
    site.by("accountant", "review approve console-first").exits(1).says("came another way");
    site.by("lawyer", "review approve command-first").exits(0);
    approve_as("finance", "command-first").says("came another way");
    site.run().exits(0);
    site.assert_destroyed("two");
    ["alone", "console-first", "command-first"].iter().for_each(|id| site.assert_intact(id));
}

#[test]
fn a_signed_transfer_cannot_be_made_into_a_destruction() {
    let office = office("grace = '0s'\n[archive]\nurl = 'archive'");
    let (site, rita) = (&office.site, office.api("rita"));
    site.init_as_the_administrator();
    let all = ["sound", "approved-first", "stripped", "put-back"];
    site.add(all.map(|id| of_class(id, "contract")));
    ["approved-first", "put-back"].iter().for_each(|id| rita.approve(id));
    let plain = row(site, "put-back");
    all.iter().for_each(|id| _ = rita.answer("transfer", id, Value::Null).says(r#""to_transfer":1"#));
    site.db.update(REVIEWS, doc! { "_id": key("stripped") }, doc! { "$unset": { "transfer": 1 } });
    put(site, "put-back", plain);
    site.run().exits(0);
    all[..2].iter().for_each(|id| site.assert_destroyed(id));
    all[2..].iter().for_each(|id| site.assert_intact(id));
    assert_eq!(bags(site).len(), 2);
}
