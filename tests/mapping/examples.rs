//! The examples of expiry under `policies/`, each with its own config, on a real server.

use std::process::Command;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use bson::{Bson, DateTime, doc};

use crate::support::*;

#[test]
fn a_fixed_lifetime_and_a_date_per_document() {
    let site = Site::example("fixed-lifetime");
    site.db.insert(
        "page_views",
        [doc! { "_id": "old", "at": days_ago(91) }, doc! { "_id": "new", "at": days_ago(89) }],
    );
    let coupon = |id: &str, at: DateTime| doc! { "_id": id, "expiresAt": at.timestamp_millis() / 1000 };
    site.db.insert(
        "coupons",
        [coupon("old", days_ago(-1)), coupon("new", minutes_ago(1)), doc! { "_id": "for ever" }],
    );

    assert_eq!(site.run().exits(0).tally()["disposed"], 2);
    assert_eq!(site.ids("page_views"), ["new"]);
    assert_eq!(site.ids("coupons"), ["for ever", "old"]);
    site.dispono("show page_views/old").exits(0).says("Record page_views/old: destroyed on");
    site.dispono("show coupons/old").exits(0).says("Record coupons/old: in the store");
    site.assert_proven();
}

#[test]
fn a_touch_at_any_step_of_a_run_saves_the_session_or_matches_nothing() {
    let (site, mut outcomes) = (Site::example("sliding-expiry"), Vec::new());
    for steps in 0.. {
        site.db.delete("sessions", doc! {});
        site.db.insert("sessions", [doc! { "_id": "s", "lastSeen": minutes_ago(31) }]);
        let mut run = site.start_run();
        drop(run.until(&["find sessions"]));
        let commands = std::iter::from_fn(|| run.next());
        let mut near = commands.filter(|it| {
            it.name.contains("sessions") || it.name.contains("dispositions") || it.name.starts_with("commit")
        });
        let Some(held) = near.nth(steps) else { break };
        let (touch, (sender, answers)) = (doc! { "$set": { "lastSeen": DateTime::now() } }, mpsc::channel());
        let was_matched = thread::scope(|scope| {
            let db = &site.db;
            scope.spawn(move || sender.send(db.try_update("sessions", doc! {}, touch).unwrap()));
            // It waits if the claim has deleted the document, and is yet to commit.
            let early = answers.recv_timeout(Duration::from_millis(200));
            drop(held);
            run.finish().exits(0);
            early.or_else(|_| answers.recv()).unwrap() == 1
        });
        assert_eq!(site.ids("sessions").len(), usize::from(was_matched), "at step {steps}");
        outcomes.push(was_matched);
        // All later steps are past the point of no return.
        if outcomes.ends_with(&[false; 3]) {
            break;
        }
    }
    assert!(
        outcomes.iter().filter(|saved| **saved).count() > 6 && outcomes.ends_with(&[false]),
        "{outcomes:?}"
    );
    site.assert_proven();
}

#[test]
fn conditional_expiry_reads_only_what_can_expire() {
    let site = Site::example("conditional-expiry");
    let order = |id: String, state: &str| doc! { "_id": id, "createdAt": days_ago(2), "state": state };
    site.db.insert(
        "orders",
        (0..100).map(|n| order(format!("paid-{n}"), "PAID")).chain([order("left".into(), "TMP")]),
    );
    site.db.insert(
        "accounts",
        (0..100).map(|n| doc! { "_id": format!("member-{n}"), "createdAt": days_ago(8) }),
    );
    site.db.insert(
        "accounts",
        [doc! { "_id": "guest", "createdAt": days_ago(8), "guestToken": "t", "state": 3 }],
    );
    site.assert_reads_little(|| assert_eq!(site.run().exits(0).tally()["disposed"], 2));
    assert_eq!([site.db.get("orders", "left"), site.db.get("accounts", "guest")], [None, None]);

    site.db.insert(
        "accounts",
        [doc! { "createdAt": days_ago(8), "guestToken": Bson::Null, "_id": "registered" }],
    );
    site.db.insert("orders", [order("confirmed".into(), "TMP")]);
    let confirm =
        || site.db.update("orders", doc! { "_id": "confirmed" }, doc! { "$set": { "state": "PAID" } });
    assert_eq!(site.run_with(&["delete orders"], confirm).exits(0).tally()["restored"], 1);
    assert_eq!([site.ids("orders").len(), site.ids("accounts").len()], [101, 101]);
    site.assert_proven();
}

