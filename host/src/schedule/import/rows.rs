//! The rows of a `schedule.csv`, for a person to read and to change one at a time.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use super::edition::{self, BY_HAND};
use crate::base::{Error, Result, table};
use crate::schedule::cells::{COLUMNS, Cells};
use crate::schedule::row::{Schedule, Status};

#[derive(Serialize)]
pub struct ScheduleRow {
    /// From 0.
    pub number: usize,
    pub cells: BTreeMap<&'static str, String>,
    /// What Dispono will do, or why it cannot.
    pub reading: String,
    pub is_unresolved: bool,
}

/// None if there is no such file.
pub fn all(path: &Path, fiscal_year_start: Option<(i8, i8)>) -> Result<Vec<ScheduleRow>> {
    let one = |(number, cells): (usize, Cells)| {
        let parsed = Schedule::parse(&cells);
        let is_unresolved = parsed.as_ref().map_or(true, |it| it.status == Status::Unresolved);
        let reading = match parsed {
            Ok(_)
                if is_unresolved && !edition::is_set_by_hand(&cells) && !cells.get("reading").is_empty() =>
            {
                cells.get("reading").to_owned()
            }
            Ok(it) => format!("{} {}", it.sentence(), it.example(fiscal_year_start).unwrap_or_default()),
            Err((_, error)) => error.message,
        };
        ScheduleRow { number, cells: COLUMNS.into_iter().zip(cells.0).collect(), reading, is_unresolved }
    };
    Ok(read(path)?.into_iter().enumerate().map(one).collect())
}

/// The file with other `values` in the row `number`, which must still have the id `old_id`, or else with a new row.
pub fn with_row(
    path: &Path,
    row: Option<(usize, &str)>,
    values: &[(&str, &str)],
    fiscal_year_start: Option<(i8, i8)>,
) -> Result<Vec<u8>> {
    let mut rows = read(path)?;
    let at = row.map_or(rows.len(), |it| it.0);
    rows.extend(row.is_none().then(Cells::default));
    let moved =
        || Error::input("the schedule has changed since this row was shown").hint("open the row again");
    let cells =
        rows.get_mut(at).filter(|cells| row.is_none_or(|(_, id)| cells.get("id") == id)).ok_or_else(moved)?;
    let before = Schedule::parse(cells).map(|it| it.sentence()).ok();
    values.iter().for_each(|(column, value)| cells.set(column, value.trim()));
    let schedule = Schedule::parse(cells).map_err(|(_, error)| error)?;
    if before != Some(schedule.sentence()) {
        let reading = format!(
            "{BY_HAND}{} {}",
            schedule.sentence(),
            schedule.example(fiscal_year_start).unwrap_or_default()
        );
        cells.set("reading", reading.trim_end());
    }
    table::to_csv([&Cells(COLUMNS.map(String::from))].into_iter().chain(&rows).map(|row| &row.0))
}

fn read(path: &Path) -> Result<Vec<Cells>> {
    if path.exists() { edition::rows_in(path) } else { Ok(Vec::new()) }
}
