//! `schedule import`.

use std::collections::HashMap;
use std::fs;

use jiff::{Span, civil::date as day};
use rust_xlsxwriter::{ExcelDateTime, Format, Formula, Workbook};
use serde_json::{Value, json};

use crate::support::*;

const HEADER: &str = "id,title,classes,trigger,cutoff,period,action,approval,authority,status,deadline";

fn written(folder: &Folder) -> String {
    folder.imported(HEADER).join("\n") + "\n"
}

fn permitting_all() -> Folder {
    bundle(&[("all.cedar", PERMIT_ALL), ("bundle.toml", "fiscal_year_start = \"10-01\"")])
}

#[test]
fn naras_layout_needs_no_mapping() {
    let sheet = "GRS ID,Record Title,Disposition,Retention (Years),Retention Type,Event Type (General),\
        Longer Retention Authorized?,Disposition Authority,Superseded by,,\n\
        X 1.010,Logs,Temporary,6m,Creation_Age,,No,A-1 ,\n\
        X 1.020,Cases,Temporary,3,Event_Age,Final action ,Yes,,\n\
        X 1.030,Budgets,Temporary,6,Event_Age,End of FY,N/A,,\n\
        X 1.040,Charters,Permanent,15,Creation_Age,,Yes,,\n\
        X 1.050,Drafts,Temporary,4-7,Creation_Age,,Yes,,\n\
        X 1.060,Old,N/A,NA,N/A,N/A,N/A,,A-2\n";
    let folder = permitting_all();
    folder
        .write("grs.csv", sheet)
        .import("grs.csv")
        .exits(1)
        .says("line 6  X 1.050  `4-7`")
        .says("fiscal_year_start");
    let expected = "X 1.010,Logs,,created,,6 months,destroy,,A-1,,yes\n\
        X 1.020,Cases,,final_action,,3y,destroy,,,,\n\
        X 1.030,Budgets,,created,fiscal-year,6y,destroy,,,,\n\
        X 1.040,Charters,,,,,permanent,,,,\n\
        X 1.050,Drafts,,created,,4-7,destroy,,,unresolved,\n\
        X 1.060,Old,,,,,,,,superseded,\n";
    assert_eq!(written(&folder), expected);
    folder.dispono("policy check policies").exits(0).says("resolved: `X 1.050`");
}

#[test]
fn rows_that_cannot_be_computed_are_listed_kept_and_never_due() {
    let sheet = "No.;Keep;Kind;Then\n007;7;a;Delete\n1.10;6m;b;Delete\n;3;c;Delete\nD;3;d;Archive\n";
    let folder = permitting_all();
    let mapping = "--column id=No. --column period=keep --column classes=Kind --column action=Then --default 'trigger=Date created'";
    let ran =
        folder.write("ours.csv", sheet).import(&format!("ours.csv {mapping} --unit years --json")).exits(1);
    assert_eq!(ran.of_kind("unresolved").iter().map(|row| &row["line"]).collect::<Vec<_>>(), [3, 4, 5]);
    assert!(
        written(&folder)
            .starts_with("007,,a,created,,7y,destroy,,,,\n1.10,,b,created,,6m,destroy,,,unresolved,\n")
    );
    let decided = folder.eval(["a", "b", "c", "d"].map(unscheduled)).exits(0).decides("a", "dispose", "");
    ["b", "c", "d"].iter().fold(decided, |ran, id| ran.decides(id, "retain", "Never due"));
}

#[test]
fn no_cell_becomes_a_formula_and_ids_survive_the_trip() {
    let folder = permitting_all();
    folder
        .write("ours.csv", "id,title,trigger,period,action\n-1,=1+1,created,1y,destroy")
        .import("ours.csv")
        .exits(0);
    let once = written(&folder);
    assert!(once.starts_with("'-1,'=1+1,"));
    folder.eval([unscheduled("a").with(SCHEDULE, "-1")]).decides("a", "dispose", "");
    folder.import("policies/schedule.csv").exits(0);
    assert_eq!(written(&folder), once);
}

