//! The pages that are printed, signed and filed.

use bson::doc;
use calamine::{Reader, Xlsx};

use crate::support::*;

const SIZES: [&str; 2] = ["A4", "Letter"];

/// `count` due notes, spread over `series` schedules with long names.
fn site_with(count: usize, series: usize) -> Site {
    let long = "The Honourable Society for the Keeping of Records ".repeat(3);
    let site = Site::mapped(&format!(
        "[paperwork]\norganisation = {long:?}\nauthority = {long:?}\n\
         [collections.notes]\ndate = \"at\"\ncreated = \"at\"\nclass = \"kind\"\nevidence = \"compact\""
    ));
    let row = |n| {
        format!(
            "S-{n:02},k{n},Series {n} of correspondence with suppliers,created,1y,destroy,Tax Act section {n}\n"
        )
    };
    site.folder.write(
        "policies/schedule.csv",
        "id,classes,title,trigger,period,action,authority\n".to_owned()
            + &String::from_iter((0..series).map(row)),
    );
    let at = |n: usize| date(&format!("{}-03-03", 2001 + n % 7));
    site.db.insert(
        "notes",
        (0..count).map(
            |n| doc! { "_id": format!("=note-{n:018}"), "kind": format!("k{}", n % series), "at": at(n) },
        ),
    );
    site
}

#[test]
fn a_certificate_opens_with_one_page_to_sign_and_has_a_compact_annex() {
    let site = site_with(2548, 3);
    site.run().exits(0);
    let issue = |flags: &str| {
        site.dispono(&format!("certificate --from 2020-01-01 --json {flags}"))
            .exits(0)
            .of_kind("certificate")
            .remove(0)
    };
    let number = issue("")["number"].as_str().unwrap().to_owned();
    for size in SIZES {
        let sheets = site.folder.print("certificate.html", size);
        for words in [
            &number,
            "Honourable Society",
            "S-02",
            "Tax Act section 2",
            "2001-03-03",
            "2007-03-03",
            "849",
            "2,548",
            "Deleted",
            "None required",
            "Witnessed by",
        ] {
            assert!(sheets[0].contains(words), "no {words:?} in {}", sheets[0]);
        }
        assert!(sheets.len() <= 30 && !sheets[0].contains("note-"), "{} pages", sheets.len());
        assert_eq!(sheets.concat().matches("=note-").count(), 2548);
    }
    let mut workbook: Xlsx<_> = calamine::open_workbook(site.folder.path("certificate.annex.xlsx")).unwrap();
    let cells = workbook.worksheet_range("Records").unwrap();
    assert!(cells.height() == 2549 && workbook.worksheet_formula("Records").unwrap().is_empty());
    let first = Vec::from_iter(
        cells
            .rows()
            .find(|row| row[2] == "=note-000000000000000001")
            .unwrap()
            .iter()
            .map(ToString::to_string),
    );
    assert_eq!(
        [&first[0], &first[5], &first[8], &first[9], &first[11]],
        [&number, "S-01", "2002-03-03", "2003-03-03", "Deleted"]
    );
}

#[test]
fn the_signatures_stay_on_the_first_page_however_many_series_there_are() {
    let site = site_with(60, 30);
    site.dispono("review destruction-list").exits(0);
    site.run().exits(0);
    site.dispono("certificate --from 2020-01-01 --number 2031/17 --organisation '<b>Acme'")
        .exits(0)
        .says("Its number is 2031/17");
    for (page, size) in
        ["certificate.html", "destruction-list.html"].into_iter().flat_map(|it| SIZES.map(|size| (it, size)))
    {
        let sheets = site.folder.print(page, size);
        assert!(
            sheets[0].matches("Signature").count() == 2 && sheets[0].contains("more series"),
            "{}",
            sheets[0]
        );
        assert!(sheets[1..].concat().contains("Tax Act section 29"));
        assert_eq!(sheets[0].contains("<b>Acme"), page == "certificate.html");
    }
}

#[test]
fn the_report_prints_its_numbers_whole_and_no_backticks() {
    let site = Site::new();
    site.add([record("a").held(), record("b").with(ACTION, "review"), record("c").with(ACTION, "shred")]);
    site.add((0..1200).map(|n| record(&n.to_string()).without_versions().with(DUE, days_ago(-40))));
    site.dispono("report").exits(0);
    let text = site.folder.print("report.html", "A4").concat();
    assert!(text.contains("1,200") && text.contains("“shred”") && !text.contains('`'), "{text}");
}
