//! `schedule import`, on a publisher's own words.

use crate::support::*;

const TERMS: &str = "id,trigger,cutoff,period,action,status";

fn folder_with(sheet: &str) -> Folder {
    let folder = bundle(&[("all.cedar", PERMIT_ALL), ("bundle.toml", "fiscal_year_start = \"07-01\"")]);
    folder.write("theirs.csv", sheet);
    folder
}

#[test]
fn the_wording_wins_over_the_defaults_and_each_row_keeps_it_beside_a_worked_example() {
    let folder = folder_with(
        "No.;Retention\n1;5 Years after end of state fiscal year\n2;Retain 5 years, destroy\n3;Permanent, Archives\n\
         4;RETAIN UNTIL: Resolution PLUS: 3 years THEN: Destroy*\n5;Retain 3 years or until audited, whichever is later\n",
    );
    let flags = "--column id=No. --column period=Retention --default action=review --default trigger=filed";
    folder.import(&format!("theirs.csv {flags}")).exits(0).says("The sign `*` is on 1 computable row");
    let expected = [
        "1,created,fiscal-year,5 years,review,",
        "2,filed,,5 years,destroy,",
        "3,,,,permanent,",
        "4,resolution,,3 years,destroy,",
        "5,filed,,3 years,review,",
    ];
    assert_eq!(folder.imported(TERMS), expected);
    assert_eq!(folder.imported("second_trigger,second_period,whichever")[4], "audited,0 days,later");
    assert_eq!(
        folder.imported("wording,reading")[0],
        "5 Years after end of state fiscal year,Kept for 5 years after the end of the fiscal year in which it is made, \
         then sent to a reviewer. Made on 3 March 2020: sent to a reviewer from 1 July 2025."
    );
    let decided = folder.eval([unscheduled("a").with(SCHEDULE, "1").with("createdAt", date("2020-03-03"))]);
    assert_eq!(decided.decision("a")["due"], "2025-07-01T00:00:00Z");
}

#[test]
fn codes_go_in_a_wording_table_that_the_import_drafts_with_the_commonest_first() {
    let folder = folder_with(
        "Item,Code,Years,Months,Days,Archival,Remarks\nA,FE,3,,,,\nB,AC,1,6,,,\nC,AC,,,90,R,\nD,PM,,,,,\nE,AC+5,,,,,\n\
         F,,2,,,,\nG,AC,,,,,\nH,FE,3,,,,Keep claims AC+3.\n",
    );
    let import = || {
        folder.import("theirs.csv --column id=Item --column trigger=Code --column action=Archival --wording wording.csv")
    };
    import().exits(1).says("`FE` may be a code").never_says("will wait for");
    assert!(folder.imported("trigger,status").iter().all(|it| it == ",unresolved"));
    let drafted = Vec::from_iter(
        folder.table("wording.csv").iter().map(|it| format!("{} {}", it["rows"], it["phrase"])),
    );
    assert_eq!(drafted, ["7 (no action)", "4 AC", "2 FE", "1 R", "1 PM", "1 (no trigger)"]);

    let filled = "Our codes\n\nMEANS;Phrase;Who\ndestroy;(no action);Ann\nclosed;ac\nend of fiscal year;FE\nreview;R\npermanent;PM\ncreated;(no trigger)\n";
    folder.write("wording.csv", filled);
    import().exits(1).says("7  were unresolved, and are now read").says("`Keep claims AC+3.` is a remark");
    let expected = [
        "A,created,fiscal-year,3 years,destroy,",
        "B,closed,,1 year 6 months,destroy,",
        "C,closed,,90 days,review,",
        "D,,,,permanent,",
        "E,closed,,5 years,destroy,",
        "F,created,,2 years,destroy,",
        "G,closed,,0 days,destroy,",
        "H,created,fiscal-year,3 years,destroy,unresolved",
    ];
    assert_eq!(folder.imported(TERMS), expected);
    let table = std::fs::read_to_string(folder.path("wording.csv")).unwrap();
    assert!(
        table.contains("destroy,(no action),Ann\n") && table.ends_with(",Keep claims AC+3.,\n"),
        "{table}"
    );
    folder.write("wording.csv", table.replace(",Keep claims", "ignore,Keep claims"));
    import().exits(0);
}

