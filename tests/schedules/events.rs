//! `event`.

use bson::{Bson, bson, doc};
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};

use crate::support::*;

fn site_with(ids: &[&str]) -> Site {
    let site = Site::new();
    super::stamps::schedule(&site, 900);
    site.add_dossier("D");
    let staff = |id: &&str| unscheduled(id).with("class", "staff");
    site.add(ids.iter().map(|id| if id.starts_with('d') { staff(id).in_dossier("D") } else { staff(id) }));
    site
}

fn left(site: &Site, id: &str) -> Option<Bson> {
    site.document(id).get_document("lifecycle").unwrap().get_document("events").ok()?.get("left").cloned()
}

#[test]
fn a_backdated_event_is_logged_and_the_next_run_acts_on_it() {
    let site = site_with(&["a", "now", "other", "d1", "d2"]);
    site.run().exits(0);
    site.dispono("event Left --record INV-a --at 2020-03-31 --reason 'From payroll'")
        .exits(0)
        .says("1  recorded");
    site.dispono("event left --dossier D --at 2020-03-31").exits(0).says("2  recorded");
    site.dispono("event left --record now").exits(0);
    site.run().exits(0);
    ["a", "d1", "d2"].iter().for_each(|id| site.assert_destroyed(id));
    ["now", "other"].iter().for_each(|id| site.assert_intact(id));
    site.dispono("show a").says("`left` on 2020-03-31T00:00:00Z, recorded by").says(": From payroll");
    site.dispono("event left --dossier D").exits(0).says("2  had that date already, or are disposed of");
    assert_eq!(left(&site, "d1"), Some(bson!(date("2020-03-31"))));
}

#[test]
fn only_replace_lets_an_earlier_date_take_the_place_of_a_later_one() {
    let site = site_with(&["a"]);
    site.dispono("event left --record a").exits(0);
    site.run().exits(0);
    site.dispono("event left --record a --at 2020-01-01").exits(1).says("it has a later `left` already");
    site.run().exits(0);
    site.assert_intact("a");
    site.dispono("event left --record a --at 2020-01-01 --replace").exits(0);
    assert!(site.log().of_kind("event")[1]["previous"].is_string());
    site.run().exits(0);
    site.assert_destroyed("a");
}

#[test]
fn a_later_event_that_races_the_claim_saves_the_record() {
    let site = site_with(&["a"]);
    site.dispono("event left --record a --at 2020-01-01").exits(0);
    site.run_with(step::CLAIM_HAS_READ, || drop(site.dispono("event left --record a").exits(0))).exits(0);
    site.assert_intact("a");
}

#[test]
fn a_mistaken_command_touches_nothing() {
    let site = site_with(&["a", "7"]);
    site.add([unscheduled("number").with("_id", 7)]);
    site.folder.write("dated.csv", "record,date\na,2020-01-01").write("undated.csv", "record\na");
    site.folder.write("two.csv", "ID,Registration number,Date\n7,INV-a,2020-01-01");
    let before = site.db.dump();
    for (arguments, words) in [
        ("lfet --record a", "did you mean `left`?"),
        ("left --record b", "no record has the id"),
        ("left --record 7", "matches more than one"),
        ("left --dossier E", "no record is in a dossier `E`"),
        ("left --record a --at 03/04/2020", "could be 2020-04-03 or 2020-03-04"),
        ("left --record a --at 9999-12-31", "has no date yet"),
        ("left", "--record"),
        ("left --file two.csv", "`ID` and `Registration number` could both be meant"),
        ("left --file undated.csv", "give the date either in a column"),
        ("left --file dated.csv --at 2021-01-01", "give the date either in a column"),
    ] {
        site.dispono(&format!("event {arguments}")).exits(2).says(words);
    }
    assert_eq!(site.db.dump(), before);
}

#[test]
fn a_bad_row_of_a_file_is_named_and_stops_no_other() {
    let site = site_with(&["a", "b", "c", "d1", "d2", "e"]);
    let rows = "\u{feff}Leavers\r\n\r\nRecord;Dossier;Event;Date\r\na;;left;1/31/2020\r\nINV-b;;LEFT;31 Jan 2020\r\n;;;\r\n\
        c;;left;01/02/2020\r\n;D;left;2020/01/31\r\nnobody;;left;2020-01-31\r\na;;left;2019-01-01\r\ne;E;left;2020-01-31\r\n";
    site.folder.write("events.csv", rows);
    site.dispono("event --file events.csv")
        .exits(1)
        .says("line 7: the date `01/02/2020`")
        .says("line 9: no record has the id")
        .says("line 11: a row must name either")
        .says("4  recorded");
    let expected = Some(bson!(date("2020-01-31")));
    assert_eq!(["a", "b", "d1", "d2"].map(|id| left(&site, id) == expected), [true; 4]);
    assert_eq!([left(&site, "c"), left(&site, "e")], [None, None]);
    site.dispono("event --file events.csv").says("4  had that date already");
    assert_eq!(site.log().of_kind("event").len(), 4);
}

