//! From someone's spreadsheet to a `schedule.csv`. No row is dropped, and none is guessed at.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use serde::Serialize;

pub use crate::base::period::Unit;

use super::row::{COLUMNS, Cells, REQUIRED, is_among};
use super::{Action, Schedule, Status, Trigger, nara};
use crate::base::names::{folded, same_name};
use crate::base::table::{self, Row, Table};
use crate::base::{Error, Result, did_you_mean, quoted};

/// How to read a sheet. Each pair starts with the name of a column of `schedule.csv`.
#[derive(Default)]
pub struct Mapping {
    /// Each column, with the sheet's heading for it.
    pub columns: Vec<(String, String)>,
    /// Each column, with its value wherever the sheet has none.
    pub defaults: Vec<(String, String)>,
    pub unit: Option<Unit>,
    pub sheet: Option<String>,
}

#[derive(Default, Serialize)]
pub struct Imported {
    pub rows: u64,
    pub computable: u64,
    pub permanent: u64,
    pub superseded: u64,
    /// The events that the computable rows wait for.
    pub events: BTreeSet<String>,
    #[serde(skip)]
    pub unresolved: Vec<Unresolved>,
    #[serde(skip)]
    pub has_a_fiscal_cutoff: bool,
    /// The sheet's columns that were not read.
    #[serde(skip)]
    pub left_out: Vec<String>,
    #[serde(skip)]
    pub csv: Vec<u8>,
}

#[derive(Serialize)]
pub struct Unresolved {
    pub line: usize,
    pub id: String,
    pub reason: String,
    pub hint: Option<String>,
}

pub fn import(path: &Path, mapping: &Mapping) -> Result<Imported> {
    mapping.check()?;
    let mapped = COLUMNS.map(|column| mapping.heading(column));
    let known =
        if mapping.columns.is_empty() { [&mapped[..], &nara::COLUMNS].concat() } else { mapped.to_vec() };
    let table = Table::open(path, mapping.sheet.as_deref(), &known)?;
    if mapping.columns.is_empty() && table.column(nara::ID)?.is_some() {
        convert(&table, mapping, &nara::COLUMNS, nara::reader(&table)?)
    } else {
        convert(&table, mapping, &mapped, mapping.reader(&table)?)
    }
}

/// The first of the `headings` that are read is the id's.
fn convert(
    table: &Table,
    mapping: &Mapping,
    headings: &[&str],
    read: impl Fn(&Row) -> Cells,
) -> Result<Imported> {
    let is_left_out = |name: &&String| !name.is_empty() && !headings.iter().any(|it| same_name(name, it));
    let left_out = table.header.cells.iter().filter(is_left_out).cloned().collect();
    let mut imported = Imported { left_out, ..Imported::default() };
    let (id_column, mut lines) = (table.column(headings[0])?, HashMap::new());
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(COLUMNS).map_err(Error::unfinished)?;
    for row in &table.rows {
        table.check_width(row)?;
        let mut cells = mapping.in_our_words(read(row));
        let id = cells.get("id").to_owned();
        table.check_id(row, id_column)?;
        if let Some(first) = lines.insert(folded(&id), row.line).filter(|_| !id.is_empty()) {
            let error =
                Error::input(format!("the id `{id}` is on line {first} too")).hint("give each row its own");
            return Err(table.at(row, id_column, error));
        }
        if let Err(Error { message: reason, hint, .. }) = imported.count(&cells) {
            cells.set("status", Status::Unresolved.name());
            imported.unresolved.push(Unresolved { line: row.line, id, reason, hint });
        }
        writer.write_record(cells.0.iter().map(|cell| table::escaped(cell))).map_err(Error::unfinished)?;
    }
    Ok(Imported { csv: writer.into_inner().map_err(Error::unfinished)?, ..imported })
}

impl Imported {
    fn count(&mut self, cells: &Cells) -> Result<()> {
        self.rows += 1;
        let schedule = Schedule::parse(cells).map_err(|(_, error)| error)?;
        self.events.extend(schedule.timing.iter().flat_map(|it| it.trigger.spellings().into_iter().next()));
        self.has_a_fiscal_cutoff |= schedule.has_a_fiscal_cutoff();
        match (schedule.status, schedule.action) {
            (Status::Unresolved, _) => return Err(Error::input("its `status` is `unresolved`")),
            (Status::Superseded, _) => self.superseded += 1,
            (Status::Active, Action::Permanent) => self.permanent += 1,
            (Status::Active, _) => self.computable += 1,
        }
        Ok(())
    }
}

impl Mapping {
    fn check(&self) -> Result<()> {
        match self.columns.iter().chain(&self.defaults).find(|(ours, _)| !COLUMNS.contains(&ours.as_str())) {
            Some((ours, _)) => {
                Err(Error::input(format!("a schedule has no column `{ours}`"))
                    .hint(did_you_mean(ours, &COLUMNS)))
            }
            None => Ok(()),
        }
    }

    fn heading<'a>(&'a self, column: &'a str) -> &'a str {
        self.columns.iter().rfind(|(ours, _)| ours == column).map_or(column, |(_, theirs)| theirs)
    }

    fn reader(&self, table: &Table) -> Result<impl Fn(&Row) -> Cells> {
        let mut columns = [None; COLUMNS.len()];
        for (column, name) in columns.iter_mut().zip(COLUMNS) {
            let is_in = |pairs: &[(String, String)]| pairs.iter().any(|(ours, _)| ours == name);
            let hint = format!(
                "name one of {} with `--column {name}=HEADING`, or give all rows one value with `--default {name}=VALUE`",
                quoted(table.header.cells.iter().filter(|heading| !heading.is_empty()))
            );
            *column = match is_in(&self.columns) || (REQUIRED.contains(&name) && !is_in(&self.defaults)) {
                true => Some(table.required(self.heading(name), &hint)?),
                false => table.column(name)?,
            };
        }
        Ok(move |row: &Row| Cells(columns.map(|column| row.under(column).to_owned())))
    }

    fn in_our_words(&self, mut cells: Cells) -> Cells {
        if is_among(cells.get("period"), &["permanent"])
            && is_among(cells.get("action"), &["", "keep", "retain"])
        {
            cells.set("action", "permanent");
        }
        for (column, value) in &self.defaults {
            if cells.get(column).is_empty() {
                cells.set(column, value);
            }
        }
        if is_among(cells.get("action"), &["delete", "dispose", "shred", "temporary"]) {
            cells.set("action", "destroy");
        }
        cells.set("trigger", event_name(cells.get("trigger")));
        if let Some(unit) = self.unit {
            cells.set("period", unit.on(cells.get("period")));
        }
        cells
    }
}

/// `Final action` becomes `final_action`, which a Cedar rule can name.
fn event_name(trigger: &str) -> String {
    match Trigger::parse(trigger) {
        Ok(Trigger::Created) => "created".into(),
        Ok(_) if trigger.contains(' ') => folded(trigger).split_whitespace().collect::<Vec<_>>().join("_"),
        _ => trigger.to_owned(),
    }
}
