//! Stages that take some fields out of a record that stays.

use bson::{Document, doc};
use serde_json::json;

use super::shop::{ANN, ORDERS, add_order, has_its_ip};
use crate::support::receiver::Receiver;
use crate::support::*;

/// Each order is 100 days old.
fn orders(ids: &[&str]) -> Site {
    let site = Site::mapped(ORDERS);
    ids.iter().for_each(|id| _ = add_order(&site, id, ANN, 100));
    site
}

#[test]
fn a_stage_takes_its_fields_and_their_files_and_is_proven_without_their_values() {
    let app = Receiver::start();
    let site = Site::mapped(&format!("{ORDERS}{}", app.table()));
    let (mut order, young) = (add_order(&site, "a", ANN, 100), add_order(&site, "young", ANN, 80));
    site.dispono("plan")
        .exits(0)
        .says("1  of those above are only to be redacted")
        .says("1  files to delete");
    let tally = site.run().exits(0).tally();
    assert_eq!([&tally["redacted"], &tally["disposed"], &tally["copies"]["deleted"]], [1, 0, 1]);
    order.extend(doc! { "email": "erased-a", "stops": [{ "city": "Turin" }, { "city": "Oslo" }] });
    ["ip", "label"].iter().for_each(|name| _ = order.remove(name));
    assert_eq!(site.db.find("orders", doc! {}), [order, young]);
    assert_eq!(["a-label", "a-receipt", "a-photo"].map(|key| site.has_file(key)), [false, true, true]);
    assert_eq!(site.steps("a"), ["mark", "claim", "redacted"]);
    assert_eq!(site.log().of_kind("redacted")[0]["fields"], json!(["email", "ip", "label", "stops.phone"]));
    site.dispono("certificate a --out a.html").exits(0);
    let page = std::fs::read_to_string(site.folder.path("a.html")).unwrap();
    assert!(page.contains("email, ip, label, stops.phone") && page.contains("Its copies in app may still"));
    let own = format!(
        "{page}{:?}",
        Vec::from_iter(site.db.dump().into_iter().filter(|it| it.1.starts_with("dispo")))
    );
    assert!(
        ["198.51", "a@mail", "555-01", ANN].iter().all(|value| !own.contains(value)) && app.ids().is_empty()
    );
    site.dispono("log verify a.proof.jsonl").exits(0);
    site.dispono("restore a").exits(1).says("too late");
    site.assert_proven();

    // What the application writes afterwards stays, until the date moves or the whole record is due.
    site.set("orders", "a", doc! { "ip": "new" });
    assert_eq!(site.run().exits(0).tally()["marked"], 0);
    site.set("orders", "a", doc! { "at": days_ago(95) });
    assert_eq!(site.run().exits(0).tally()["redacted"], 1);
    site.set("orders", "a", doc! { "at": days_ago(4000) });
    assert_eq!(site.run().exits(0).tally()["disposed"], 1);
    assert!(site.count("dispono_redactions") == 0 && app.ids() == ["a"] && !site.has_file("a-photo"));
    site.assert_proven();
}

#[test]
fn a_record_whose_stages_are_done_is_not_read_again() {
    let site = Site::mapped(
        "[collections.visits]\ndate = 'meta.at'\nafter = '2y'\nredact = [{ after = '30d', fields = ['ip'] }]",
    );
    site.db.insert("visits", (0..300).map(|n| doc! { "meta": { "at": days_ago(40 + n) }, "ip": n }));
    assert_eq!(site.run().exits(0).tally()["redacted"], 300);
    site.db.command(doc! { "profile": 2 });
    assert_eq!(site.run().exits(0).tally()["marked"], 0);
    site.db.command(doc! { "profile": 0 });
    let on_visits = |test: Document| {
        site.db.find("system.profile", doc! { "ns": format!("{}.visits", site.db.0.name()), "$and": [test] })
    };
    assert!(!on_visits(doc! { "keysExamined": { "$gt": 100 } }).is_empty());
    assert_eq!(on_visits(doc! { "docsExamined": { "$gt": 5 } }), []);
}

