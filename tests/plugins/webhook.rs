//! The webhook plugin, and with it what the host promises of any plugin.

use std::process::Command;

use bson::doc;
use serde_json::{Value, json};

use crate::support::receiver::{Call, Receiver, SECRET, status};
use crate::support::*;

const NOTES: &str = "[collections.notes]\ndate = 'at'\n";

fn site(app: &Receiver, mapping: &str, plugin: &str, ids: &[&str]) -> Site {
    let site = Site::mapped(&format!("{NOTES}{mapping}\n{}{plugin}", app.table()));
    site.db.insert(
        "notes",
        ids.iter().map(
            |id| doc! { "_id": id, "at": days_ago(1), "sku": format!("sku-of-{id}"), "text": "private" },
        ),
    );
    app.calls();
    site
}

fn results(call: &Call, outcome: impl Fn(&Value) -> Value) -> (String, String) {
    let one = |record: &Value| {
        let mut result = outcome(record);
        result["key"] = record["key"].clone();
        result
    };
    (status(200).0, json!({ "results": Vec::from_iter(call.records().iter().map(one)) }).to_string())
}

#[test]
fn calls_are_signed_come_after_the_sealed_claim_and_have_only_the_listed_fields() {
    let app = Receiver::start();
    let site = site(&app, "evidence = 'compact'", "fields = ['sku']", &["a", "b", "held"]);
    site.set("notes", "held", doc! { "holds": ["case"] });
    site.mark_only();
    assert_eq!(app.ids(), [""; 0]);
    let (history, before) = (
        site.checkpoints().join("history"),
        std::fs::read_dir(site.checkpoints().join("history")).unwrap().count(),
    );
    app.answer(move |call| {
        match std::fs::read_dir(&history).unwrap().count() > before || call.records().is_empty() {
            true => {
                results(call, |it| json!({ "outcome": if it["id"] == "a" { "deleted" } else { "absent" } }))
            }
            false => status(500),
        }
    });
    assert_eq!(site.run().exits(0).tally()["disposed"], 2);

    let call = app.calls().pop().unwrap();
    assert_eq!(call.records()[0]["fields"], json!({ "sku": ["sku-of-a"] }));
    assert!(
        !call.body.contains("private")
            && !call.has("held")
            && call.headers["idempotency-key"] == call.headers["webhook-id"]
    );
    let verify = "import json, sys, standardwebhooks; standardwebhooks.Webhook(sys.argv[1]).verify(sys.argv[2], json.loads(sys.argv[3]))";
    let verifies = |body: &str| {
        let mut python = Command::new(project(".tools/python/bin/python"));
        python
            .args(["-c", verify, SECRET, body, &json!(call.headers).to_string()])
            .output()
            .unwrap()
            .status
            .success()
    };
    assert!(verifies(&call.body) && !verifies(&call.body.replace("sku-of-a", "sku-of-z")));

    let log = site.log().never_says("sku-of").never_says(SECRET);
    let hash = log.of_kind("run_started").pop().unwrap()["plugins"]["app"].clone();
    let accounts = Vec::from_iter(
        log.of_kind("disposed")
            .iter()
            .map(|it| ["outcome", "plugin"].map(|name| it["derived"][0][name].clone())),
    );
    assert_eq!(accounts, [[json!("deleted"), hash.clone()], [json!("absent"), hash.clone()]]);
    site.dispono("certificate a --out a.html").exits(0);
    assert!(
        std::fs::read_to_string(site.folder.path("a.html"))
            .unwrap()
            .contains(&format!("by the word of the plugin <code>{}", hash.as_str().unwrap()))
    );
    site.assert_proven();
}

#[test]
fn a_record_that_it_fails_on_or_refuses_is_tried_again_under_the_same_key_and_stops_no_others() {
    let app = Receiver::start();
    let site = site(&app, "", "fields = ['sku']", &["a", "b", "c", "fails", "refused"]);
    app.answer(|call| match call.has("fails") {
        true => status(500),
        false => results(call, |it| match it["id"] == "refused" {
            true => {
                json!({ "outcome": "refused", "reason": format!("{SECRET} may not delete sku-of-refused") })
            }
            false => json!({ "outcome": "deleted" }),
        }),
    });
    let tally = site
        .run()
        .exits(1)
        .says("status 500")
        .says("[secret] may not delete [value]")
        .never_says(SECRET)
        .tally();
    assert_eq!([&tally["disposed"], &tally["unfinished"]], [3, 2]);
    site.dispono("certificate fails").exits(2);
    let key_in =
        |calls: Vec<Call>| calls.iter().flat_map(Call::records).find(|it| it["id"] == "fails").unwrap();
    let first = key_in(app.calls());

    site.dispono("hold place late --record refused --reason Discovery").exits(1);
    app.answer(|_| status(204));
    assert_eq!(site.run().exits(1).tally()["disposed"], 1);
    let calls = app.calls();
    assert!(!calls.iter().any(|call| call.has("refused")) && key_in(calls) == first);
    site.dispono("hold release late --reason Settled").exits(0);
    assert_eq!(site.run().exits(0).tally()["disposed"], 1);
    assert!(!format!("{:?}", site.db.dump()).contains("sku-of"));
    site.assert_proven();
}

