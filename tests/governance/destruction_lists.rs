//! A destruction list, approved or rejected as a whole.

use std::fs;

use bson::doc;

use crate::support::proxy::step;
use crate::support::*;

const APPROVE: &str = "review approve --file destruction-list.csv";

fn site_with_a_list(run: &str) -> Site {
    let site = Site::secured(run);
    let to_review = |id: &str, schedule| record(id).with(ACTION, "review").with(SCHEDULE, schedule);
    site.add(["a", "b", "changed"].map(|id| to_review(id, "FIN-1")));
    site.add([to_review("staff", "HR-1"), to_review("held", "HR-1").held(), record("free")]);
    site.by("clerk", "review destruction-list")
        .exits(0)
        .says("4  awaiting approval")
        .says("1  will go with no further");
    site
}

#[test]
fn it_is_approved_as_a_whole_with_exceptions_and_only_as_it_was_listed() {
    let site = site_with_a_list("grace = \"0s\"");
    site.by("clerk", "review destruction-list").exits(2).says("--force");
    site.edit("changed", doc! { "title": "Another" });
    site.add([record("new").with(ACTION, "review")]);
    site.by("clerk", &format!("{APPROVE} --except INV-b --except bb")).exits(2).says("no record `bb`");
    assert_eq!(site.db.find("dispono_reviews", doc! {}), []);
    let ran =
        site.by("clerk", &format!("{APPROVE} --except INV-b --except-schedule hr-1 --except free")).exits(1);
    ran.says("1  approved").says("3  left alone").says("has changed since").says("1  of those WILL GO");
    site.by("clerk", &format!("{APPROVE} --except free --except b --except staff --except changed --until 2999-01-01 --reason Wait")).says("3  rejected");
    site.run().exits(0);
    site.log().decides("free", "retain", "Wait");
    site.assert_destroyed("a");
    ["b", "changed", "staff", "held", "free", "new"].iter().for_each(|id| site.assert_intact(id));
    let page = fs::read_to_string(site.folder.path("destruction-list.html")).unwrap();
    assert!(page.contains(&format!("No. {}", site.log().of_kind("approved")[0]["list"].as_str().unwrap())));
    assert!(page.contains("1 record will go with no further approval") && !page.contains("held"));
    site.assert_proven();
}

#[test]
fn a_rejected_list_keeps_all_of_it_even_the_marked_records_that_need_no_approval() {
    let site = site_with_a_list("grace = \"7d\"");
    site.by("clerk", "review approve a").exits(0);
    assert_eq!(site.run().tally()["marked"], 2);
    site.by("clerk", "review destruction-list --force").exits(0).says("2  will go");
    site.by("clerk", "review reject --file destruction-list.csv --reason Audit --until '1 year' --except b")
        .exits(0)
        .says("4  rejected");
    site.end_grace();
    assert_eq!(site.run().exits(0).tally()["restored"], 2);
    ["a", "free"].iter().for_each(|id| site.assert_intact(id));
}

#[test]
fn only_the_exceptions_need_be_filled_in_on_its_sheet() {
    let site = site_with_a_list("grace = \"0s\"");
    let sheet = fs::read_to_string(site.folder.path("destruction-list.csv")).unwrap();
    let fill = |line: &str| match line.split(',').nth(2) {
        Some("INV-a") => line.replace(",,,,v1", ",Extend,Claim,2 years,v1"),
        Some("INV-free") => line.replace(",,,,v1", ",permanent,Sample,,v1"),
        Some("INV-b") => line.replace(",,,,v1", ",,Not sure,,v1"),
        _ => line.to_owned(),
    };
    site.folder.write("filled.csv", Vec::from_iter(sheet.lines().map(fill)).join("\n"));
    site.by("clerk", "review import filled.csv --others approve")
        .exits(1)
        .says("2  approved")
        .says("may be an objection");
    site.run().exits(0);
    site.log().decides("a", "retain", "Extended").decides("free", "retain", "Made permanent");
    site.assert_destroyed("staff");
}

#[test]
fn a_rejection_that_races_the_claim_saves_the_record_or_says_that_it_is_too_late() {
    let site = site_with_a_list("grace = \"0s\"");
    site.mark_only();
    let mut run = site.start_run();
    let held = run.until(step::CLAIM_HAS_READ);
    let rejected =
        site.by("clerk", "review reject --file destruction-list.csv --reason Audit --until 2999-01-01");
    drop(held);
    run.finish().exits(0);
    rejected.exits(0).says("5  rejected");
    site.assert_intact("free");
}

#[test]
fn a_row_that_does_not_approve_its_record_never_lets_it_go_in_silence() {
    let site = site_with_a_list("grace = \"0s\"");
    site.by("clerk", "review approve a").exits(0);
    site.by("clerk", &format!("{APPROVE} --except a"))
        .exits(1)
        .says("\"a\" is refused: it needs no further approval");
    let sheet = fs::read_to_string(site.folder.path("destruction-list.csv")).unwrap();
    let save = |cells: &str| {
        let fill = |line: &str| {
            line.replace(
                ",,,,v1",
                &format!(",{},v1", if line.contains("INV-free") { cells } else { "approve,," }),
            )
        };
        site.folder.write("filled.csv", Vec::from_iter(sheet.lines().map(fill)).join("\n"));
    };
    for (cells, command) in
        [("permanent,x,", "approve --file"), ("permanant,x,", "import"), (",Keep this,", "import")]
    {
        save(cells);
        site.by("clerk", &format!("review {command} filled.csv")).exits(1).says("1  of those WILL GO");
    }
    save(",,");
    site.by("clerk", "review approve --file filled.csv --except free --until 1y --reason r")
        .exits(0)
        .says("1  rejected");
    site.add([record("typed")]);
    site.by("clerk", "review permanent typed --reason r").exits(0);
    site.run().exits(0);
    ["free", "typed"].iter().for_each(|id| site.assert_intact(id));
}
