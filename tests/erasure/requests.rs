//! Requests to be forgotten.

use bson::oid::ObjectId;
use bson::{Bson, doc};
use serde_json::json;

use super::shop::{self, ANN, BOB, ORDERS, OTHERS, add_order, has_its_ip, page, request, shop, standing};
use crate::support::*;

#[test]
fn one_request_destroys_redacts_and_keeps_and_leaves_its_subject_in_no_row_of_its_own() {
    let site = shop();
    let before = site.db.dump();
    site.dispono(&format!("erase request {ANN} --dry-run"))
        .exits(0)
        .says("1  in profiles to destroy")
        .says("kept until 2036-01-15: Tax law");
    assert!(site.db.dump() == before);
    let id = request(&site, ANN);
    assert_eq!(request(&site, ANN), id);
    assert_eq!(
        standing(&site, ANN),
        ["open", "to_destroy profiles 1", "to_redact orders 1", "kept invoices 1"]
    );
    page(&site).says("still working");
    add_order(&site, "later", ANN, 0);

    let tally = site.run().exits(0).says("came after it: 1").tally();
    assert_eq!([&tally["disposed"], &tally["redacted"], &tally["erasures"]], [1; 3]);
    assert!(site.ids("profiles") == ["bob"] && site.count("invoices") == 2);
    assert_eq!(["ann", "bob", "later"].map(|id| has_its_ip(&site, id)), [false, true, true]);
    assert_eq!(site.db.get("notes", "ann").unwrap(), doc! { "_id": "ann", "order": "ann", "text": "" });
    assert_eq!(["ann-photo", "ann-receipt", "bob-photo"].map(|key| site.has_file(key)), [false, true, true]);
    assert_eq!(
        standing(&site, &id),
        ["done", "destroyed profiles 1", "redacted orders 1", "kept invoices 1"]
    );
    page(&site)
        .says("Tax law, ten years")
        .says("15 January 2036")
        .says("notes")
        .says("1 in all")
        .says("Backups")
        .never_says("Ticket");
    let own = Vec::from_iter(site.db.dump().into_iter().filter(|it| it.1.starts_with("dispo")));
    assert!(!format!("{own:?}").contains(ANN));
    assert_eq!(site.log().of_kind("disposed")[0]["request"], id);

    // The person comes back under the same id, and the invoice comes to its own end.
    site.db.insert("profiles", [doc! { "_id": "ann", "email": ANN, "at": bson::DateTime::now() }]);
    site.set("invoices", "ann", doc! { "at": days_ago(4000) });
    assert_eq!(site.run().exits(0).tally()["disposed"], 1);
    assert_eq!(
        standing(&site, &id),
        ["done", "destroyed invoices 1", "destroyed profiles 1", "redacted orders 1"]
    );
    site.dispono("doctor").exits(0);
    site.db.restore(&before, |name| ["profiles", "orders"].contains(&name));
    site.dispono("doctor --skip-content")
        .exits(1)
        .says("is there again")
        .says("again: a backup")
        .says("orders/ann")
        .never_says("bob");
    site.assert_proven();
}