#[test]
fn it_is_never_given_an_id_that_has_been_used_again() {
    let app = Receiver::start();
    let site = site(&app, "", "", &["again", "7", "gone"]);
    app.answer(|call| status(if call.records().is_empty() { 204 } else { 503 }));
    assert_eq!(site.run().exits(1).tally()["unfinished"], 3);
    site.db.insert(
        "notes",
        [doc! { "_id": "again", "at": days_ago(-9) }, doc! { "_id": 7, "at": days_ago(-9) }],
    );
    app.answer(|_| status(204));
    app.calls();
    assert_eq!(site.run().exits(0).tally()["disposed"], 3);
    assert_eq!(app.ids(), ["gone"]);
}

#[test]
fn while_its_check_fails_its_records_stay_marked_and_other_collections_go_on() {
    let (app, site) = (Receiver::start(), Site::before_init());
    let tables = format!("grace = '0s'\n{NOTES}[collections.documents]\nlayout = 'default'\n");
    site.configure(&format!("{tables}{}of = 'documents'", app.table()));
    app.answer(|_| status(404));
    site.add([record("a")]);
    site.db.insert("notes", [doc! { "_id": "n", "at": days_ago(1) }]);
    site.dispono("init").exits(0).says("fails its check");
    assert_eq!(site.run().exits(1).says("fails its check").tally()["disposed"], 1);
    assert!(site.state("a") == "disposing" && site.has_file("files/a") && app.ids().is_empty());
    site.dispono("doctor").exits(1).says("status 404");
    Ran::from(site.folder.command("run").env_remove("WEBHOOK_SECRET").output().unwrap())
        .exits(2)
        .says("the secret `secret`");

    app.answer(|_| status(204));
    site.crash_at(step::DESTROYED);
    site.run().exits(0);
    site.assert_disposed("a", &[("files/a", "absent")]);
    assert!(app.ids().contains(&"a".into()));
    site.configure(&tables);
    site.run().exits(2).says("plugin = app").says("init --remap");
}

#[test]
fn it_reaches_no_other_origin_even_by_a_redirect_and_is_not_believed_about_other_records() {
    let (app, other) = (Receiver::start(), Receiver::start());
    let site = site(&app, "", "", &["a"]);
    let elsewhere = format!("307 Moved\r\nlocation: {}", other.url);
    app.answer(move |call| if call.has("a") { (elsewhere.clone(), String::new()) } else { status(204) });
    site.run().exits(1).says("status 307");
    app.answer(|_| (status(200).0, r#"{"results":[{"key":"another","outcome":"deleted"}]}"#.into()));
    site.run().exits(1).says("did not answer once for each record");
    app.answer(|call| if call.has("a") { (status(200).0, " ".repeat(5 << 20)) } else { status(204) });
    site.run().exits(1).says("length limit");
    site.configure(&format!("grace = '0s'\n{NOTES}{}settings.url = {:?}", app.table(), other.url));
    assert_eq!(site.run().exits(1).says("which is not in its `allow`").tally()["unfinished"], 1);
    assert!(other.calls().is_empty());
}

#[test]
fn a_field_for_it_that_is_misshapen_or_misspelt_keeps_the_record() {
    let app = Receiver::start();
    let (parts, fields) = (
        "parts = [{ collection = 'lines', field = 'note' }]",
        "fields = ['search.id', { of = 'lines', path = 'mid' }]",
    );
    let site = site(&app, parts, fields, &["good", "shape", "spelt"]);
    site.set("notes", "good", doc! { "search": { "id": "s1" } });
    site.set("notes", "shape", doc! { "search": "s2" });
    site.db.insert("lines", [doc! { "note": "good", "mid": "m1" }, doc! { "note": "spelt", "MID": "m2" }]);
    site.dispono("init").exits(0);
    site.run().exits(1).decides("shape", "error", "`search` is").decides("spelt", "error", "`MID`");
    assert_eq!(site.ids("notes"), ["shape", "spelt"]);
    assert_eq!(app.ids(), ["good"]);
}

#[test]
fn a_record_is_not_finished_without_a_field_that_its_claim_did_not_keep() {
    let app = Receiver::start();
    let site = site(&app, "", "fields = ['sku']", &["a", "young"]);
    site.set("notes", "young", doc! { "at": days_ago(-9) });
    app.answer(|call| status(if call.records().is_empty() { 204 } else { 503 }));
    assert_eq!(site.run().exits(1).tally()["unfinished"], 1);
    app.answer(|_| status(204));
    site.configure(&format!("grace = '0s'\n{NOTES}{}fields = ['text']", app.table()));
    assert_eq!(site.run().exits(1).says("claimed without `text`").tally()["unfinished"], 1);
}
