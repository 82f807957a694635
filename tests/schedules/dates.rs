//! From a record and `schedule.csv` to a due date and an action.

use bson::{DateTime, bson};
use serde_json::{Value, json};

use crate::support::*;

fn scheduled(rows: &str) -> Folder {
    let schedule = format!("id,classes,trigger,cutoff,period,action,approval,status,deadline\n{rows}");
    bundle(&[
        ("all.cedar", PERMIT_ALL),
        ("schedule.csv", &schedule),
        ("bundle.toml", "fiscal_year_start = \"10-01\""),
    ])
}

#[test]
fn the_first_due_date_is_counted_on_the_bundles_calendar() {
    for (zone, created, rule, due) in [
        ("UTC", "2020-01-01", ",7 years", "2027-01-01T00:00:00Z"),
        ("UTC", "2020-02-29", ",1y", "2021-03-01T00:00:00Z"),
        ("UTC", "2012-01-01", "year,5y", "2018-01-01T00:00:00Z"),
        ("UTC", "2019-10-01", "fiscal-year,6y", "2026-10-01T00:00:00Z"),
        ("Europe/Rome", "2019-12-31T23:30:00Z", "year,1y", "2021-12-31T23:00:00Z"),
    ] {
        let folder = scheduled(&format!("S,a,created,{rule},destroy"));
        folder.write("policies/bundle.toml", format!("timezone = {zone:?}\nfiscal_year_start = \"10-01\""));
        assert_eq!(folder.eval([unscheduled("a").with("createdAt", created)]).decision("a")["due"], due);
        let eval = |as_of: DateTime| {
            folder.dispono(&format!(
                "policy eval policies records.json --json --as-of {}",
                as_of.try_to_rfc3339_string().unwrap()
            ))
        };
        let due = DateTime::parse_rfc3339_str(due).unwrap();
        eval(due).decides("a", "dispose", "");
        eval(DateTime::from_millis(due.timestamp_millis() - 1)).decides("a", "retain", "Not due");
    }
}

#[test]
fn no_other_date_stands_in_for_an_event() {
    let others = bson!({ "opened": date("2001-01-01"), "closed": null });
    let record = unscheduled("a").with(DUE, date("2002-01-01")).with("lifecycle.events", others);
    let ran = scheduled("S,a,closed,,0,destroy").eval([record]).exits(0);
    assert_eq!(
        ran.decides("a", "retain", "Waiting for the event `closed`").decision("a")["due"],
        Value::Null
    );
}

#[test]
fn of_several_dates_or_schedules_the_latest_counts() {
    let folder = scheduled(
        "ONE,both,created,,1y,destroy\nFIVE,both,created,,5y,destroy\nEVENT,events,Closed,,1y,destroy",
    );
    let ran = folder.eval([
        unscheduled("events")
            .with("lifecycle.events.closed", bson!(["2012-01-01", date("2014-01-01"), "2013-01-01"])),
        unscheduled("both"),
        unscheduled("named").with(SCHEDULE, bson!(["five", "ONE"])),
        unscheduled("waits").with(SCHEDULE, bson!(["FIVE", "EVENT"])),
    ]);
    for id in ["events", "both", "named"] {
        assert_eq!(ran.decision(id)["due"], "2015-01-01T00:00:00Z", "{id}");
    }
    assert_eq!(ran.decision("named")["facts"]["schedules"], json!(["FIVE", "ONE"]));
    ran.exits(0).decides("waits", "retain", "Waiting for the event");
}

#[test]
fn a_record_must_be_free_to_go_under_each_of_its_schedules() {
    let folder = scheduled("ONE,a,created,,1y,destroy\nFIVE,a,created,,5y,destroy");
    let about = |id| {
        format!(
            r#"(principal, action, resource) when {{ resource has schedule && resource.schedule == "{id}" }};"#
        )
    };
    for (rules, outcome) in [
        (format!("{PERMIT_ALL} forbid {}", about("ONE")), "retain"),
        (format!("permit {}", about("FIVE")), "retain"),
        (format!("permit {} permit {}", about("FIVE"), about("ONE")), "dispose"),
    ] {
        folder.write("policies/all.cedar", rules).eval([unscheduled("a")]).decides("a", outcome, "");
    }
}