#[test]
fn thousands_of_dossiers_are_taken_in_one_command() {
    let site = site_with(&[]);
    site.add((0..2500).map(|n| unscheduled(&n.to_string()).without_versions().with("dossier.id", n)));
    site.folder.write("events.csv", (0..2400).fold("dossier".to_owned(), |rows, n| format!("{rows}\n{n}")));
    site.dispono("event left --file events.csv --at 2020-01-01").exits(0).says("2400  recorded");
    assert_eq!(site.db.find("documents", doc! { "lifecycle.events.left": date("2020-01-01") }).len(), 2400);
}

#[test]
fn a_workbooks_times_are_local_and_its_numbers_are_not_taken_for_ids() {
    let site = site_with(&["1.1", "1.10", "0010"]);
    site.edit("0010", doc! { "lifecycle.events": null });
    site.folder.write("policies/bundle.toml", "timezone = \"Asia/Tokyo\"");
    let (mut workbook, nine) = (Workbook::new(), ExcelDateTime::parse_from_str("2020-01-31 09:00").unwrap());
    let [two_places, four_digits, time] =
        ["0.00", "0000", "d mmm hh:mm"].map(|code| Format::new().set_num_format(code));
    let sheet = workbook.add_worksheet().write_row(0, 0, ["Record", "Date"]).unwrap();
    for (row, id, format) in [(1, 1.1, two_places), (2, 10.0, four_digits)] {
        sheet
            .write_with_format(row, 0, id, &format)
            .unwrap()
            .write_with_format(row, 1, &nine, &time)
            .unwrap();
    }
    workbook.save(site.folder.path("events.xlsx")).unwrap();
    site.dispono("event left --file events.xlsx")
        .exits(1)
        .says("line 2: the spreadsheet made a date or a number");
    assert_eq!([left(&site, "1.1"), left(&site, "0010")], [None, Some(bson!(date("2020-01-31")))]);
}

#[test]
fn an_earlier_date_is_not_recorded_while_another_row_about_the_record_is_bad() {
    let site = site_with(&["a", "b"]);
    site.folder.write("events.csv", "record,date\na,2015-03-31\na,03/04/2026\nb,2015-03-31");
    site.dispono("event left --file events.csv").exits(1).says("line 2: line 3 is about `a` too");
    site.run().exits(0);
    site.assert_intact("a");
    site.assert_destroyed("b");
}

#[test]
fn a_bad_row_holds_back_its_records_however_it_names_them() {
    for (bad_row, expected) in [
        ("INV-d1,,03/04/2026", vec!["d2", "7", "b"]),
        (",D,03/04/2026", vec!["7", "b"]),
        ("b,D,2026-01-31", vec!["7"]),
        ("7,,2026-01-31", vec!["d1", "d2", "b"]),
    ] {
        let ids = ["d1", "d2", "7", "b"];
        let site = site_with(&ids);
        site.add([unscheduled("number").with("_id", 7)]);
        let early = [",D", "d1,", "INV-7,", "b,"].map(|target| format!("{target},2015-03-31\n")).concat();
        site.folder.write("events.csv", format!("record,dossier,date\n{bad_row}\n{early}"));
        site.dispono("event left --file events.csv").exits(1).says("line 2 is about");
        let recorded = Vec::from_iter(ids.into_iter().filter(|id| left(&site, id).is_some()));
        assert_eq!(recorded, expected, "{bad_row}");
    }
}

#[test]
fn an_ambiguous_dossier_holds_back_the_records_of_each_that_it_could_mean() {
    let site = site_with(&["free"]);
    let staff = |id| unscheduled(id).with("class", "staff");
    site.add([staff("text").with("dossier.id", "7"), staff("number").with("dossier.id", 7)]);
    let early = ["text", "number", "free"].map(|id| format!("{id},,2015-03-31\n")).concat();
    site.folder.write("events.csv", format!("record,dossier,date\n,7,2026-01-31\n{early}"));
    site.dispono("event left --file events.csv").exits(1).says("matches more than one dossier");
    assert_eq!(["text", "number", "free"].map(|id| left(&site, id).is_some()), [false, false, true]);
}

#[test]
fn bad_rows_create_no_index_if_they_repeat_a_dossier_or_no_row_is_good() {
    let site = site_with(&["a", "d1"]);
    let indexes = || site.db.command(doc! { "listIndexes": "documents" }).get("cursor").cloned();
    let before = indexes();
    let repeated = ",D,soon\n".repeat(1001) + "a,,2015-03-31";
    for rows in [repeated, (0..1001).map(|n| format!(",D{n},soon\n")).collect()] {
        site.folder.write("events.csv", format!("record,dossier,date\n{rows}"));
        site.dispono("event left --file events.csv").exits(1).says("1001  not recorded");
        assert_eq!(indexes(), before);
    }
    assert!(left(&site, "a").is_some());
}
