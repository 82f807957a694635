//! Holds that are placed through Dispono.

use bson::{Bson, doc};
use serde_json::{Value, json};

use crate::support::*;

const AMOUNT: &str = "[attributes]\namount = { path = \"amount\", type = \"long\", optional = true }";
const LARGE: &str = "--where 'resource.attrs has amount && resource.attrs.amount * 2 > 100' --reason r";

fn coverage(ran: Ran, counts: &[&str]) -> Vec<Value> {
    counts.iter().map(|count| ran.of_kind("coverage")[0][count].clone()).collect()
}

#[test]
fn a_hold_covers_records_dossiers_and_conditions_and_what_arrives_later() {
    let site = Site::secured(r#"grace = "0s""#);
    for id in ["D", "empty"] {
        site.add_dossier(id);
    }
    site.add([record("a"), record("b").in_dossier("D"), record("c").with("class", "email"), record("free")]);
    for scope in ["--record INV-a", "--dossier D --dossier empty", r#"--where 'resource.class == "email"'"#] {
        site.by("counsel", &format!("hold place case {scope} --reason 'Court order'")).exits(0);
    }
    let again = site.by("counsel", "hold place case --record a --reason again --json").exits(0);
    assert_eq!(coverage(again, &["covers", "restored", "too_late"]), [3, 0, 0]);
    site.add([record("later").with("class", "email"), record("filed").in_dossier("empty")]);

    let held = ["a", "b", "c", "later", "filed"];
    let mut plan = site.by("auditor", "plan --json").exits(0);
    site.run().exits(0);
    for id in held {
        plan = plan.decides(id, "blocked", "Under the hold `case`");
        site.assert_intact(id);
    }
    site.assert_destroyed("free");
    site.by("auditor", "show later").says("holds     case");
    let shown = site.by("auditor", "hold show case --json").exits(0);
    assert_eq!((shown.of_kind("hold_placed").len(), shown.of_kind("covered").len()), (4, 5));

    site.by("counsel", "hold release case --reason Settled").exits(0);
    site.run().exits(0);
    for id in held {
        site.assert_destroyed(id);
    }
    let counsel = json!({ "name": "counsel", "source": site.db.0.name(), "authenticated": true });
    for (kind, reason) in [("hold_placed", "Court order"), ("hold_released", "Settled")] {
        let mut entries = site.log().of_kind(kind);
        entries.retain(|it| it["reason"] != "again");
        assert_eq!(entries.len(), 4);
        assert!(
            entries.iter().all(|it| it["actor"] == counsel && it["reason"] == reason && it["at"].is_string())
        );
    }
    assert_eq!(
        site.steps("a"),
        ["hold_placed", "hold_placed", "keep", "hold_released", "mark", "claim", "disposed"]
    );
}

#[test]
fn releasing_one_hold_leaves_the_others_and_the_platforms() {
    let site = Site::new();
    site.add_dossier("D");
    site.hold_dossier("D");
    site.add([record("a"), record("b").held(), record("c").in_dossier("D"), record("odd").with(HOLDS, 7)]);
    site.dispono("hold place one --record a --record b --record c --reason r").exits(0);
    site.dispono("hold place two --record a --reason r").exits(0);
    site.dispono("hold place lawsuit --record b --reason r").exits(0);
    let listed = |it: &Value| {
        format!("{} {} {} {}", it["hold"], it["source"], it["records"], it["dossiers"]).replace('"', "")
    };
    let list =
        || Vec::from_iter(site.dispono("hold list --json").exits(0).of_kind("hold").iter().map(listed));
    let platforms = ["(unreadable) platform 1 0", "audit platform 0 1", "lawsuit platform 1 0"];
    assert_eq!(list().len(), 6);

    site.dispono("hold release one --reason r").exits(0);
    site.dispono("hold release lawsuit --reason r").exits(0);
    assert_eq!(list(), [&platforms[..], &["two dispono 1 0"]].concat());
    site.run();
    for id in ["a", "b", "c"] {
        site.assert_intact(id);
    }
    site.dispono("hold release lawsuit --reason r")
        .exits(2)
        .says("the platform wrote")
        .says("release it there");
    site.dispono("hold release Two --reason r").exits(2).says("did you mean `two`?");
    site.dispono("hold show audit").exits(0).says("c  held");
}

#[test]
fn a_hold_restores_the_marked_and_names_those_for_which_it_is_too_late() {
    let site = Site::new();
    site.add_dossier("D");
    site.add([record("gone").in_dossier("D")]);
    site.run().exits(0);
    site.add([record("claimed").in_dossier("D")]);
    site.crash_at(step::CLAIMED);
    site.add([record("other"), record("marked").in_dossier("D")]);
    site.configure(r#"grace = "7d""#);
    // Held meanwhile, so that this run leaves it claimed.
    site.hold("claimed");
    site.run().exits(1);
    site.edit("claimed", doc! { HOLDS: [] });
    site.add([record("young").in_dossier("D").with(DUE, date("2999-01-01"))]);

    let scope = r#"--where 'resource has dossier && resource.dossier == "D"'"#;
    for (name, scope, restored) in [("first", scope, 1), ("second", "--dossier D", 0)] {
        let placed = site.dispono(&format!("hold place {name} {scope} --reason r --json")).exits(1);
        let mut late = Vec::from_iter(placed.of_kind("too_late").iter().map(|it| it["id"].to_string()));
        late.sort();
        assert_eq!(late, ["\"claimed\"", "\"gone\""]);
        assert_eq!(coverage(placed, &["covers", "restored", "too_late"]), [2, restored, 2]);
    }
    site.assert_intact("marked");
    assert_eq!(
        (site.steps("marked"), site.state("other")),
        (vec!["mark".into(), "restore".into()], "disposing".into())
    );
    site.dispono("hold place third --record gone --reason r").exits(1).says("gone  It was destroyed on");
    let by_state =
        site.dispono(r#"hold place fourth --where 'resource.state == "closed"' --reason r --json"#);
    assert_eq!(coverage(by_state, &["covers", "restored", "too_late", "unknown"]), [3, 1, 1, 1]);

    site.run().exits(1).says("keeps what is left");
    assert!(site.has_file("files/claimed"));
}

#[test]
fn a_condition_that_fails_on_a_record_keeps_it() {
    let site = Site::new();
    site.folder.write("policies/bundle.toml", AMOUNT);
    site.add([record("overflows").with("amount", i64::MAX), record("small").with("amount", 1)]);
    let placed = site.dispono(&format!("hold place large {LARGE} --json")).exits(0);
    assert_eq!(coverage(placed, &["covers", "in_doubt"]), [0, 1]);
    site.run().exits(1).decides("overflows", "error", "The hold `large` may cover it: its condition failed");
    site.assert_intact("overflows");
    site.assert_destroyed("small");
}

#[test]
fn a_condition_that_no_longer_fits_the_bundle_keeps_every_record() {
    let site = Site::new();
    site.folder.write("policies/bundle.toml", AMOUNT);
    site.add([record("large").with("amount", 500), record("plain")]);
    site.dispono(&format!("hold place large {LARGE}")).exits(0);
    let moved = AMOUNT.replace("\"amount\"", "\"total\"");
    for manifest in ["", &AMOUNT.replace("long", "string"), &moved] {
        site.folder.write("policies/bundle.toml", manifest);
        site.run().exits(1).decides("plain", "error", "no longer fits the bundle");
        site.dispono("hold list").exits(1).says("keeps EVERY record");
        for id in ["large", "plain"] {
            site.assert_intact(id);
        }
    }
    site.edit("large", doc! { "total": 500 });
    site.dispono(&format!("hold place large {LARGE}")).exits(0);
    site.run().exits(0);
    site.assert_intact("large");
    site.assert_destroyed("plain");
}

#[test]
fn a_condition_is_tried_under_each_schedule_and_at_any_depth() {
    let site = Site::new();
    site.add([
        record("a").with(SCHEDULE, vec!["FIN-10", "TAX-7"]),
        record("b").with("class", "c499"),
        record("c"),
    ]);
    site.dispono(
        r#"hold place tax --where 'resource has schedule && resource.schedule == "TAX-7"' --reason r"#,
    )
    .exits(0);
    let long = Vec::from_iter((0..500).map(|n| format!("resource.class == \"c{n}\""))).join(" || ");
    site.dispono(&format!("hold place long --where '{long} // a comment' --reason r")).exits(0);
    site.run().exits(0);
    for id in ["a", "b"] {
        site.assert_intact(id);
    }
    site.assert_destroyed("c");
}

#[test]
fn a_hold_that_would_miss_is_refused_and_nothing_is_placed() {
    let site = Site::new();
    site.add([record("a"), record("7"), record("n").with("_id", 7)]);
    for (arguments, words) in [
        ("x --record a --record nobody", "no record has the id or registration number `nobody`"),
        ("x --record 7", "matches more than one record"),
        ("x --dossier nowhere", "there is no dossier `nowhere`"),
        ("x --where 'resource.clas == \"email\"'", "did you mean `class`?"),
        ("x --where 'resource has hodl'", "can never be true"),
        ("x --where 'resource.class = \"email\"'", "=="),
        ("x --where 'resource.class == 1'", "--where"),
        ("x --where 'resource has due } unless { resource has tenant'", "not one expression"),
        ("x --where 'resource.holds.isEmpty()'", "cannot read `holds`"),
        ("x --where ''", "--where"),
        ("' ' --record a", "a hold's name"),
        (&format!("{} --record a", "x".repeat(201)), "1 to 200 characters"),
        ("x", "required"),
    ] {
        site.dispono(&format!("hold place {arguments} --reason r")).exits(2).says(words);
    }
    site.dispono("hold place x --record a --reason ' '").exits(2).says("the reason is empty");
    site.dispono(&format!("hold place x --record a --reason {}", "r".repeat(2001)))
        .exits(2)
        .says("longer than 2000");
    assert_eq!(site.db.find("dispono_holds", doc! {}), []);

    let (name, reason) = ("x".repeat(200), "r".repeat(2000));
    site.dispono(&format!("hold place {name} --record '{{\"$numberLong\":\"7\"}}' --reason {reason}"))
        .exits(0);
    assert_eq!(site.run().exits(0).tally()["blocked"], 1);
    assert_eq!(site.db.find("documents", doc! { STATE: "closed" })[0].get("_id"), Some(&Bson::Int32(7)));
}

#[test]
fn a_broken_bundle_does_not_stand_in_the_way_of_a_hold() {
    let site = Site::new();
    site.add([record("a")]);
    site.policy("permit (");
    site.dispono("hold place case --record a --reason r").exits(3).says("the hold is in force, but");
    site.dispono("hold list").exits(0).says("case");
    site.policy(PERMIT_ALL);
    site.run().exits(0);
    site.assert_intact("a");
}

#[test]
fn a_hold_that_cannot_be_read_stops_the_run() {
    let site = Site::new();
    site.add([record("a")]);
    site.dispono("hold place case --where true --reason r").exits(0);
    site.db.update("dispono_holds", doc! {}, doc! { "$set": { "scope": "garbled" } });
    site.run().exits(3).says("a hold in `dispono_holds` cannot be read");
    site.assert_intact("a");
}

#[test]
fn each_role_of_the_manual_can_do_its_own_work_and_no_other() {
    let site = Site::secured(r#"grace = "7d""#);
    site.add([record("a"), record("b").with(ACTION, "review")]);
    site.by("counsel", "hold place case --record a --reason r").exits(0);
    for command in ["plan", "log show", "show a", "hold list", "hold show case", "review list"] {
        site.by("auditor", command).exits(0);
    }
    site.configure("[roles]\nreviewer = [\"job\", \"auditor\"]");
    let before = site.db.dump();
    for (users, command) in [
        (&["job", "auditor", "clerk"][..], "hold release case --reason r"),
        (&["job", "auditor", "clerk"], "hold place other --record b --reason r"),
        (&["job", "auditor"], "review approve b"),
        (&["auditor"], "run"),
    ] {
        for user in users {
            assert!(site.by(user, command).says("denied access").code >= Some(2), "{user}: {command}");
        }
    }
    assert_eq!(site.db.dump(), before);
}

#[test]
fn the_jobs_role_is_enough_for_schedules_validators_shared_content_and_the_brake() {
    let site = Site::secured("grace = \"0s\"\nmax_disposals = 1");
    site.folder.write(
        "policies/schedule.csv",
        "id,classes,trigger,period,action\nFIN-10,invoice,created,1y,destroy",
    );
    site.folder.dispono_at(&site.url_of("root").replace(site.db.0.name(), "admin"), "init --guard").exits(0);
    site.db.command(doc! { "collMod": "documents", "validator": { "class": { "$exists": true } } });
    site.add_dossier("D");
    site.add([record("a").in_dossier("D"), record("b").files(["same"]), record("c").files(["same"]).held()]);
    site.run().exits(1).says("The brake holds");
    site.dispono("run --max-disposals 2").exits(0);
    site.assert_destroyed("a");
    site.assert_disposed("b", &[("same", "shared")]);
    site.end_quarantine();
    site.run().exits(0);
    assert_eq!(site.refs("files/a"), [0; 0]);
    assert_eq!(site.log().of_kind("brake_released")[0]["actor"]["name"], "job");
}
