//! Dates that stand for "none", and ids that a spreadsheet has rounded.

use std::io::{Cursor, Write};

use bson::{DateTime, bson, doc};
use rust_xlsxwriter::{Format, Workbook};

use crate::support::*;

const MANIFEST: &str = r#"
timezone = "Europe/Rome"
events = ["settled"]
attributes.born = { path = "born", type = "datetime", optional = true, log = true }
"#;
const SETTLED: &str = "lifecycle.events.settled";

fn site() -> Site {
    let site = Site::new();
    site.folder.write("policies/bundle.toml", MANIFEST);
    site
}

fn with_the_event(site: &Site) -> Vec<String> {
    let found = site.db.find("documents", doc! { SETTLED: { "$exists": true } });
    found.iter().map(|it| it.get_str("registrationNumber").unwrap().to_owned()).collect()
}

#[test]
fn a_placeholder_is_an_error_wherever_a_date_is_read() {
    let (site, mut ids) = (site(), Vec::new());
    for path in ["createdAt", SETTLED, "born"] {
        let zeros = ["0001-01-01", "1601-01-01", "1753-01-01", "1899-12-30", "1904-01-01", "1970-01-01"];
        let others = [0, -5 * 3_600_000, 1_700_000_000].map(|millis| bson!(DateTime::from_millis(millis)));
        for value in zeros.map(|day| bson!(day)).into_iter().chain(others) {
            ids.push(format!("{path}-{}", ids.len()));
            site.add([record(&ids[ids.len() - 1]).with(path, value)]);
        }
    }
    site.add([
        record("listed").with(SETTLED, bson!(["2015-01-01", "0001-01-01"])),
        record("unsettled").with(SETTLED, "9999-12-31"),
        record("1965").with("born", "1965-03-04").with(SETTLED, "1965-03-04"),
        record("1970").with("born", "1970-01-02").with(SETTLED, date("1970-01-31")),
    ]);
    let ran =
        site.run().exits(1).decides("listed", "error", "is a zero").decides("unsettled", "error", "9999");
    ids.iter().fold(ran, |ran, id| ran.decides(id, "error", "is a zero"));
    assert_eq!(site.db.find("dispositions", doc! {}).len(), 2);
    site.assert_destroyed("1965");
    site.assert_destroyed("1970");
    site.assert_proven();
}

#[test]
fn an_event_takes_no_placeholder_and_replaces_one() {
    let site = site();
    site.add([record("a").with(SETTLED, "0001-01-01")]);
    for day in ["0001-01-01", "1899-12-30", "1904-01-01", "1970-01-01"] {
        site.dispono(&format!("event settled --record a --at {day}")).exits(2).says("is a zero");
    }
    site.dispono("event settled --record a --at 1970-01-15").exits(0).says("1  recorded");
}

fn in_the_1904_system(workbook: Vec<u8>) -> Vec<u8> {
    let mut archive = zip::ZipArchive::new(Cursor::new(workbook)).unwrap();
    let mut copy = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for n in 0..archive.len() {
        let part = archive.by_index(n).unwrap();
        let name = part.enclosed_name().unwrap();
        copy.start_file_from_path(name, zip::write::SimpleFileOptions::default()).unwrap();
        let text =
            std::io::read_to_string(part).unwrap().replace("<workbookPr ", "<workbookPr date1904=\"1\" ");
        copy.write_all(text.as_bytes()).unwrap();
    }
    copy.finish().unwrap().into_inner()
}

#[test]
fn a_zero_a_time_or_a_year_in_a_date_cell_is_no_date_in_either_date_system() {
    let (mut workbook, day) = (Workbook::new(), Format::new().set_num_format("yyyy-mm-dd"));
    let sheet = workbook.add_worksheet().write_row(0, 0, ["record", "date"]).unwrap();
    let cells = [("zero", 0.0), ("time", 0.99), ("year", 2024.0), ("real", 40_000.0)];
    for (row, (id, serial)) in (1..).zip(cells) {
        sheet.write(row, 0, id).unwrap().write_with_format(row, 1, serial, &day).unwrap();
    }
    let usual = workbook.save_to_buffer().unwrap();
    for (bytes, real) in [(usual.clone(), "2009-07-05"), (in_the_1904_system(usual), "2013-07-06")] {
        let site = site();
        site.add(cells.map(|(id, _)| record(id)));
        site.folder.write("events.xlsx", bytes);
        site.dispono("event settled --file events.xlsx").exits(1).says("is a zero").says("3  not recorded");
        assert_eq!(with_the_event(&site), ["INV-real"]);
        site.log().says(real);
    }
}

#[test]
fn an_id_that_a_spreadsheet_has_rounded_does_not_reach_its_neighbour() {
    let site = site();
    let numbered = |name, id: i64| record(name).with("_id", id);
    site.add([
        numbered("meant", 4_000_123_412_341_234),
        numbered("neighbour", 4_000_123_412_341_230),
        numbered("round", 4_000_120_000_000_000),
    ]);
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet().write_row(0, 0, ["record"]).unwrap();
    sheet.write(1, 0, 4_000_123_412_341_230.0).unwrap();
    workbook.save(site.folder.path("events.xlsx")).unwrap();
    let event = |file: &str| site.dispono(&format!("event settled --at 2020-01-01 --file {file}"));
    let from_csv = |ids: &str| {
        site.folder.write("events.csv", format!("record;notes\n{ids}"));
        event("events.csv")
    };
    event("events.xlsx").exits(1).says("store the id as text");
    for id in ["4.00012E+15", "4,00012E+15", "4000123412341230"] {
        from_csv(id).exits(1).says("a spreadsheet has rounded");
    }
    assert_eq!(with_the_event(&site), [""; 0]);
    from_csv("4000123412341234\n4000123412341230").exits(0).says("2  recorded");
    from_csv(r#"{"$numberLong":"4000120000000000"}"#).exits(0).says("1  recorded");
}