#[test]
fn a_mistake_is_named_and_nothing_is_overwritten() {
    let folder = permitting_all();
    folder
        .write("ours.csv", "id,trigger,period,action\nA,created,1y,destroy")
        .write("policies/schedule.csv", "edited");
    folder.write("short.csv", "id,Years\nA,1").write("text.xlsx", "id").write("old.xls", "");
    fs::File::create(folder.path("huge.csv")).unwrap().set_len((64 << 20) + 1).unwrap();
    for (arguments, words) in [
        ("ours.csv", "replace it with `--force`"),
        ("ours.csv --force --column peroid=Years", "did you mean `period`?"),
        ("ours.csv --force --column title=Name", "ours.csv:1: there is no column `Name`"),
        ("short.csv --force", "`--default trigger=VALUE`"),
        ("text.xlsx --force", "it is not an xlsx file"),
        ("old.xls --force", "save it as xlsx"),
        ("huge.csv --force", "at most 64 MiB"),
    ] {
        folder.import(arguments).exits(2).says(words);
    }
    assert_eq!(fs::read(folder.path("policies/schedule.csv")).unwrap(), b"edited");
    folder.import("ours.csv --force").exits(0);
}

#[test]
fn a_workbook_gives_its_ids_as_written_or_says_that_it_cannot() {
    let folder = permitting_all();
    let save = |names: &[&str], change: &dyn Fn(&mut rust_xlsxwriter::Worksheet)| {
        let mut workbook = Workbook::new();
        workbook.add_worksheet().write(0, 0, "Cover page").unwrap();
        for name in names {
            let sheet = workbook.add_worksheet().set_name(*name).unwrap();
            sheet
                .write(0, 1, "Our schedule")
                .unwrap()
                .write_row(2, 1, ["ID", "Trigger", "Period", "Action"])
                .unwrap();
            sheet.write_row(3, 1, ["1.10", "Created", "18 months", "Destroy"]).unwrap();
            sheet
                .write_row(5, 1, ["", "closed", "", "review"])
                .unwrap()
                .write(5, 1, 120)
                .unwrap()
                .write(5, 3, 7)
                .unwrap();
            change(sheet);
        }
        workbook.save(folder.path("ours.xlsx")).unwrap();
    };
    save(&["Schedule"], &|_| {});
    folder.import("ours.xlsx --unit years").exits(0);
    assert_eq!(written(&folder), "1.10,,,created,,18 months,Destroy,,,,\n120,,,closed,,7y,review,,,,\n");

    save(&["Schedule"], &|sheet| {
        sheet.write(2, 5, "Approval").unwrap().merge_range(3, 5, 5, 5, "legal", &Format::new()).unwrap();
    });
    folder.import("ours.xlsx --unit years --force").exits(0).says("will wait for: `closed`");
    assert_eq!(written(&folder).matches(",legal,").count(), 2);
    save(&["Schedule"], &|sheet| drop(sheet.write(3, 3, Formula::new("=NA()").set_result("#N/A"))));
    folder.import("ours.xlsx").exits(2).says("ours.xlsx:4: a cell has an error");

    save(&["Old", "New"], &|sheet| drop(sheet.write(2, 5, if sheet.name() == "Old" { "Title" } else { "" })));
    folder.import("ours.xlsx --unit years").exits(2).says("more than one sheet").says("`Old`, `New`");
    folder.import("ours.xlsx --unit years --sheet new --force").exits(0);
    save(&["Schedule"], &|sheet| drop(sheet.write(3, 1, 1.1)));
    folder
        .import("ours.xlsx")
        .exits(2)
        .says("ours.xlsx:4: the spreadsheet made a date or a number of the id `1.1`");
    let (date, as_date) =
        (ExcelDateTime::from_ymd(2024, 1, 10).unwrap(), Format::new().set_num_format("m-d"));
    save(&["Schedule"], &|sheet| drop(sheet.write_with_format(3, 1, &date, &as_date)));
    folder.import("ours.xlsx").exits(2).says("the id `2024-01-10`");
    save(&["Schedule"], &|sheet| drop(sheet.write(1_000_000, 16_000, "stray")));
    folder.import("ours.xlsx").exits(2).says("ours.xlsx:1000001: `stray` is in a column that has no name");
    save(&["Schedule"], &|sheet| drop(sheet.write_column(9, 0, vec!["x".repeat(30_000); 9000])));
    folder.import("ours.xlsx").exits(2).says("larger than 256 MiB");
}

