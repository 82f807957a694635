//! A hold wins.

use bson::{Bson, bson, doc};

use crate::support::*;

fn site_with_a_dossier() -> Site {
    let site = Site::new();
    site.add_dossier("D");
    site.add([record("a").in_dossier("D")]);
    site
}

#[test]
fn a_hold_committed_after_a_transaction_read_the_record_saves_it() {
    let holds: [fn(&Site); 2] = [|site| site.hold_dossier("D"), |site| site.hold("a")];
    for hold in holds {
        for (step, steps) in
            [(step::MARK_HAS_READ, &["keep"][..]), (step::CLAIM_HAS_READ, &["mark", "restore"])]
        {
            let site = site_with_a_dossier();
            site.run_with(step, || hold(&site)).exits(0);
            site.assert_intact("a");
            site.log().decides("a", "blocked", "Under the hold");
            assert_eq!(site.steps("a"), steps);
        }
    }
}

#[test]
fn a_hold_cannot_commit_inside_a_transaction_that_has_written() {
    for step in [step::MARK_COMMITS, step::CLAIM_COMMITS] {
        let site = site_with_a_dossier();
        let times_out = || {
            for (collection, path) in [("dossiers", "holds"), ("documents", HOLDS)] {
                let hold = doc! { "q": {}, "u": { "$push": { path: "audit" } } };
                let command = doc! { "update": collection, "updates": [hold], "maxTimeMS": 200 };
                let reply = format!("{:?}", mongod::wait(site.db.0.run_command(command)));
                assert!(reply.contains("exceeded time limit"), "{reply}");
            }
        };
        site.run_with(step, times_out).exits(0);
        site.assert_destroyed("a");
        assert_eq!(site.db.get("dossiers", "D"), Some(doc! { "_id": "D", "holds": [] }));
    }
}

#[test]
fn dossiers_are_fenced_even_where_their_validator_allows_no_other_field() {
    let site = site_with_a_dossier();
    let schema = doc! { "additionalProperties": false, "properties": { "_id": {}, "holds": {} } };
    site.db.command(doc! { "collMod": "dossiers", "validator": { "$jsonSchema": schema } });
    site.run_with(step::CLAIM_HAS_READ, || site.hold_dossier("D")).exits(0);
    site.assert_intact("a");
}

#[test]
fn a_hold_during_grace_restores_at_once_and_keeps_later_edits() {
    let site = Site::with_grace();
    site.add_dossier("D");
    site.add([record("a").rendition("previews/a"), record("b").in_dossier("D"), record("c")]);
    site.run().exits(0);
    assert_eq!(site.document("a").get("current"), Some(&bson!({})));

    site.edit("a", doc! { HOLDS: ["lawsuit"], "title": "Edited during grace" });
    site.hold_dossier("D");
    assert_eq!(site.run().exits(0).tally()["restored"], 2);
    site.assert_intact("a");
    site.assert_intact("b");
    assert_eq!(site.document("a").get_str("title").unwrap(), "Edited during grace");
    assert_eq!(site.state("c"), "disposing");
    site.log().decides("a", "blocked", "lawsuit").decides("b", "blocked", "audit");
}

#[test]
fn a_record_goes_once_its_hold_is_released() {
    let site = Site::new();
    site.add([record("a").held()]);
    site.run().exits(0);
    site.edit("a", doc! { HOLDS: [] });
    site.run().exits(0);
    site.assert_destroyed("a");
    assert_eq!(site.steps("a"), ["keep", "mark", "claim", "disposed"]);
}

#[test]
fn only_absent_null_or_empty_holds_are_no_hold() {
    let site = Site::new();
    let odd = [bson!("case"), bson!(""), bson!(false), bson!(0), bson!({}), bson!([null]), bson!([[]])];
    for (number, holds) in odd.iter().enumerate() {
        let (own, dossier) = (format!("own-{number}"), format!("dossier-{number}"));
        site.db.insert("dossiers", [doc! { "_id": &dossier, "holds": holds }]);
        site.add([record(&own).with(HOLDS, holds), record(&dossier).in_dossier(&dossier)]);
    }
    site.db.insert("dossiers", [doc! { "_id": "absent" }, doc! { "_id": "null", "holds": null }]);
    site.add([record("absent").without(HOLDS).in_dossier("absent")]);
    site.add([record("null").with(HOLDS, Bson::Null).in_dossier("null")]);
    site.run().exits(1);
    for number in 0..odd.len() {
        site.assert_intact(&format!("own-{number}"));
        site.assert_intact(&format!("dossier-{number}"));
    }
    site.assert_destroyed("absent");
    site.assert_destroyed("null");
}

#[test]
fn a_dossier_that_cannot_be_found_is_an_error() {
    let site = Site::new();
    site.add_dossier("D");
    site.add([
        record("dangling").in_dossier("E"),
        record("bare").with("dossier", "D"),
        record("misnamed").with("dossier._id", "D"),
    ]);
    site.run()
        .exits(1)
        .decides("dangling", "error", "its dossier `E` does not exist")
        .decides("bare", "error", "`dossier` is text")
        .decides("misnamed", "error", "`dossier.id` is missing");
    ["dangling", "bare", "misnamed"].iter().for_each(|id| site.assert_intact(id));
}

#[test]
fn a_claimed_record_that_is_held_keeps_what_is_left_until_the_hold_ends() {
    let site = Site::new();
    site.add([record("a").files(["own", "both"]), record("b").files(["both"])]);
    site.crash_at(step::CLAIMED);
    site.hold("a");
    for _ in 0..2 {
        site.run().exits(1).says("keeps what is left");
        assert!(site.has_file("own") && site.has_file("both"));
        assert_eq!([site.state("a"), site.state("b")], ["disposing", "disposing"]);
    }
    site.edit("a", doc! { HOLDS: [] });
    site.run().exits(0);
    site.assert_disposed("a", &[("both", "deleted"), ("own", "deleted")]);
    site.assert_disposed("b", &[("both", "deleted")]);
}

#[test]
fn a_hold_that_comes_too_late_for_the_content_still_saves_the_metadata() {
    let site = Site::new();
    site.add([record("a")]);
    site.run_with(step::DESTROYED, || site.hold("a")).exits(1).says("came under a hold after its claim");
    assert_eq!(site.state("a"), "disposing");
    assert!(site.document("a").contains_key("title"));
    site.assert_copies("a", &[("files/a", "deleted")]);
}

#[test]
fn a_claimed_record_whose_holds_cannot_be_read_keeps_what_is_left() {
    let site = site_with_a_dossier();
    site.crash_at(step::CLAIMED);
    site.db.delete("dossiers", doc! {});
    site.run().exits(1).says("its dossier `D` does not exist");
    assert!(site.has_file("files/a"));
}

#[test]
fn a_held_leftover_keeps_its_bytes_from_batches_that_come_before_its_own() {
    let site = Site::new();
    site.add([record("free").files(["both"]), record("held").files(["both"])]);
    site.crash_at(step::CLAIMED);
    site.hold("held");
    let held = site.db.get("dispositions", "held").unwrap();
    let other = |number: i32| {
        let mut row = held.clone();
        row.extend(doc! { "_id": number, "recordId": number, "objects": [], "versions": [] });
        row
    };
    site.db.delete("dispositions", doc! { "_id": "held" });
    site.db.insert("dispositions", (0..2500).map(other).chain([held.clone()]));
    site.run().exits(1);
    assert!(site.has_file("both"));
}
