//! The queue's round trip through a spreadsheet.

use bson::oid::ObjectId;
use bson::{Bson, doc};

use crate::support::*;

/// A list, as a spreadsheet holds it.
struct Sheet(Vec<Vec<String>>);

impl Sheet {
    fn export(site: &Site, user: &str, flags: &str) -> Self {
        site.by(user, &format!("review list --csv queue.csv --force {flags}")).exits(0);
        let mut reader =
            csv::ReaderBuilder::new().has_headers(false).from_path(site.folder.path("queue.csv")).unwrap();
        Self(reader.records().map(|row| row.unwrap().iter().map(String::from).collect()).collect())
    }

    fn column(&self, name: &str) -> usize {
        self.0[0].iter().position(|cell| cell == name).unwrap()
    }

    fn row(&mut self, id: &str) -> &mut Vec<String> {
        let column = self.column("id");
        self.0.iter_mut().rfind(|row| row[column] == format!("{id:?}")).unwrap()
    }

    fn fill(&mut self, id: &str, cells: &[(&str, &str)]) -> &mut Self {
        for (name, text) in cells {
            let column = self.column(name);
            self.row(id)[column] = text.to_string();
        }
        self
    }

    fn fill_all(&mut self, decision: &str) -> &mut Self {
        let column = self.column("decision");
        self.0[1..].iter_mut().for_each(|row| row[column] = decision.into());
        self
    }

    /// With another separator, a title, and the rows in another order.
    fn save(&self, site: &Site) {
        let mut writer = csv::WriterBuilder::new()
            .delimiter(b';')
            .flexible(true)
            .from_path(site.folder.path("queue.csv"))
            .unwrap();
        writer.write_record(["Disposals, third quarter"]).unwrap();
        self.0[..1].iter().chain(self.0[1..].iter().rev()).for_each(|row| writer.write_record(row).unwrap());
    }

    /// Whatever looks like a number becomes one.
    fn save_as_xlsx(&self, site: &Site) {
        let mut workbook = rust_xlsxwriter::Workbook::new();
        let sheet = workbook.add_worksheet();
        for (line, row) in (0..).zip(&self.0) {
            for (column, cell) in (0..).zip(row) {
                match cell.parse::<f64>() {
                    Ok(number) => sheet.write(line, column, number).unwrap(),
                    Err(_) => sheet.write(line, column, cell).unwrap(),
                };
            }
        }
        workbook.save(site.folder.path("queue.xlsx")).unwrap();
    }
}