#[test]
fn a_soft_delete_is_undone_by_clearing_its_date() {
    let site = Site::example("soft-delete");
    let note = |id: &str, days| doc! { "_id": id, "deletedAt": days_ago(days), "attachments": [{ "key": id }, { "key": "logo" }] };
    site.db
        .insert("notes", [note("gone", 31), note("in the bin", 29), note("nulled", 31), note("unset", 31)]);
    site.add_files(&["gone", "in the bin", "nulled", "unset", "logo"]);
    let restore = || {
        site.db.update("notes", doc! { "_id": "nulled" }, doc! { "$set": { "deletedAt": Bson::Null } });
        site.db.update("notes", doc! { "_id": "unset" }, doc! { "$unset": { "deletedAt": true } });
    };
    let tally = site.run_with(&["delete notes"], restore).exits(0).tally();
    assert_eq!([&tally["marked"], &tally["restored"], &tally["disposed"]], [3, 2, 1]);
    assert_eq!(site.ids("notes"), ["in the bin", "nulled", "unset"]);
    assert_eq!(
        ["gone", "in the bin", "nulled", "unset", "logo"].map(|key| site.has_file(key)),
        [false, true, true, true, true]
    );
    site.dispono("run").exits(0).says("Nothing is due");
    site.dispono("doctor").exits(0);
    site.assert_proven();
}

#[test]
fn a_compliance_window_reports_each_deadline_that_is_missed() {
    let site = Site::example("compliance-window");
    let decided =
        |id: &str, days| doc! { "_id": id, "decidedAt": days_ago(days), "complaint": id == "disputed" };
    site.db.insert("applications", [decided("early", 179), decided("in time", 193)]);
    assert_eq!(site.run().exits(0).tally()["disposed"], 1);

    site.db.insert("applications", [decided("late", 195), decided("disputed", 195), decided("held", 195)]);
    site.dispono("hold place tribunal --record held --reason r").exits(0);
    let ran = site.run().exits(1).says("Records kept past a deadline, with no hold: 2");
    assert_eq!(ran.tally()["disposed"], 1);
    assert_eq!(site.ids("applications"), ["disputed", "early", "held"]);
    let report = site.dispono("log show --past-deadline --json").exits(0);
    let report = report.decides("late", "dispose", "").decides("disputed", "needs_approval", "complained");
    report.decides("held", "blocked", "tribunal").never_says("in time");
    site.dispono("report --out report.html");
    assert!(std::fs::read_to_string(site.folder.path("report.html")).unwrap().contains("1 past a deadline"));
}

#[test]
fn a_ticket_is_archived_before_it_is_deleted() {
    let site = Site::example("archive-on-expiry");
    let ticket = doc! { "_id": "t", "queue": "billing", "closedAt": days_ago(366), "text": "Twice charged", "attachments": ["scan"] };
    site.db.insert("tickets", [ticket]);
    site.add_files(&["scan"]);
    std::fs::rename(site.folder.path("archive"), site.folder.path("unmounted")).unwrap();
    assert_ne!(site.run().code, Some(0));
    assert!(site.ids("tickets") == ["t"] && site.has_file("scan"));

    std::fs::rename(site.folder.path("unmounted"), site.folder.path("archive")).unwrap();
    assert_eq!(site.run().exits(0).tally()["transferred"], 1);
    assert!(site.ids("tickets").is_empty() && !site.has_file("scan"));
    let bag = site.folder.path(site.log().of_kind("transferred")[0]["bag"]["location"].as_str().unwrap());
    Ran::from(Command::new("bagit.py").arg("--validate").arg(&bag).output().unwrap()).exits(0);
    let archived =
        site.folder.files().into_iter().filter(|(path, _)| path.starts_with(site.folder.path("archive")));
    assert!(archived.into_iter().any(|(_, bytes)| String::from_utf8_lossy(&bytes).contains("Twice charged")));
    site.assert_proven();
}