/// Each row's due date is worked out here from NARA's own cells, and compared with Dispono's.
#[test]
#[ignore = "needs NARA_GRS_CSV: NARA's General Records Schedules, Transmittal 36, as CSV"]
fn every_row_of_naras_real_file_is_read_rightly() {
    let (path, folder) = (std::env::var("NARA_GRS_CSV").unwrap(), permitting_all());
    let ran = folder.import(&format!("'{path}' --json")).exits(1);
    let counts = ["rows", "computable", "unresolved", "permanent", "superseded"]
        .map(|it| ran.of_kind("import")[0][it].clone());
    assert_eq!(counts, [308, 250, 49, 5, 4]);
    let rows_of = |text: String| -> Vec<HashMap<String, String>> {
        let mut reader = csv::ReaderBuilder::new().trim(csv::Trim::All).from_reader(text.as_bytes());
        reader.deserialize().map(Result::unwrap).collect()
    };
    let mut theirs = rows_of(fs::read_to_string(&path).unwrap());
    theirs.retain(|row| !row["GRS ID"].is_empty());
    let ours = folder.table("policies/schedule.csv");
    assert_eq!(ours.iter().filter(|row| row["deadline"] == "yes").count(), 64);

    let (created, happened) = (day(2001, 11, 15).at(0, 0, 0, 0), day(2003, 2, 10).at(0, 0, 0, 0));
    let record = |row: &HashMap<String, String>| {
        let event =
            format!("lifecycle.events.{}", row["Event Type (General)"].to_lowercase().replace(' ', "_"));
        let record = unscheduled(&row["GRS ID"]).with(SCHEDULE, &row["GRS ID"]);
        record.with("createdAt", format!("{created}Z")).with(&event, format!("{happened}Z")).document
    };
    folder.write("records.json", export(theirs.iter().map(record)));
    let decided = folder.dispono("policy eval policies records.json --as-of 2999-01-01 --json").lines();
    assert_eq!([ours.len(), decided.len()], [308; 2]);
    let listed: Vec<Value> = ran.of_kind("unresolved").iter().map(|row| row["id"].clone()).collect();
    for ((theirs, ours), decided) in theirs.iter().zip(&ours).zip(decided) {
        let cell = |name: &str| theirs[name].as_str();
        assert_eq!([&ours["id"], &ours["authority"]], [cell("GRS ID"), cell("Disposition Authority")]);
        let start = match (cell("Retention Type"), cell("Event Type (General)")) {
            (_, "End of FY") => day(2002, 10, 1).at(0, 0, 0, 0),
            ("Creation_Age", _) => created,
            _ => happened,
        };
        let period = cell("Retention (Years)");
        let period = format!("{period}y").parse::<Span>().or(period.replace('m', "mo").parse());
        let expected = match (cell("Disposition"), cell("Superseded by"), period) {
            ("Temporary", "", Ok(period)) => json!(["dispose", "everything", format!("{}Z", start + period)]),
            ("Temporary", "", Err(_)) => json!(["retain", "dispono:unresolved", null]),
            ("Permanent", "", _) => json!(["retain", "dispono:permanent", null]),
            _ => json!(["error", "dispono:unreadable", null]),
        };
        assert_eq!(json!([decided["decision"], decided["rules"][0], decided["due"]]), expected, "{theirs:?}");
        assert_eq!(listed.contains(&decided["id"]), expected[1] == "dispono:unresolved");
    }
}