fn site_with(ids: &[&str]) -> Site {
    let site = Site::secured(r#"grace = "0s""#);
    site.add(ids.iter().map(|id| record(id).with(ACTION, "review")));
    site
}

fn counts(ran: Ran) -> [u64; 5] {
    ["approved", "rejected", "unchanged", "left_alone", "refused"]
        .map(|it| ran.of_kind("review")[0][it].as_u64().unwrap())
}

#[test]
fn only_the_rows_that_were_seen_and_filled_in_count_and_a_bad_row_loses_no_other() {
    let kept = ["no", "blank", "changed", "typo", "undated", "swapped", "twice", "doubt", "dated"];
    let site = site_with(&[&kept[..], &["yes"]].concat());
    let mut sheet = Sheet::export(&site, "clerk", "");
    site.by("clerk", "review list --csv queue.csv").exits(2).says("may hold someone's decisions");
    site.add([record("unseen").with(ACTION, "review")]);
    site.edit("changed", doc! { "title": "Another" });
    let column = sheet.column("check");
    let check = sheet.row("blank")[column].clone();
    sheet.fill_all(" Approve ");
    let copies = ["twice", "doubt", "yes"].map(|id| sheet.row(id).clone());
    sheet.0.extend(copies);
    let rejection = [("decision", "REJECT"), ("reason", "=Keep"), ("ask again", "1 Mar 2999")];
    sheet
        .fill("no", &rejection)
        .fill("twice", &rejection)
        .fill("undated", &rejection[..2])
        .fill("dated", &rejection[2..]);
    sheet.fill("blank", &[("decision", "")]).fill("swapped", &[("check", &check)]);
    sheet.fill("typo", &[("decision", "aprove")]).fill("doubt", &[("decision", "rejct")]).save(&site);

    let ran = site.by("clerk", "review import queue.csv --json").exits(1);
    let ran = ran
        .says("has changed since the list was made")
        .says("`aprove` is no decision")
        .says("needs a `reason` and a date");
    assert_eq!(counts(ran), [1, 1, 1, 1, 9]);
    assert_eq!(counts(site.by("clerk", "review import queue.csv --json")), [0, 0, 3, 1, 9]);
    site.run().exits(0);
    site.assert_destroyed("yes");
    kept.iter().chain(&["unseen"]).for_each(|id| site.assert_intact(id));
    site.log().decides("no", "retain", "until 2999-03-01T00:00:00Z: =Keep");
}

#[test]
fn ids_survive_the_trip_and_no_cell_becomes_a_formula() {
    let site = site_with(&[]);
    let texts = [
        "007",
        "7",
        "1.10",
        "1e5",
        "=1+1",
        "@x",
        "-3",
        "'a",
        " a ",
        "a",
        "\"a\"",
        "a;=b,=c",
        "é\n\t",
        "2020-01-02",
        "",
    ];
    let others =
        [Bson::Int32(7), Bson::Int64(i64::MAX), 1.1.into(), ObjectId::new().into(), doc! { "n": 1 }.into()];
    let ids: Vec<Bson> =
        texts.map(Bson::from).into_iter().chain(others).chain([bson::Uuid::new().into()]).collect();
    site.add(ids.iter().enumerate().map(|(n, id)| {
        let one = record(&format!("n{n}"))
            .with("_id", id)
            .with(ACTION, "review")
            .with("class", "=cmd|' /C calc'!A0");
        one.with("registrationNumber", " \t+SUM(A1)").with("title", "a;@b,\"-c\n=d").with(SCHEDULE, "-1")
    }));
    let mut sheet = Sheet::export(&site, "clerk", "--field title");
    let file = std::fs::read_to_string(site.folder.path("queue.csv")).unwrap();
    assert!(file.starts_with('\u{feff}'));
    for cell in sheet
        .0
        .iter()
        .flatten()
        .map(String::as_str)
        .chain(file.split([';', '\t', '\n']).chain(file.split(',')))
    {
        assert!(!cell.trim_start().starts_with(['=', '+', '-', '@']), "{cell}");
    }
    sheet.fill_all("yes").save_as_xlsx(&site);
    assert_eq!(counts(site.by("clerk", "review import queue.xlsx --json").exits(0)), [21, 0, 0, 0, 0]);
    sheet.save(&site);
    assert_eq!(counts(site.by("clerk", "review import queue.csv --json").exits(0)), [0, 0, 21, 0, 0]);
    assert_eq!(site.run().exits(0).tally()["disposed"], 21);
}

#[test]
fn a_whole_list_is_approved_or_rejected_unless_its_rows_say_otherwise() {
    let site = site_with(&["a", "b", "c"]);
    let mut sheet = Sheet::export(&site, "clerk", "");
    let blank = Sheet(sheet.0.clone());
    sheet.fill("a", &[("decision", "approve")]).save(&site);
    let reject = "review reject --file queue.csv --reason r --until 2999-01-01 --json";
    assert_eq!(counts(site.by("clerk", reject).exits(0)), [0, 0, 0, 3, 0]);
    assert_eq!(counts(site.by("clerk", "review approve --file queue.csv --json").exits(0)), [1, 0, 0, 2, 0]);
    blank.save(&site);
    assert_eq!(counts(site.by("clerk", "review import queue.csv --json").exits(0)), [0, 0, 0, 3, 0]);
    assert_eq!(counts(site.by("clerk", "review approve --file queue.csv --json").exits(0)), [2, 0, 1, 0, 0]);
    assert_eq!(counts(site.by("clerk", reject).exits(0)), [0, 3, 0, 0, 0]);
    site.folder.write("ids.csv", "id,decision\na,approve");
    site.by("clerk", "review import ids.csv").exits(2).says("there is no column `check`");
}

#[test]
fn a_list_from_before_a_restore_is_no_review_of_it() {
    let site = site_with(&["a"]);
    site.configure(secured::ROLES);
    Sheet::export(&site, "clerk", "").fill_all("approve").save(&site);
    site.by("clerk", "review import queue.csv").exits(0);
    site.run().exits(0);
    site.by("counsel", "restore a").exits(0);
    site.by("clerk", "review import queue.csv").exits(1).says("has changed since the list was made");
}

#[test]
fn one_list_serves_two_roles_and_a_list_for_one_role_settles_which() {
    let site = site_with(&[]);
    site.policy(&format!("{PERMIT_ALL} @approval(\"legal, finance\") forbid (principal, action, resource);"));
    site.add([record("a")]);
    Sheet::export(&site, "lawyer", "").fill_all("approve").save(&site);
    for user in ["lawyer", "accountant"] {
        site.by(user, "review import queue.csv").exits(0).says("1  approved");
    }
    site.add([record("b")]);
    Sheet::export(&site, "director", "--role finance").fill_all("approve").save(&site);
    site.by("lawyer", "review import queue.csv").exits(1).says("list it again for your role");
    site.by("director", "review import queue.csv").exits(0);
    site.run().exits(0);
    site.assert_destroyed("a");
    assert_eq!(site.log().decision("b")["roles"], serde_json::json!(["legal"]));
}

#[test]
fn a_whole_list_is_not_approved_where_something_on_it_may_object() {
    let site = site_with(&["a"]);
    let mut sheet = Sheet::export(&site, "clerk", "");
    sheet.save_as_xlsx(&site);
    site.by("clerk", "review approve --file queue.xlsx").exits(2).says("a workbook can hide rows");
    sheet.fill("a", &[("reason", "No, keep it")]).save(&site);
    site.by("clerk", "review approve --file queue.csv").exits(1).says("may be an objection");
    let column = sheet.fill("a", &[("reason", ""), ("decision", "reject")]).column("decision");
    sheet.0[0][column] = "My decision".into();
    sheet.save(&site);
    site.by("clerk", "review approve --file queue.csv").exits(2).says("there is no column `decision`");
    assert_eq!(site.db.find("dispono_reviews", doc! {}), []);
}

#[test]
fn a_list_that_is_older_than_an_approval_lasts_approves_nothing() {
    let site = site_with(&["a"]);
    let mut sheet = Sheet::export(&site, "clerk", "");
    let column = sheet.column("check");
    let check = format!(
        "v1-{:x}-{}",
        date("2020-01-01").timestamp_millis(),
        sheet.0[1][column].rsplit('-').next().unwrap()
    );
    sheet.fill("a", &[("decision", "approve"), ("check", &check)]).save(&site);
    site.by("clerk", "review import queue.csv").exits(1).says("older than an approval lasts");
}

#[test]
fn a_rejection_on_a_list_voids_an_approval_even_while_a_hold_keeps_the_record() {
    let site = site_with(&["a"]);
    let rejection = [("decision", "no"), ("reason", "r"), ("ask again", "2999-01-01")];
    Sheet::export(&site, "clerk", "").fill("a", &rejection).save(&site);
    site.by("clerk", "review approve a").exits(0);
    site.hold("a");
    site.by("clerk", "review import queue.csv").exits(0);
    site.edit("a", doc! { HOLDS: [] });
    site.run().exits(0);
    site.assert_intact("a");
}

#[test]
fn an_import_shows_its_progress_on_a_terminal_only() {
    let site = site_with(&["a", "b"]);
    Sheet::export(&site, "clerk", "").fill_all("approve").save(&site);
    let config = std::fs::read_to_string(site.folder.path("dispono.toml")).unwrap();
    site.folder.write("dispono.toml", config.replace(&site.url_of("job"), &site.url_of("clerk")));
    site.folder.on_a_terminal("review import queue.csv").exits(0).says("1 of 2 rows");
    site.dispono("review import queue.csv").exits(0).never_says("1 of 2 rows");
}

#[test]
fn a_rejection_whose_id_is_ambiguous_stops_an_approval_of_what_it_could_mean() {
    let site = site_with(&["7", "other"]);
    site.add([record("number").with("_id", 7).with(ACTION, "retain")]);
    let mut sheet = Sheet::export(&site, "clerk", "");
    let copy = sheet.fill_all("approve").row("7").clone();
    sheet.0.push(copy);
    sheet.fill("7", &[("decision", "reject"), ("reason", "r"), ("ask again", "2999-01-01"), ("id", "7")]);
    sheet.save(&site);
    site.by("clerk", "review import queue.csv").exits(1).says("matches more than one record");
    site.run();
    site.assert_intact("7");
    site.assert_destroyed("other");
}
