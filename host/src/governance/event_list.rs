//! Events as people give them: on the command line, or many in a table.

use crate::base::names::same_name;
use crate::base::table::{Row, Table, TableFile};
use crate::base::{Error, Moment, Result, did_you_mean};
use crate::policy::Vocabulary;

pub const RECORD_COLUMNS: [&str; 4] = ["record", "id", "record id", "registration number"];
pub const DOSSIER_COLUMNS: [&str; 2] = ["dossier", "dossier id"];
const DATE_COLUMNS: [&str; 2] = ["date", "at"];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum TargetKind {
    Record,
    Dossier,
}

/// A record, or every record of a dossier.
pub struct Target {
    /// In the table, if it came from one.
    pub line: Option<usize>,
    pub scope: TargetKind,
    /// As typed.
    pub id: String,
}

/// That an event happened.
pub struct Notice {
    pub target: Target,
    pub event: String,
    pub date: Moment,
}

#[derive(Default)]
pub struct List {
    pub notices: Vec<Notice>,
    /// Each with its line.
    pub bad_rows: Vec<(usize, Error)>,
    /// What the bad rows name.
    pub in_doubt: Vec<Target>,
}

/// The name under which the bundle's rules and schedules look for it.
pub fn event_name(typed: &str, vocabulary: &Vocabulary) -> Result<String> {
    let known: Vec<&str> = vocabulary.events.iter().map(String::as_str).collect();
    let alike = known.iter().find(|name| same_name(typed, name));
    known.iter().find(|name| **name == typed).or(alike).map(ToString::to_string).ok_or_else(|| {
        let hint = "an event is a trigger in `schedule.csv`, or is listed under `events` in `bundle.toml`";
        Error::input(format!("the bundle knows no event `{typed}`"))
            .hint(format!("{} ({hint})", did_you_mean(typed, &known)))
    })
}

pub fn event_date(typed: &str, vocabulary: &Vocabulary) -> Result<Moment> {
    let cause = match vocabulary.typed_date(typed) {
        Ok(date) if date.is_at_the_end_of_time() => "stands for an event that has no date yet".into(),
        Ok(date) if date.is_a_placeholder(&vocabulary.zone) => "is a zero, and no real date".into(),
        Ok(date) => return Ok(date),
        Err(cause) => cause,
    };
    Err(Error::input(format!("the date `{typed:.40}` {cause}"))
        .hint("write `2024-03-31` or `2024-03-31T17:00:00+02:00`"))
}

/// `event` and `date` stand in for a column that the table lacks.
pub fn read(
    file: &TableFile,
    event: Option<String>,
    date: Option<Moment>,
    vocabulary: &Vocabulary,
) -> Result<List> {
    let known = [&RECORD_COLUMNS[..], &DOSSIER_COLUMNS, &DATE_COLUMNS, &["event"]].concat();
    let table = Table::open(file, &known)?;
    let (records, dossiers) = (table.only_one_of(&RECORD_COLUMNS)?, table.only_one_of(&DOSSIER_COLUMNS)?);
    let (events, dates) = (table.column("event")?, table.only_one_of(&DATE_COLUMNS)?);
    if records.or(dossiers).is_none() {
        table.required("record", "name the column of ids `record` or `dossier`")?;
    }
    for (name, column, is_given) in [("event", events, event.is_some()), ("date", dates, date.is_some())] {
        if column.is_some() == is_given {
            let error =
                Error::input(format!("give the {name} either in a column `{name}` or on the command line"));
            return Err(table.at(&table.header, column, error.hint("see `dispono event --help`")));
        }
    }
    let targets = |row: &Row| -> Vec<Target> {
        let cells = [(TargetKind::Record, row.under(records)), (TargetKind::Dossier, row.under(dossiers))];
        let filled = cells.into_iter().filter(|(_, id)| !id.is_empty());
        filled.map(|(scope, id)| Target { line: Some(row.line), scope, id: id.into() }).collect()
    };
    let notice = |row: &Row| {
        table.check_width(row)?;
        table.check_id(row, records)?;
        table.check_id(row, dossiers)?;
        let Ok([target]) = <[_; 1]>::try_from(targets(row)) else {
            return Err(Error::input("a row must name either a record or a dossier"));
        };
        Ok(Notice {
            target,
            event: event.clone().map_or_else(|| event_name(row.under(events), vocabulary), Ok)?,
            date: date.map_or_else(|| event_date(row.under(dates), vocabulary), Ok)?,
        })
    };
    let mut list = List::default();
    for row in &table.rows {
        match notice(row) {
            Ok(notice) => list.notices.push(notice),
            Err(cause) => {
                list.bad_rows.push((row.line, cause));
                list.in_doubt.extend(targets(row));
            }
        }
    }
    Ok(list)
}