#[test]
fn the_later_date_and_the_stricter_action_win() {
    let folder = scheduled(
        "D,,created,,5y,destroy\nR,,created,,5y,review\nA,,created,,5y,destroy,\"legal, tax\"\nP,,,,,permanent",
    );
    for (schedule, stored_due, stored_action, outcome, due, roles) in [
        ("D", "2012-01-01", "destroy", "dispose", json!("2015-01-01T00:00:00Z"), Value::Null),
        ("D", "2030-01-01", "destroy", "retain", json!("2030-01-01T00:00:00Z"), Value::Null),
        ("D", "2012-01-01", "permanent", "retain", json!("2015-01-01T00:00:00Z"), Value::Null),
        ("D", "2012-01-01", "shred", "error", json!("2015-01-01T00:00:00Z"), Value::Null),
        ("R", "2012-01-01", "destroy", "needs_approval", json!("2015-01-01T00:00:00Z"), json!(["reviewer"])),
        ("R", "2012-01-01", "transfer", "retain", json!("2015-01-01T00:00:00Z"), Value::Null),
        (
            "A",
            "2012-01-01",
            "review",
            "needs_approval",
            json!("2015-01-01T00:00:00Z"),
            json!(["legal", "reviewer", "tax"]),
        ),
        ("P", "2012-01-01", "destroy", "retain", Value::Null, Value::Null),
    ] {
        let record =
            unscheduled("a").with(SCHEDULE, schedule).with(DUE, stored_due).with(ACTION, stored_action);
        let line = folder.eval([record]).decision("a");
        assert_eq!(
            [&line["decision"], &line["due"], &line["roles"]],
            [&json!(outcome), &due, &roles],
            "{line}"
        );
    }
}

#[test]
fn a_schedule_that_cannot_be_applied_keeps_the_record() {
    let rows = "OLD,\"old, renewed\",created,,1y,destroy,,superseded\nNEW,renewed,created,,1y,destroy\nOPEN,open,,,4-7,,,unresolved";
    let renewed = |id| unscheduled(id).with("class", "Renewed");
    scheduled(rows)
        .eval([
            record("unknown"),
            record("named-old").with(SCHEDULE, "OLD"),
            unscheduled("old"),
            unscheduled("open").with(DUE, "2012-01-01"),
            unscheduled("unlisted"),
            record("stored").without(SCHEDULE),
            renewed("renewed"),
            renewed("undated").without("createdAt"),
            renewed("zero").with("createdAt", DateTime::from_millis(0)),
            renewed("seconds").with("createdAt", DateTime::from_millis(1_700_000_000)),
            renewed("year-one").with("createdAt", "0001-01-01"),
            renewed("1965").with("createdAt", "1965-01-01"),
        ])
        .exits(1)
        .decides("unknown", "error", "its schedule `FIN-10` is not in `schedule.csv`")
        .decides("named-old", "error", "its schedule `OLD` is superseded")
        .decides("old", "error", "its schedule `OLD` is superseded")
        .decides("open", "retain", "Never due: schedule `OPEN` is unresolved")
        .decides("unlisted", "error", "no schedule applies to its class `unlisted`")
        .decides("stored", "dispose", "")
        .decides("renewed", "dispose", "")
        .decides("undated", "error", "creation date, which is missing")
        .decides("zero", "error", "a zero")
        .decides("seconds", "error", "seconds read as milliseconds")
        .decides("year-one", "error", "a zero")
        .decides("1965", "dispose", "");
}

