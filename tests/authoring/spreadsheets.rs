//! Records and test cases in a spreadsheet.

use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};

use crate::support::*;

fn folder() -> Folder {
    let rules = format!(
        r#"{PERMIT_ALL} @id("large") @approval("legal") forbid (principal, action, resource)
           when {{ resource.attrs has amount && resource.attrs.amount.greaterThan(decimal("1000.0")) }};"#
    );
    let manifest = "date_order = \"day-first\"\n[attributes]\namount = { path = \"a.b\", type = \"decimal\", optional = true }";
    let schedule = "id,classes,trigger,period,action\nC,contract,closed,5y,destroy";
    bundle(&[("all.cedar", &rules), ("bundle.toml", manifest), ("schedule.csv", schedule)])
}

#[test]
fn records_in_a_sheet_are_decided_and_one_that_cannot_be_read_is_an_error() {
    let folder = folder();
    let rows = "a;contract;03/04/2010;12,5;;x\nb;contract;2010-01-01;2000;;\nc;contract;;;;\nd;contract;2010-01-01;;Case 1;\ne;contract;2010-01-01;1.500;;";
    let eval = |header: &str| {
        folder
            .write("r.csv", format!("Samples\n\n{header}\n{rows}"))
            .dispono("policy eval policies r.csv --json")
    };
    let ran = eval("ID;Class;Closed;Amount;Holds;Title")
        .exits(1)
        .says("reads no column `Title`")
        .says("line 8: `1.500` is not a number");
    assert_eq!(ran.decision("a")["due"], "2015-04-03T00:00:00Z");
    ran.decides("a", "dispose", "")
        .decides("b", "needs_approval", "")
        .decides("c", "retain", "")
        .decides("d", "blocked", "Case 1");
    eval("ID;Class;Clsoed;Amount;Holds;Title").exits(2).says("did you mean `closed`?");
    eval("ID;Class;Closed;Amount;Hold;Title").exits(2).says("did you mean `holds`?");
    folder
        .write("r.csv", "id,class,events.closed\na,contract,2010-01-01")
        .dispono("policy diff policies policies r.csv")
        .exits(0);
}

#[test]
fn cases_in_a_sheet_pass_and_fail_as_written_ones_do() {
    let folder = folder();
    let cases = "Name,Class,Closed,Amount,As of,Expect,Due,Roles,Notes\nGoes,contract,2010-01-01,5,2020-01-01,dispose,2015-01-01,,x\n\
        Large,contract,2010-01-01,5000,2020-01-01,Needs approval,,legal,\nOpen,contract,,,2020-01-01,retain,none,,";
    folder
        .write("policies/tests/cases.csv", cases)
        .write("policies/tests/samples.csv", "id,class\na,contract");
    folder
        .dispono("policy test policies")
        .exits(0)
        .says("3 passed")
        .says("samples.csv:1: no cases were read");
    folder.write("policies/tests/cases.csv", cases.replace("2015-01-01", "2014-01-01"));
    folder.dispono("policy test policies").exits(1).says("FAIL  Goes  (policies/tests/cases.csv:2)");
    folder.write("policies/tests/cases.csv", cases.replace("Roles", "Approvers"));
    folder.dispono("policy test policies").exits(2).says("no column `Approvers`");

    let (mut workbook, as_date) = (Workbook::new(), Format::new().set_num_format("d/m/yy"));
    let sheet = workbook.add_worksheet().write_row(1, 0, ["class", "expect", "closed", "as_of"]).unwrap();
    sheet.write_row(2, 0, ["contract", "retain"]).unwrap();
    for (column, year) in [(2, 2010), (3, 2014)] {
        sheet.write_with_format(2, column, ExcelDateTime::from_ymd(year, 1, 2).unwrap(), &as_date).unwrap();
    }
    workbook.save(folder.path("cases.xlsx")).unwrap();
    folder.dispono("policy test policies cases.xlsx").exits(0).says("1 passed");
}
