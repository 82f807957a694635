//! Importing a new edition over the `schedule.csv` that people have worked on.

use std::fs;

use crate::support::*;

const IMPORT: &str = "theirs.csv --column id=No --column instruction=Keep";

#[test]
fn a_new_edition_shows_what_changed_and_keeps_what_was_filled_in() {
    let folder = bundle(&[("all.cedar", PERMIT_ALL)]);
    let edit = |old: &str, new: &str| {
        let text = fs::read_to_string(folder.path("policies/schedule.csv")).unwrap();
        assert!(text.contains(old), "{text}");
        folder.write("policies/schedule.csv", text.replacen(old, new, 1));
    };
    let first = "No;Keep\nA;Retain 7 years, destroy\nB;Retain 2 years, destroy\nC;Varies\nD;Retain 50 years, destroy\nE;Permanent\nG;Varies\n";
    folder.write("theirs.csv", first).import(IMPORT).exits(1);
    edit("A,,,created,,7 years,destroy,", "A,,invoice,created,,7 years,destroy,legal");
    edit("D,,,", "D,,deed,");
    edit("C,,,,,,,,,unresolved", "C,,memo,created,,4y,destroy,,,");
    edit("G,,,,,,,,,unresolved", "G,,,created,,1y,destroy,,,");
    folder.import(IMPORT).exits(0).says("4  keep what was filled in");

    let second = "No;Keep\nF;Retain 1 year, destroy\nA;Retain 5 years, destroy\nB;Retain 3 years, destroy\nC;Varies\nG;Varies a lot\n";
    let before = folder.write("theirs.csv", second).files();
    let refused = folder.import(IMPORT).exits(2).says("replace it with `--force`");
    refused.says(
        "MAY GO SOONER  A  Kept for 5 years after it is made, then destroyed. Before: Kept for 7 years",
    );
    folder.import(&format!("{IMPORT} --dry-run")).exits(1).says("Would write");
    assert_eq!(folder.files(), before);

    let changes = folder.import(&format!("{IMPORT} --force --json")).exits(1).of_kind("change");
    let changes =
        Vec::from_iter(changes.iter().map(|it| format!("{} {}", it["id"], it["change"]).replace('"', "")));
    assert_eq!(changes, ["A shorter", "B changed", "G changed", "D removed", "E removed", "F added"]);
    let expected = [
        "F,,1 year,,",
        "A,invoice,5 years,legal,",
        "B,,3 years,,",
        "C,memo,4y,,",
        "G,,,,unresolved",
        "D,deed,50 years,,withdrawn",
    ];
    assert_eq!(folder.imported("id,classes,period,approval,status"), expected);
    assert!(folder.imported("reading")[3].starts_with("Set by hand. Kept for 4 years"));
    // With no row at all, it would go by the platform's date.
    folder.eval([record("deed").without(SCHEDULE).with("class", "deed")]).decides(
        "deed",
        "error",
        "superseded",
    );
    let settled = folder.files();
    folder.import(IMPORT).exits(1).never_says("removed");
    folder.import("policies/schedule.csv").exits(1);
    assert_eq!(folder.files()[..], settled[..]);
}