#[test]
fn a_schedule_is_read_however_it_was_saved() {
    let clean = "id,classes,trigger,cutoff,period,action,approval\nS,a,closed,fiscal-year,7y,destroy,legal\n";
    let decide = |saved: &[u8]| {
        let folder = scheduled("");
        let record = unscheduled("a").with("lifecycle.events.closed", "2010-01-01");
        let line = folder.write("policies/schedule.csv", saved).eval([record]).exits(0).decision("a");
        json!([line["decision"], line["due"], line["roles"]])
    };
    for saved in [
        clean.to_owned(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\r"),
        format!("sep=;\n{}", clean.replace(',', ";")),
        clean.replace(',', " \t "),
        format!("Our schedule, by id\n,,,\n\n{}", clean.replace('\n', ",,\n,,,\n\n")),
        "Action,Notes,PERIOD,Cut off,Trigger,Approval,Classes,ID\nDESTROY,\"a\nb\",7 YEARS,Fiscal Year,CLOSED,legal,A,s".into(),
    ] {
        assert_eq!(decide(saved.as_bytes()), json!(["needs_approval", "2017-10-01T00:00:00Z", ["legal"]]), "{saved:?}");
    }
}

#[test]
fn a_bad_schedule_is_refused_with_its_line_and_a_hint() {
    for (row, words, hint) in [
        ("S,,created,,6m,destroy", "`6m` could mean minutes or months", "18 months"),
        ("S,,created,,7,destroy", "`7` has no unit", "7y"),
        ("S,,created,,,destroy", "the row has no `period`", "unresolved"),
        ("S,,,,7y,destroy", "`` is not a trigger", "`created`"),
        ("S,,a.b,,7y,destroy", "`a.b` is not a trigger", "`created`"),
        ("S,,created,yearly,7y,destroy", "`yearly` is not a known `cutoff`", "`fiscal-year`"),
        ("S,,created,,7y,archive", "`archive` is not a known `action`", "`transfer`"),
        ("S,,created,,7y,", "the row has no `action`", "`destroy`"),
        ("S,,created,,7y,destroy,,draft", "`draft` is not a known `status`", "`superseded`"),
        ("S,,created,,7y,destroy,,?", "`?` is not a known `status`", "`superseded`"),
        ("S,,created,,7y,Destroy?", "`Destroy?` is not a known `action`", "`destroy`"),
        ("S,,End of year,,7y,destroy", "`End of year` is not a trigger", "`created`"),
        (
            "S,\"a,created,,30y,destroy\nT,\"b\",created,,30d,destroy",
            "a double quote is never closed",
            "close it",
        ),
        ("id,trigger,period,action", "this row looks like a header, and so does line 1", "one table"),
        (",,created,,7y,destroy", "the row has no `id`", "give it one"),
        ("first,,created,,7y,destroy", "two schedules have the id `first`", "its own"),
        ("S,,created,,7y,destroy,,,,slipped", "`slipped` is in a column that has no name", "double quotes"),
        (
            "S,,created,,7y,destroy,\"legal\nT,,created,,9y,destroy",
            "a double quote is never closed",
            "close it",
        ),
    ] {
        scheduled(&format!("FIRST,\"a\r\nb\",created,,1y,destroy\r\n\r\n{row}"))
            .is_refused(&format!("schedule.csv:5: {words}"), hint);
    }
    for (text, words, hint) in [
        ("id,trigger,period,action,aproval", "unknown column `aproval`", "did you mean `approval`?"),
        ("id,trigger,period,action,Period", "two columns `period`", "keep one"),
        ("id,trigger,action", "there is no column `period`", "a schedule needs"),
        (
            "id,trigger,period,action\nA,,,permanent\nid,trigger,period,action,title",
            ":1: this row looks like a header",
            "one table",
        ),
        ("", "rows is a header", "`trigger`"),
        (
            "id,trigger,cutoff,period,action\nS,created,fiscal-year,1y,destroy",
            "when the fiscal year starts",
            "10-01",
        ),
    ] {
        bundle(&[("all.cedar", PERMIT_ALL), ("schedule.csv", text)]).is_refused(words, hint);
    }
    scheduled("")
        .write("policies/schedule.csv", b"id,trigger,period,action\ncaf\xe9")
        .is_refused("schedule.csv", "UTF-8");
}

#[test]
fn accents_match_however_they_are_encoded() {
    let record =
        unscheduled("a").with("class", "D\u{e9}compte").with("lifecycle.events.pay\u{e9}", "2020-01-01");
    let ran = scheduled("S,de\u{301}compte,paye\u{301},,\u{ff17}y,destroy").eval([record]).exits(0);
    assert_eq!(ran.decision("a")["due"], "2027-01-01T00:00:00Z");
}
