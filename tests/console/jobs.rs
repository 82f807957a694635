//! What people and applications do through the API, and what runs make of it.

use std::collections::BTreeSet;

use bson::{Bson, doc};
use serde_json::{Value, json};

use super::office::*;
use crate::erasure::shop::{self, ANN};
use crate::families::chats;
use crate::support::mongod::Mongod;
use crate::support::provider::APPLICATION;
use crate::support::*;

const FREE: [bool; 2] = [true, false];
const KEPT: [bool; 2] = [false, false];
const HELD: [bool; 2] = [false, true];

fn mapped(site: Site) -> Office {
    Office::on(site, &Mongod::shared().url())
}

fn hold(mut scope: Value) -> Value {
    scope
        .as_object_mut()
        .unwrap()
        .extend([("name".into(), "case".into()), ("reason".into(), "Lawsuit".into())]);
    scope
}

#[test]
fn an_application_learns_whether_a_record_may_be_deleted_or_is_held() {
    let office = Office::new("grace = '7d'\n[archive]\nurl = 'archive'");
    let (site, app) = (&office.site, office.api(APPLICATION));
    site.init_as_the_administrator();
    site.policy(&format!(r#"{APPROVALS} @hold("ruled") forbid (principal, action, resource) when {{ resource.class == "ruled" }};"#));
    ["D", "E"].iter().for_each(|id| site.add_dossier(id));
    site.hold_dossier("D");
    let young = |id| record(id).with(DUE, date("2999-01-01"));
    let all = [
        (record("due"), FREE),
        (young("young"), KEPT),
        (of_class("waits", "contract"), KEPT),
        (record("transfer").with(ACTION, "transfer"), KEPT),
        (record("permanent").with(ACTION, "permanent"), KEPT),
        (record("open").with(STATE, "active"), KEPT),
        (record("by-platform").held(), HELD),
        (young("young-and-held").held(), HELD),
        (record("by-its-dossier").in_dossier("D"), HELD),
        (of_class("by-rule", "ruled"), HELD),
        (young("young-and-ruled").with("class", "ruled"), HELD),
        (record("open-and-ruled").with(STATE, "active").with("class", "ruled"), HELD),
        (record("by-id"), HELD),
        (record("by-dossier").in_dossier("E"), HELD),
        (of_class("by-clause", "email"), HELD),
        (of_class("open-by-clause", "email").with(STATE, "active"), HELD),
    ];
    site.add(all.iter().map(|it| it.0.clone()));
    let clauses = json!([{ "field": "class", "test": "is", "value": "email" }]);
    assert_eq!(
        app.does("holds", hold(json!({ "records": ["by-id"], "dossiers": ["E"], "clauses": clauses })))["covers"],
        4
    );
    let assert_standings = || {
        for (record, standing) in &all {
            let id = record.document.get_str("_id").unwrap();
            assert_eq!(app.standing(id), *standing, "{}", app.read(&format!("records/{id}")));
        }
    };
    assert_standings();
    site.run().exits(0);
    assert_standings();
    assert_eq!(app.read("records/INV-due")["stage"], "marked");

    site.end_grace();
    site.run().exits(0);
    assert_eq!((app.standing("due"), &app.read("records/due")["stage"]), (KEPT, &json!("disposed")));
    assert_eq!(app.does("holds", hold(json!({ "records": ["due"] })))["too_late"], 1);
    app.get("records/missing").is(404);
    site.add([record("new")]);
    app.get("records/new?collection=orders").is(404);
    site.policy("permit (");
    app.get("records/new").is(503);
}

#[test]
fn odd_ids_of_flat_documents_are_never_taken_for_one_another() {
    let office = mapped(Site::mapped("[collections.notes]\ndate = 'at'\n[collections.carts]\ndate = 'at'"));
    let (site, app) = (&office.site, office.api(APPLICATION));
    let ids: [Bson; 8] = [
        1.into(),
        "1".into(),
        2.into(),
        "a/b".into(),
        "x".into(),
        "x ".into(),
        "é?#%+".into(),
        bson::oid::ObjectId::new().into(),
    ];
    site.db.insert("notes", ids.map(|id| doc! { "_id": id, "at": days_ago(1) }));
    site.db.insert(
        "carts",
        [doc! { "_id": "x", "at": days_ago(1) }, doc! { "_id": "notes/y", "at": days_ago(1) }],
    );
    let note = |id: &str| format!("{}?collection=notes", encoded(id));
    app.get(&format!("records/{}", note("1"))).is(400).says("more than one record");
    app.get("records/x").is(400).says("more than one record");
    app.get(&format!("records/{}", note("y"))).is(404);
    assert_eq!(app.read(&format!("records/{}", note("2")))["id"], 2);

    let name = &app.read(&format!("records/{}", note(r#""1""#)))["name"];
    let held = app.does("holds", hold(json!({ "records": [name, 2, "a/b", "notes/x ", "é?#%+"] })));
    assert_eq!(held["covers"], 5);
    for id in [r#""1""#, "2", "a/b", "x ", "é?#%+"] {
        assert_eq!(app.standing(&note(id)), HELD, "`{id}`");
    }
    let free = [r#"{"$numberInt":"1"}"#, "x"];
    assert_eq!(free.map(|id| app.standing(&note(id))), [FREE; 2]);
    site.run().exits(0);
    assert_eq!((site.count("notes"), free.map(|id| app.standing(&note(id)))), (5, [KEPT; 2]));

    site.db.insert("notes", [doc! { "_id": "x", "at": days_ago(-1) }]);
    assert_eq!(
        (app.standing(&note("x")), &app.read(&format!("records/{}", note("x")))["stage"]),
        (KEPT, &Value::Null)
    );
}

#[test]
fn a_hold_on_a_parent_or_a_part_holds_the_family() {
    let office = mapped(chats::site("", &["a", "b", "c", "d"]));
    let (site, app) = (&office.site, office.api(APPLICATION));
    site.set("teams", "a-team", doc! { "legalHold": "H" });
    site.set("messages", "b-2", doc! { "legalHold": "H" });
    assert_eq!(app.does("holds", hold(json!({ "parents": ["team/c-team"] })))["covers"], 1);
    assert_eq!(["a", "b", "c", "d"].map(|id| app.standing(id)), [HELD, HELD, HELD, FREE]);
    site.run().exits(0);
    assert_eq!(site.ids("chats"), ["a", "b", "c"]);
}

#[test]
fn a_hold_by_clauses_covers_what_its_preview_showed_until_it_is_released() {
    let office = Office::new("grace = '0s'");
    let (site, cora) = (&office.site, office.api("cora"));
    let kinds = [
        ("who", "string"),
        ("sum", "long"),
        ("rate", "decimal"),
        ("paid", "bool"),
        ("on", "datetime"),
        ("tags", "set<string>"),
    ];
    let lines = kinds
        .map(|(name, kind)| format!("{name} = {{ path = 'm.{name}', type = '{kind}', optional = true }}"));
    site.folder.write(
        "policies/bundle.toml",
        format!("timezone = 'Europe/Rome'\n[attributes]\n{}", lines.join("\n")),
    );
    let odd = "O'Neil \"A*B\" \\ e\u{301}";
    let late = bson::DateTime::parse_rfc3339_str("2015-03-01T23:30:00Z").unwrap();
    site.add([
        record("a").with("m", doc! { "who": odd, "sum": -5, "rate": 1.5, "paid": true, "on": date("2015-03-01"), "tags": ["x"] }),
        record("b").with("m", doc! { "who": "A to B", "sum": 10, "rate": 2, "paid": false, "on": late, "tags": ["xy"] }),
        record("c"),
    ]);
    let by = |field: &str, test: &str, value: &str| {
        hold(json!({ "clauses": [{ "field": format!("attrs.{field}"), "test": test, "value": value }] }))
    };
    let covered =
        |scope: Value| ids(cora.does("hold-previews", scope)["examples"].as_array().unwrap()).concat();
    for (field, test, value, expected) in [
        ("who", "is", odd, "a"),
        ("who", "contains", odd, "a"),
        ("who", "contains", "A*B", "a"),
        ("who", "is_not", odd, "b"),
        ("who", "is", "\" || true || \"", ""),
        ("sum", "at_most", "-5", "a"),
        ("sum", "at_least", "-4", "b"),
        ("rate", "is", "2", "b"),
        ("rate", "at_most", "1.5", "a"),
        ("paid", "is", "No", "b"),
        ("on", "is", "2015-03-01", "a"),
        ("on", "is_not", "2015-03-01", "b"),
        ("on", "at_most", "2015-03-02", "ab"),
        ("on", "at_least", "2015-03-02", "b"),
        ("tags", "contains", "x", "a"),
    ] {
        assert_eq!(covered(by(field, test, value)), expected, "{field} {test} {value}");
    }
    for (field, test, value) in [
        ("sum", "is", "1,000"),
        ("rate", "is", "1.23456"),
        ("on", "is", "soon"),
        ("who", "is", ""),
        ("who", "at_most", "x"),
        ("nothing", "is", "x"),
    ] {
        cora.post("holds", by(field, test, value)).is(400);
    }
    assert_eq!(cora.all("holds"), [Value::Null; 0]);

    let mut scope = by("who", "contains", odd);
    scope["name"] = "Smith v. Jones 1/2".into();
    scope["covers_the_unknown"] = true.into();
    assert_eq!(cora.does("holds", scope)["covers"], 2);
    site.run().exits(0);
    assert_eq!(["a", "b", "c"].map(|id| site.state(id)), ["closed", "disposed", "closed"]);
    let release = format!("holds/{}/release", encoded("Smith v. Jones 1/2"));
    cora.post(&release, json!({ "reason": "Settled", "records": [] })).is(400);
    cora.does(&release, json!({ "reason": "Settled", "whole": true }));
    site.run().exits(0);
    site.assert_destroyed("a");
    assert_eq!(site.log().of_kind("hold_released")[0]["actor"]["name"], "cora");
    assert_eq!(cora.all("hold-history?limit=1").len(), 2);
}

#[test]
fn an_event_starts_the_clock_and_a_restore_undoes_the_mark() {
    let office = Office::new("grace = '7d'");
    let (site, app, mara) = (&office.site, office.api(APPLICATION), office.api("mara"));
    site.folder
        .write("policies/schedule.csv", "id,classes,trigger,period,action\nLEFT,staff,left,1y,destroy");
    site.init_as_the_administrator();
    site.add(["a", "b"].map(|id| unscheduled(id).with("class", "staff")));
    assert_eq!(app.read("records/a")["awaits"], "left");
    let left = |id, at, replace| json!({ "event": "left", "id": id, "at": at, "replace": replace });
    assert_eq!(app.does("events", left("a", "2020-03-31", false))["recorded"], 1);
    assert_eq!(app.does("events", left("b", "2020-03-31", false))["recorded"], 1);
    assert_eq!(app.does("events", left("b", "2019-03-31", false))["not_recorded"], 1);
    app.post("events", left("b", "2019-03-31", true)).is(400).says("only a records manager");
    assert_eq!(mara.does("events", left("b", "2019-03-31", true))["recorded"], 1);
    app.post("events", left("missing", "2019-03-31", false)).is(404);
    assert_eq!(site.run().exits(0).tally()["marked"], 2);
    assert_eq!(ids(&mara.all("records")), ["a", "b"]);

    let (pages, restore) =
        (office.sign_in("mara"), [("id", "b"), ("reason", "Needed"), ("confirmed", "true")]);
    pages.post("/restores", &restore[..2]).is(200);
    assert_eq!(app.read("records/b")["stage"], "marked");
    pages.post("/restores", &restore).is(200);
    site.end_grace();
    site.run().exits(0);
    site.assert_intact("b");
    assert_eq!(mara.does("restores", json!({ "id": "a", "reason": "Needed" }))["too_late"], 1);
    site.dispono("log verify").exits(0);
}

#[test]
fn an_erasure_request_is_opened_followed_and_cancelled() {
    let office = mapped(shop::shop());
    let (site, app, mara) = (&office.site, office.api(APPLICATION), office.api("mara"));
    let open = |subject| app.does("erasures", json!({ "subjects": [subject], "reason": "Asked" }));
    assert_eq!(open("stranger@example.com")["erasure"], Value::Null);
    let [ann, bob] =
        [ANN, shop::BOB].map(|it| format!("erasures/{}", open(it)["erasure"]["request"].as_str().unwrap()));
    assert_eq!((&open(ANN)["was_open_already"], mara.all("erasures?limit=1").len()), (&json!(true), 2));
    assert_eq!(
        ["profiles", "orders", "invoices"].map(|it| app.standing(&format!("ann?collection={it}"))),
        [FREE, KEPT, KEPT]
    );
    mara.does(&format!("{bob}/cancel"), json!({ "reason": "Withdrawn" }));
    site.run().exits(0);
    assert_eq!(site.ids("profiles"), ["bob"]);
    assert_eq!([&ann, &bob].map(|it| app.read(it)["state"].clone()), ["done", "cancelled"]);
    let pages = office.sign_in("mara");
    ["", "/letter"].iter().for_each(|end| _ = pages.get(&format!("/{ann}{end}")).is(200));
}

#[test]
fn a_record_that_has_changed_since_it_was_shown_is_refused_alone_or_on_a_list() {
    let office = Office::new("grace = '0s'");
    let (site, rita) = (&office.site, office.api("rita"));
    site.add(["a", "b"].map(|id| of_class(id, "contract")));
    let shown = rita.all("reviews");
    site.edit("b", doc! { "title": "New" });
    rita.post(
        "reviews",
        json!({ "answer": "approve", "records": [{ "collection": "documents", "id": "b", "check": "" }] }),
    )
    .is(400);
    rita.post("reviews", json!({ "answer": "approve", "records": shown }))
        .says(r#""approved":1"#)
        .says("INV-b: the record, or what is asked about it, has changed");

    site.add(["changed", "excepted"].map(|id| of_class(id, "contract")));
    let list = rita.does("destruction-lists", json!({}));
    assert_eq!((&list["records"], &list["going"]), (&json!(4), &json!(1)));
    site.add([of_class("later", "contract")]);
    site.edit("changed", doc! { "title": "New" });
    let answer = |except| json!({ "list": list["work"], "answer": "approve", "except": [except] });
    rita.post("destruction-lists/answer", answer("misspelt")).is(400);
    let counts = rita.does("destruction-lists/answer", answer("INV-excepted"));
    assert_eq!(["approved", "refused", "left_alone"].map(|it| &counts[it]), [1, 1, 1]);
    site.run().exits(0);
    ["a", "b"].iter().for_each(|id| site.assert_destroyed(id));
    ["changed", "excepted", "later"].iter().for_each(|id| site.assert_intact(id));
}

#[test]
fn the_pages_of_a_long_queue_have_each_record_once_even_while_it_is_answered() {
    let site = Site::new();
    site.policy(APPROVALS);
    let one = |n: i64| {
        of_class(&format!("{n:04}"), if n % 10 == 0 { "contract" } else { "ledger" })
            .with(DUE, date(&format!("201{}-01-01", n % 7)))
    };
    site.add_rows(&Vec::from_iter((0..2100).map(|n| one(n).without_versions())));
    let office = mapped(site);
    let (rita, every) =
        (office.api("rita"), |step| Vec::from_iter((0..2100).step_by(step).map(|n| format!("{n:04}"))));
    assert_eq!(ids(&office.api("mara").all("reviews?limit=500")), every(1));
    assert_eq!(ids(&office.api("ravi").all("reviews?class=contract&limit=70")), every(10));
    let approve =
        |items: &[Value]| _ = rita.does("reviews", json!({ "answer": "approve", "records": items }));
    assert_eq!(ids(&rita.all_with("reviews?limit=60", approve)), every(10));
    assert_eq!(rita.all("reviews").len(), 0);
    eventually("they are listed as going", || rita.all("records?limit=500").len() == 210);
    rita.get("reviews?after=x").is(400);
}

#[test]
fn the_pages_of_the_log_have_each_entry_once_sealed_or_not() {
    let office = Office::new("grace = '0s'");
    let (site, cora) = (&office.site, office.api("cora"));
    site.add(["a", "b", "c"].map(record).into_iter().chain([record("held").held()]));
    site.run().exits(0);
    let place_some = |round| {
        for n in 0..2 {
            let name = format!("case-{round}-{n}");
            cora.does("holds", json!({ "name": name, "records": ["held"], "reason": "r" }));
            cora.does(&format!("holds/{name}/release"), json!({ "whole": true, "reason": "r" }));
        }
    };
    let bare = |mut entry: Value| (entry.as_object_mut().unwrap().remove("position"), entry).1;
    let assert_paged = |query: &str, options: &str, meanwhile: &dyn Fn()| {
        let lines = site.dispono(&format!("log show --json {options}")).exits(0).lines();
        let expected = Vec::from_iter(lines.into_iter().rev().filter(|it| it["at"].is_string()).map(bare));
        let paged = cora.all_with(&format!("log?{query}"), |_| meanwhile());
        assert!(!paged.is_empty());
        assert_eq!(Vec::from_iter(paged.into_iter().map(bare)), expected, "{query}");
    };
    let queries =
        [("limit=4", ""), ("limit=1&kind=hold_placed", "--kind hold_placed"), ("limit=2&id=held", "held")];
    for (round, (query, options)) in queries.into_iter().enumerate() {
        place_some(round);
        assert_paged(query, options, &|| {});
        let seal = std::sync::Once::new();
        assert_paged(query, options, &|| seal.call_once(|| _ = site.dispono("log seal").exits(0)));
    }
}

#[test]
fn the_openapi_document_has_every_route_of_the_api_and_every_schema_that_it_names() {
    let folder = Folder::new();
    let text = folder.dispono("serve --openapi").exits(0).stdout;
    let document: Value = serde_json::from_str(&text).unwrap();
    let mut routes = folder.dispono("serve --routes --json").of_kind("route");
    routes.retain(|it| it["path"].as_str().unwrap().starts_with("/api/"));
    assert!(routes.len() > 30);
    for route in routes {
        let operation = &document["paths"][route["path"].as_str().unwrap()]
            [route["method"].as_str().unwrap().to_lowercase()];
        assert_eq!(operation["x-open-to"], route["open_to"], "{route}");
    }
    let named = BTreeSet::from_iter(text.split(r#""$ref":"#).skip(1).map(|it| it.split('"').nth(1).unwrap()));
    assert!(named.len() > 10);
    named.iter().for_each(|name| assert!(document.pointer(&name[1..]).is_some(), "{name}"));
}