#[test]
fn in_the_default_layout_it_counts_from_the_creation_and_the_record_stays_in_use() {
    let site = Site::before_init();
    site.configure("grace = '7d'\n[collections.documents]\nlayout = 'default'\nredact = [{ after = '1y', fields = ['title'] }]");
    let later = |id, days| record(id).with(DUE, date("2999-01-01")).with("createdAt", days_ago(days));
    site.add([
        later("a", 400),
        later("restored", 400),
        later("young", 300),
        later("for ever", 400).with(ACTION, "permanent"),
        record("due"),
    ]);
    site.dispono("init").exits(0);
    let before = site.document("a");
    assert_eq!(site.run().exits(0).tally()["marked"], 3);
    site.dispono("show a").says("to redact `title`");
    site.dispono("restore restored").exits(0);
    assert_eq!(site.document("a"), before);
    site.end_grace();
    let tally = site.run().exits(0).tally();
    assert_eq!([&tally["redacted"], &tally["disposed"], &tally["needs_approval"], &tally["retain"]], [1; 4]);
    assert_eq!(
        ["a", "restored", "young", "for ever"].map(|id| site.document(id).contains_key("title")),
        [false, true, true, true]
    );
    assert_eq!(
        site.document("a").get_i32("recordVersion").unwrap(),
        before.get_i32("recordVersion").unwrap() + 1
    );
    ["a", "restored"].iter().for_each(|id| site.assert_intact(id));
    site.set("documents", "a", doc! { DUE: days_ago(1) });
    site.run().exits(0);
    site.end_grace();
    site.run().exits(0);
    site.assert_destroyed("a");
    site.dispono("certificate a").exits(0).says("2 records");
    site.assert_proven();
}