#[test]
fn another_language_needs_a_line_for_each_phrase_and_its_encoding_can_be_named() {
    let folder = folder_with("");
    let sheet = "Nr;Frist;Bemerkung\n1;10 Jahre nach Kündigung;\n2;6 Jahre nach Kündigung;\n3;6 Jahre nach Kündigung;Verträge dauerhaft";
    folder.write("theirs.csv", encoding_rs::WINDOWS_1252.encode(sheet).0);
    let flags = "theirs.csv --column id=Nr --column period=Frist --column remarks=Bemerkung --default action=destroy --wording w.csv";
    folder.import(flags).exits(2).says("--encoding windows-1252");
    folder.import(&format!("{flags} --encoding klingon")).exits(2);
    folder.import(&format!("{flags} --encoding latin1")).exits(1).says("3  # Jahre nach Kündigung");
    folder.write("w.csv", "phrase,means\n# Jahre nach Kündigung,# years after notice");
    folder
        .import(&format!("{flags} --encoding latin1"))
        .exits(1)
        .says("`Verträge dauerhaft` is a remark that was not understood");
    assert_eq!(folder.imported("period,status"), ["10 years,", "6 years,", "6 years,unresolved"]);
}

#[test]
fn a_doubt_leaves_its_rows_unresolved_and_never_refuses_the_file() {
    let folder = folder_with(
        "id,classes,years,Mos.,trigger,action,Notes\nA,a,1,,created,destroy,\na,b,2,,created,destroy,\nC,c,999,,created,destroy,\n\
         D,d,1,6,created,destroy,\nE,e,1,,created,destroy,Keep 9 years if disputed\nF,f,1,0,created,destroy,See C\n",
    );
    let ran =
        folder.import("theirs.csv").exits(1).says("the column `Mos.` was not read, but looks like a period");
    ran.says("the id `A` is on line 3 too").says("`999 years` may stand for").says("it has `6` under `Mos.`");
    let decided =
        folder.eval(["a", "b", "c", "d", "e", "f"].map(unscheduled)).exits(0).decides("f", "dispose", "");
    ["a", "b", "c", "d", "e"].iter().fold(decided, |ran, id| ran.decides(id, "retain", "Never due"));
    folder.import("theirs.csv --column months=Mos. --force").exits(1).never_says("looks like");
    assert_eq!(folder.imported("id,period,status")[3], "D,1 year 6 months,");
    folder
        .import("theirs.csv --ignore mos --ignore Notes --force")
        .exits(1)
        .says("3  computable")
        .says("MAY GO SOONER  D");
}

#[test]
fn a_months_column_beside_the_years_is_read_and_a_column_of_actions_is_not_passed_over() {
    let folder = folder_with("Ref,Years,Months,Fate\nA,1,6,\nB,5,60,\nC,2,,Transfer to archives\nD,0,0,\n");
    let flags = "theirs.csv --column id=Ref --column period=Years --unit years --default action=destroy";
    folder.import(flags).exits(1).says("`Fate` was not read, but looks like an action");
    let rows = folder.imported("period,status");
    assert!(
        rows[0] == "1 year 6 months," && rows[1..].iter().all(|it| it.ends_with("unresolved")),
        "{rows:?}"
    );
}

#[test]
fn a_whole_number_of_years_may_have_a_point() {
    let folder = folder_with("Ref,Years\nA,7.0\nB,10.00\nC,1.000\nD,2.5\n");
    folder.import("theirs.csv --column id=Ref --column years=Years --default action=destroy --default trigger=created").exits(1);
    assert_eq!(
        folder.imported("period,status"),
        ["7 years,", "10 years,", ",unresolved", "2 years 6 months,"]
    );
}

#[test]
fn headings_and_rows_that_run_on_are_a_part_of_the_instruction() {
    let folder = folder_with(
        "All periods run from the end of the year\nNo,Series,Years after closure,Storage,Notes\n1,Cases,3,3,\n2,Deeds,6,,\n,,,,Keep if historic\n\
         3,Logs,-1,,\n,STAFF (all periods run from leaving),,,\n4,Files,6,,\n,OTHER,,,\n5,Mail,1,,\n",
    );
    let flags = "--column id=No --column title=Series --column 'years=Years after closure' --column years=Storage --default action=destroy";
    let ran = folder
        .import(&format!("theirs.csv {flags}"))
        .exits(1)
        .says("theirs.csv:1: this text above the table");
    ran.says("2  line 5 has no id").says("4  the heading on line 7");
    let in_force = Vec::from_iter(
        folder.imported("id,trigger,period,status").into_iter().filter(|it| it.ends_with(',')),
    );
    assert_eq!(in_force, ["1,closure,6 years,", "5,closure,1 year,"]);
}
