//! `schedule.csv`. What cannot be read is refused: a column that was passed over could be an approval.

use std::collections::{BTreeSet, HashMap};

use super::cells::{COLUMNS, Cells, Fault, REQUIRED};
use super::{Schedule, Schedules, Status};
use crate::base::calendar::Calendar;
use crate::base::names::{folded, same_name};
use crate::base::table::{Row, Table};
use crate::base::{Error, Result, Source, did_you_mean, quoted};

/// Columns for people alone.
const REMARKS: [&str; 4] = ["note", "comments", "comment", "description"];

impl Schedules {
    pub fn parse(source: Source, calendar: Calendar) -> Result<Self> {
        let table = Table::parse(source, &COLUMNS)?;
        let columns = columns(&table)?;
        let mut schedules = Self {
            rows: Vec::new(),
            calendar,
            by_id: HashMap::new(),
            by_class: HashMap::new(),
            events: BTreeSet::new(),
        };
        for row in &table.rows {
            table.check_width(row)?;
            let at = |(name, error)| table.at(row, columns[name], error);
            let schedule = Schedule::parse(&Cells(COLUMNS.map(|name| row.under(columns[name]).into())));
            schedules.add(schedule.map_err(at)?, row).map_err(at)?;
        }
        Ok(schedules)
    }

    fn add(&mut self, mut schedule: Schedule, row: &Row) -> Result<(), Fault> {
        if let Some(column) = schedule.fiscal_cutoff().filter(|_| self.calendar.fiscal_year_start.is_none()) {
            let error = Error::input("the bundle does not say when the fiscal year starts");
            return Err((
                column,
                error.hint("put a line such as `fiscal_year_start = \"10-01\"` in `bundle.toml`"),
            ));
        }
        if schedule.id.is_empty() {
            schedule.id = format!("line {}", row.line);
        }
        let twin = self.by_id.insert(folded(&schedule.id), self.rows.len()).map(|row| &self.rows[row]);
        // A publisher's repeated id waits for a person, and either row keeps its records.
        if twin.is_some_and(|twin| [twin.status, schedule.status] != [Status::Unresolved; 2]) {
            let error = Error::input(format!("two schedules have the id `{}`", schedule.id));
            return Err((
                "id",
                error.hint("give each its own; a record under several is due at the latest date"),
            ));
        }
        for class in &schedule.classes {
            self.by_class.entry(folded(class)).or_default().push(self.rows.len());
        }
        self.events.extend(schedule.events());
        self.rows.push(schedule);
        Ok(())
    }
}

fn columns(table: &Table) -> Result<HashMap<&'static str, Option<usize>>> {
    let header = &table.header;
    let is_known =
        |typed: &String| typed.is_empty() || COLUMNS.iter().chain(&REMARKS).any(|it| same_name(typed, it));
    if let Some(unknown) = header.cells.iter().position(|name| !is_known(name)) {
        let name = header.cell(unknown);
        let error = Error::input(format!("unknown column `{name:.60}`"))
            .hint(format!("{} (a column `notes` is free for your own use)", did_you_mean(name, &COLUMNS)));
        return Err(table.at(header, Some(unknown), error));
    }
    let columns: HashMap<_, _> =
        COLUMNS.iter().map(|name| Ok((*name, table.column(name)?))).collect::<Result<_>>()?;
    for name in REQUIRED {
        table.required(name, &format!("a schedule needs {}", quoted(REQUIRED)))?;
    }
    Ok(columns)
}