#[test]
fn a_forbid_a_hold_or_an_approval_under_either_action_counts() {
    let site = orders(&["old rule", "new rule", "held", "part", "placed", "asked", "free"]);
    let forbid = |id: &str, action: &str| {
        format!(
            "forbid (principal, action, resource) when {{ resource.id == {id:?} && resource.action == {action:?} }};\n"
        )
    };
    let asking = format!("@approval(\"legal\") {}", forbid("asked", "destroy"));
    site.policy(r#"permit (principal, action, resource) when { resource.action == "destroy" };"#);
    assert_eq!(site.run().exits(0).tally()["retain"], 7);
    site.policy(
        &[PERMIT_ALL, &forbid("old rule", "destroy"), &forbid("new rule", "redact"), &asking].concat(),
    );
    site.set("orders", "held", doc! { "holds": ["case"] });
    site.set("notes", "part", doc! { "holds": ["case"] });
    site.dispono("hold place case --record placed --reason Discovery").exits(0);
    let tally = site.run().exits(0).tally();
    assert_eq!(["redacted", "retain", "blocked", "needs_approval"].map(|it| &tally[it]), [1, 2, 3, 1]);

    site.configure(&format!(
        "grace = '0s'\n{ORDERS}[roles]\nlegal = [{:?}]",
        uzers::get_current_username().unwrap()
    ));
    site.dispono("review list").says("Only to redact `email`, `ip`");
    site.dispono("review approve asked").exits(0);
    assert_eq!(site.run().exits(0).tally()["redacted"], 1);
    site.set("orders", "asked", doc! { "at": days_ago(4000) });
    site.dispono("plan --json").decides("asked", "needs_approval", "legal");
    site.assert_proven();
}

#[test]
fn a_value_that_changes_in_grace_gets_a_new_one_and_other_edits_stay() {
    let site = orders(&["changed", "edited", "held"]);
    site.mark_only();
    site.set("orders", "changed", doc! { "email": "new@mail.example" });
    site.set("orders", "edited", doc! { "total": 13, "stops.1.city": "Bergen" });
    site.dispono("hold place case --record held --reason Discovery").exits(0).says("restored");
    assert_eq!(site.run().exits(0).tally()["redacted"], 1);
    site.log().decides("changed", "retain", "changed during grace");
    assert_eq!(
        site.db
            .find("orders", doc! { "total": 13, "stops": [{ "city": "Turin" }, { "city": "Bergen" }] })
            .len(),
        1
    );
    assert!(has_its_ip(&site, "changed") && has_its_ip(&site, "held"));
}

#[test]
fn an_edit_or_a_hold_between_the_read_and_the_write_is_never_lost() {
    for (collection, fields, is_redacted) in [
        ("orders", doc! { "stops.1.city": "Bergen" }, true),
        ("orders", doc! { "stops.1.phone": "555-0199" }, false),
        ("notes", doc! { "holds": ["case"] }, false),
    ] {
        let site = orders(&["a"]);
        site.mark_only();
        let mut run = site.start_run();
        let held = run.until(&["find notes in a transaction", "update orders"]);
        site.set(collection, "a", fields.clone());
        drop(held);
        run.finish().exits(0);
        assert_eq!((site.db.find(collection, fields).len(), has_its_ip(&site, "a")), (1, !is_redacted));
    }
}

#[test]
fn a_file_that_a_kept_field_or_another_record_needs_stays() {
    let site = orders(&["a", "b", "c", "d"]);
    site.set("orders", "a", doc! { "label": "b-receipt" });
    site.set("orders", "c", doc! { "label": "c-receipt" });
    site.set("orders", "d", doc! { "at": days_ago(4000), "receipt": "a-receipt" });
    let tally = site.run().exits(0).tally();
    assert_eq!([&tally["redacted"], &tally["disposed"]], [3, 1]);
    assert_eq!(
        ["a-receipt", "b-receipt", "c-receipt", "b-label", "d-label"].map(|key| site.has_file(key)),
        [true, true, true, false, false]
    );
}

#[test]
fn what_a_validator_or_a_unique_index_would_refuse_is_an_error_before_the_mark() {
    let site = orders(&["a", "b"]);
    site.set("orders", "b", doc! { "ip": "198.51.100.8" });
    let is_kept_for = |words: &str| {
        assert_eq!(site.run().exits(1).decides("a", "error", words).tally()["marked"], 0);
        assert!(site.has_file("a-label"));
    };
    site.db.command(
        doc! { "collMod": "orders", "validator": { "$jsonSchema": { "required": ["total", "ip"] } } },
    );
    is_kept_for("validator of `orders`");
    site.db.command(
        doc! { "collMod": "orders", "validator": { "$jsonSchema": { "required": ["total", "email"] } } },
    );
    site.db.index("orders", doc! { "name": "by_ip", "key": { "ip": 1 }, "unique": true });
    is_kept_for("unique index `by_ip`");
    site.db.command(doc! { "dropIndexes": "orders", "index": "by_ip" });
    site.db.index("orders", doc! { "name": "by_ip", "key": { "ip": 1 }, "unique": true, "sparse": true });
    site.db.index("orders", doc! { "name": "by_email", "key": { "email": 1 }, "unique": true });
    site.set("orders", "b", doc! { "IP": "198.51.100.8" });
    assert_eq!(site.run().exits(1).decides("b", "error", "`IP` is nearly `ip`").tally()["redacted"], 1);
}

#[test]
fn after_a_crash_at_any_commit_the_next_run_finishes_it_once() {
    let site = orders(&[]);
    for commits in 0.. {
        let id = format!("o{commits}");
        add_order(&site, &id, ANN, 100);
        let mut run = site.start_run();
        drop(run.until(&["insert dispositions"]));
        let held = std::iter::from_fn(|| run.next())
            .filter(|it| it.name.starts_with("commit"))
            .nth(commits)
            .unwrap();
        run.crash(held);
        let was_done = site.steps(&id).len() == 3;
        site.run().exits(0);
        assert_eq!(site.steps(&id), ["mark", "claim", "redacted"]);
        assert!(
            !has_its_ip(&site, &id)
                && !site.has_file(&format!("{id}-label"))
                && site.count("dispositions") == 0
        );
        if was_done {
            assert!(commits > 2);
            break;
        }
    }
    site.assert_proven();
}
