//! Requests that meet a stage, a backup, an error, or a subject that is not where it belongs.

use bson::doc;

use super::shop::*;
use crate::support::*;

fn cards(more: &str) -> Site {
    Site::mapped(&format!("[collections.cards]\ndate = 'at'\nafter = '10y'\n{more}"))
}

#[test]
fn a_stage_that_is_marked_does_not_take_the_subject_from_under_a_request() {
    for (action, left) in [("destroy", 0), ("redact", 1)] {
        let stages = "redact = [{ after = '90d', fields = ['email'] }, { after = '5y', fields = ['name'] }]";
        let site = cards(&format!("subject = 'email'\non_erasure = '{action}'\n{stages}\n"));
        site.db.insert("cards", [doc! { "_id": 1, "at": days_ago(200), "email": ANN, "name": "Ann" }]);
        site.dispono("init").exits(0);
        site.mark_only();
        let id = request(&site, ANN);
        assert_eq!(site.run().exits(0).tally()["erasures"], serde_json::Value::Null);
        site.run().exits(0);
        assert_eq!((site.count("cards"), site.db.find("cards", doc! { "name": "Ann" }).len()), (left, 0));
        assert_eq!(standing(&site, &id), ["done".into(), format!("{}ed cards 1", action)]);
        site.dispono(&format!("erase cancel {id} --reason Late")).exits(2).says("nothing to cancel");
        site.assert_proven();
    }
}

#[test]
fn a_stage_that_takes_the_subject_of_a_kept_record_ends_the_request_as_a_redaction() {
    let site = cards(
        "subject = 'email'\non_erasure = { keep = 'Tax law' }\nredact = [{ after = '90d', fields = ['email'] }]\n",
    );
    site.db.insert("cards", [doc! { "_id": 1, "at": days_ago(200), "email": ANN }]);
    site.dispono("init").exits(0);
    let id = request(&site, ANN);
    site.run().exits(0);
    assert_eq!(standing(&site, &id), ["done", "redacted cards 1"]);
}

#[test]
fn a_part_of_the_persons_records_alone_is_redacted_and_a_shared_one_is_not_said_to_be() {
    let site = shop();
    add_order(&site, "ann-2", ANN, 1);
    add_order(&site, "eve", "eve@example.com", 1);
    site.db
        .insert("notes", [doc! { "_id": "own", "order": ["ann", "ann-2"], "text": "Hers", "photo": "own" }]);
    site.add_files(&["own"]);
    site.set("notes", "eve", doc! { "order": ["eve", "bob"] });
    let eve = [ANN, "eve@example.com"].map(|person| request(&site, person))[1].clone();
    site.run().exits(0);
    assert_eq!(
        site.db.get("notes", "own"),
        Some(doc! { "_id": "own", "order": ["ann", "ann-2"], "text": "" })
    );
    assert!(!site.has_file("own") && site.has_file("eve-photo"));
    standing(&site, &eve);
    page(&site).says("customer").never_says("notes/text");
    site.dispono("show orders/eve").says("`stops.phone`; 1 deleted, 1 shared; notes: 1 shared");
    site.dispono("log show orders/eve --kind redacted").exits(0).never_says("notes/text");
    site.assert_proven();
}

#[test]
fn a_record_that_comes_back_while_its_request_is_open_can_be_asked_for_again() {
    let site = shop();
    site.set("profiles", "ann", doc! { "email": [ANN, BOB] });
    let first = request(&site, ANN);
    site.run().exits(0);
    site.dispono(&format!("erase request {ANN} --reason Again")).exits(0).says("already");
    site.set("orders", "ann", doc! { "customer": ANN, "ip": "198.51.100.7" });
    assert_ne!(request(&site, ANN), first);
    site.run().exits(0);
    assert!(!has_its_ip(&site, "ann"));
}

#[test]
fn a_field_that_could_name_someone_else_needs_a_review() {
    let site = cards("subject = ['from', 'to.mail']\non_erasure = 'destroy'\n");
    let card = |(id, mut card): (&str, bson::Document)| {
        card.extend(doc! { "_id": id, "at": days_ago(1), "from": ANN });
        card
    };
    let odd = [
        ("alone", doc! { "to": { "mail": ANN } }),
        ("shape", doc! { "to": BOB }),
        ("spelt", doc! { "To": { "mail": BOB } }),
    ];
    site.db.insert("cards", odd.map(card));
    site.dispono("init").exits(0);
    request(&site, ANN);
    assert_eq!(site.run().tally()["needs_approval"], 2);
    assert_eq!(site.ids("cards"), ["shape", "spelt"]);
}

#[test]
fn the_subject_in_a_key_in_any_spelling_is_an_error_that_the_request_shows() {
    let site = cards("subject = 'email'\non_erasure = 'destroy'\nkeys = 'file'\n");
    let files = ["Ann@Example.com.pdf", "ann%40example.com.jpg"];
    site.db.insert("cards", files.map(|file| doc! { "at": days_ago(1), "email": ANN, "file": file }));
    site.add_files(&files);
    site.dispono("init").exits(0);
    let id = request(&site, ANN);
    assert_eq!(site.run().exits(1).tally()["error"], 2);
    site.dispono(&format!("erase show {id} --records")).exits(1).says("has its subject in it");
    files.iter().for_each(|file| _ = site.dispono("log show --json").never_says(file));
}

#[test]
fn a_stage_that_comes_due_takes_neither_a_later_one_nor_a_done_one_along() {
    let stages = |second: &str| {
        format!(
            "redact = [{{ after = '90d', fields = ['ip'] }}, {{ after = '{second}', fields = ['name'] }}]\n"
        )
    };
    let site = cards(&stages("1y"));
    site.db.insert("cards", [doc! { "_id": "a", "at": days_ago(200), "ip": "old", "name": "Ann" }]);
    site.dispono("init").exits(0);
    site.run().exits(0);
    assert_eq!(site.db.find("cards", doc! { "ip": null, "name": "Ann" }).len(), 1);
    site.set("cards", "a", doc! { "ip": "new" });
    site.configure(&format!(
        "grace = '0s'\n[collections.cards]\ndate = 'at'\nafter = '10y'\n{}",
        stages("100d")
    ));
    site.run().exits(0);
    assert_eq!(site.db.find("cards", doc! { "ip": "new", "name": null }).len(), 1);
}