#[test]
fn a_subject_in_another_spelling_or_type_is_said_so_and_not_erased() {
    let (site, oid) = (shop(), ObjectId::new());
    let profile = |(id, email): (&str, Bson)| doc! { "_id": id, "email": email, "at": days_ago(1) };
    site.db.insert(
        "profiles",
        [
            ("cased", " Eve@Example.com".into()),
            ("number", 42.into()),
            ("object", oid.into()),
            ("twin", "ANN@example.com".into()),
        ]
        .map(profile),
    );
    let ask = |arguments: &str| site.dispono(&format!("erase request {arguments} --reason 'Ticket 88'"));
    for subject in ["nobody", "null", r#"'{"$ne":null}'"#, "042"] {
        ask(subject).exits(1).says("No record has that subject").never_says("another spelling");
    }
    ask("eve@example.com").exits(1).says("No record has that subject").says(" Eve@Example.com");
    ask(r#"'"42"'"#).exits(1).says("No record has that subject").says("another spelling or type");
    ask(&oid.to_hex().to_uppercase()).exits(1).says("No record").says("$oid");
    ask("''").exits(2).says("empty");
    site.dispono(&format!("erase request {ANN} --reason 'Mail from Ann@example.com'"))
        .exits(2)
        .says("names the subject");
    site.dispono("erase list").exits(0).says("There is no request");

    ask(ANN).exits(1).says("ANN@example.com").says("are not covered");
    [oid.to_hex(), "42".into()].iter().for_each(|subject| _ = request(&site, subject));
    site.run().exits(0);
    assert_eq!(site.ids("profiles"), ["bob", "cased", "twin"]);
    request(&site, &format!("{ANN} --also ANN@example.com"));
    site.run().exits(0);
    assert_eq!(site.ids("profiles"), ["bob", "cased"]);
}

#[test]
fn holds_rules_and_schedules_keep_and_the_request_stays_in_force_for_them() {
    let site = Site::mapped(
        "[collections.cards]\ndate = 'at'\nafter = '20y'\nclass = 'kind'\ncreated = 'at'\nsubject = 'people'\non_erasure = 'destroy'\n",
    );
    site.folder.write(
        "policies/schedule.csv",
        "id,title,classes,trigger,period,action\nPAY-6,Payroll,pay,created,6y,destroy\n",
    );
    site.policy(
        r#"permit (principal, action, resource) when { resource.events has erasure_requested };
        @reason("You have an open order.") forbid (principal, action, resource) when { resource.class == "open" };"#,
    );
    let card = |(id, kind)| doc! { "_id": id, "kind": kind, "at": date("2026-01-15"), "people": [ANN] };
    site.db.insert(
        "cards",
        [("pay", "pay"), ("open", "open"), ("held", "x"), ("both", "x"), ("moved", "x"), ("free", "x")]
            .map(card),
    );
    site.set("cards", "both", doc! { "people": [ANN, BOB] });
    site.dispono("init").exits(0);
    site.dispono("hold place fraud-inquiry --record held --reason 'The police asked'").exits(0);
    let id = request(&site, ANN);
    site.set("cards", "moved", doc! { "people": [BOB] });
    site.run().exits(0);
    assert_eq!(site.ids("cards"), ["both", "held", "moved", "open", "pay"]);
    site.log().decides("both", "needs_approval", "another subject");
    assert_eq!(
        standing(&site, &id)[..4],
        ["open", "destroyed cards 1", "gone cards 1", "needs_approval cards 1"]
    );
    page(&site)
        .says("The law requires")
        .says("PAY-6, Payroll")
        .says("15 January 2032")
        .says("You have an open order.");
    ["fraud", "police", "hold", "bob", "subject"].iter().for_each(|words| _ = page(&site).never_says(words));

    let config = std::fs::read_to_string(site.folder.path("dispono.toml")).unwrap();
    site.folder.write(
        "dispono.toml",
        format!("{config}[roles]\nreviewer = [{:?}]", uzers::get_current_username().unwrap()),
    );
    site.dispono("review approve both").exits(0);
    assert_eq!(site.run().exits(0).tally()["erasures"], 1);
    site.dispono("hold release fraud-inquiry --reason Closed").exits(0);
    site.set("cards", "open", doc! { "kind": "x" });
    site.run().exits(0);
    assert_eq!(site.ids("cards"), ["moved", "pay"]);
    site.assert_proven();
}

#[test]
fn in_the_default_layout_the_platforms_schedule_counts_and_the_stub_loses_the_subject() {
    let site = Site::before_init();
    site.configure(
        "grace = '0s'\n[collections.documents]\nlayout = 'default'\nsubject = 'lifecycle.owner'\non_erasure = 'destroy'\n\
         [archive]\nurl = 'archive'",
    );
    let theirs = |id| record(id).with("lifecycle.owner", ANN).with(DUE, date("2999-01-01"));
    let free = |id| theirs(id).with(SCHEDULE, Bson::Null);
    site.add([
        theirs("scheduled"),
        free("a"),
        free("bagged").with(ACTION, "transfer"),
        free("draft").with(STATE, "draft"),
        free(&format!("of-{ANN}")),
    ]);
    site.dispono("init").exits(0);
    site.dispono(&format!("erase request {ANN} --reason Asked"))
        .exits(2)
        .says("ids in `documents` have the subject");
    site.db.delete("documents", doc! { "_id": format!("of-{ANN}") });
    let id = request(&site, ANN);
    site.run().exits(0);
    site.assert_destroyed("a");
    site.assert_intact("scheduled");
    assert!(!site.document("a").to_string().contains(ANN));
    assert_eq!(
        standing(&site, &id),
        ["done", "destroyed documents 1", "transferred documents 1", "kept documents 1", "kept documents 1"]
    );
    page(&site).says("still in use").says("retention schedule").says("archive");
    site.assert_proven();
}

#[test]
fn a_cancelled_request_erases_nothing_more_even_against_a_run_under_way() {
    let site = shop();
    let id = request(&site, ANN);
    site.mark_only();
    let mut run = site.start_run();
    let held = run.until(&["find dispono_erasures in a transaction", "update dispono_fences"]);
    site.dispono(&format!("erase cancel {id} --reason Withdrawn")).exits(0).says("left as they were");
    drop(held);
    run.finish().exits(0);
    assert_eq!(site.run().exits(0).tally()["marked"], 0);
    assert!(site.count("profiles") == 2 && has_its_ip(&site, "ann") && site.count("dispositions") == 0);
    assert_eq!(site.db.find("dispono_erasure_records", doc! { "digests": { "$exists": true } }), []);
    site.dispono("erase list").exits(0).says("cancelled").never_says(ANN);
}

#[test]
fn a_request_that_is_late_or_that_the_grace_will_make_late_is_loud_and_the_brake_applies() {
    let site = shop();
    site.configure(&format!("grace = '40d'\nmax_disposals = 1\nmetrics_file = 'm.prom'\n{ORDERS}{OTHERS}"));
    site.dispono(&format!("erase request {ANN} --reason Asked")).exits(1).says("the grace will make it late");
    site.dispono("status").exits(1).says("The grace will make these late");
    site.dispono(&format!("erase request {BOB} --reason Asked --received 2026-01-31"))
        .exits(1)
        .says("late since 2026-02-28");
    assert_eq!(site.run().exits(1).says("erasure_late").says("erasure_grace").tally()["braked"], 4);
    let metrics = std::fs::read_to_string(site.folder.path("m.prom")).unwrap();
    assert!(
        ["\"open\"} 2", "\"late\"} 1", "\"late_after_grace\"} 1"].iter().all(|it| metrics.contains(it)),
        "{metrics}"
    );
    site.dispono("run --max-disposals 4").exits(1);
    site.age_marks(41 * 24);
    assert_eq!(site.run().exits(0).tally()["erasures"], 2);
    assert_eq!(
        site.dispono("status --json").exits(0).lines()[0]["erasures"],
        json!({ "open": 0, "late": [], "late_after_grace": [] })
    );
}

#[test]
fn a_table_opens_a_request_for_each_good_row_and_none_twice() {
    let site = shop();
    let rows = format!(
        "Requests for March\r\n\r\nSubject;Reason;Received\r\n{ANN};Ticket 1;\r\nnobody;Ticket 2;\r\n{BOB};Ticket 3;03/04/2026\r\n"
    );
    site.folder.write("requests.csv", rows);
    let counts = |file: &str| {
        let total =
            site.dispono(&format!("erase request --file {file} --json")).of_kind("erasures").remove(0);
        ["opened", "already_open", "no_match", "refused"].map(|name| total[name].as_u64().unwrap())
    };
    site.dispono("erase request --file requests.csv --dry-run")
        .exits(1)
        .says("line 6: `received` could be")
        .says("line 5: No record");
    assert_eq!(counts("requests.csv"), [1, 0, 1, 1]);
    let mut book = rust_xlsxwriter::Workbook::new();
    book.add_worksheet()
        .write_row_matrix(0, 0, [["subject", "reason"], [ANN, "Ticket 1"], [BOB, "Ticket 3"]])
        .unwrap();
    book.save(site.folder.path("requests.xlsx")).unwrap();
    assert_eq!(counts("requests.xlsx"), [1, 1, 0, 0]);
}

#[test]
fn a_request_reads_only_its_subjects_records_and_leaves_a_shared_part_alone() {
    let site = shop();
    let others = |n| doc! { "customer": format!("c{n}"), "email": format!("c{n}"), "at": days_ago(1) };
    ["profiles", "orders", "invoices"].iter().for_each(|name| site.db.insert(name, (0..200).map(others)));
    site.db.insert("notes", [doc! { "_id": "both", "order": ["ann", "bob"], "text": "For both" }]);
    site.dispono("init").exits(0);
    site.assert_reads_little(|| _ = request(&site, ANN));
    site.run().exits(0);
    site.dispono("log show --kind redacted").says("notes: 1 redacted, 1 shared");
    assert_eq!(site.db.find("notes", doc! { "text": "For both" }).len(), 1);
}

#[test]
fn the_documented_privileges_are_enough_and_short_runs_get_it_done() {
    let site = Site::secured(&format!("grace = \"0s\"\n{ORDERS}{OTHERS}"));
    let grant = |role, collections: &[&str], actions: &[&str]| {
        collections.iter().for_each(|name| site.change_role(role, "grantPrivilegesToRole", name, actions));
    };
    let (own, shop) =
        (["dispono_erasures", "dispono_erasure_records"], ["orders", "notes", "profiles", "invoices"]);
    grant("disponoAuditor", &[&own[..], &shop, &["dispono_redactions"]].concat(), &["find"]);
    grant("disponoCounsel", &own, &["insert", "update"]);
    grant("disponoJob", &own, &["insert", "update"]);
    grant("disponoJob", &["dispono_redactions"], &["insert", "update", "remove"]);
    grant("disponoJob", &shop, &["remove"]);
    grant("disponoJob", &shop[..2], &["update"]);
    shop::fill(&site);
    site.init_as_the_administrator();
    [ANN, BOB].iter().for_each(|person| {
        _ = site.by("counsel", &format!("erase request {person} --reason Asked")).exits(0)
    });
    site.mark_only();
    site.by("counsel", &format!("erase cancel {BOB} --reason Withdrawn")).exits(0);
    site.by("auditor", &format!("erase show {ANN}")).exits(0);
    site.configure(&format!("grace = '0s'\nmax_rate = 1\ntime_budget = '2s'\n{ORDERS}{OTHERS}"));
    assert!(
        std::iter::repeat_with(|| site.run())
            .take(10)
            .any(|_| site.dispono("erase list --open").stdout.contains("No request"))
    );
    assert!(site.ids("profiles") == ["bob"] && !has_its_ip(&site, "ann") && has_its_ip(&site, "bob"));
}
