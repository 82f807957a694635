//! The layout of the General Records Schedules of the US National Archives (NARA).

use crate::base::Result;
use crate::base::period::Unit;
use crate::base::table::{Row, Table};
use crate::schedule::cells::{Cells, is_among};

pub const ID: &str = "GRS ID";
pub const COLUMNS: [&str; 9] = [
    ID,
    "Record Title",
    "Disposition",
    "Retention (Years)",
    "Retention Type",
    "Event Type (General)",
    "Longer Retention Authorized?",
    "Disposition Authority",
    "Superseded by",
];

pub fn reader(table: &Table) -> Result<impl Fn(&Row) -> Cells> {
    let mut columns = [0; COLUMNS.len()];
    for (column, name) in columns.iter_mut().zip(COLUMNS) {
        *column = table
            .required(name, "NARA's layout has one. For another layout, name each column with `--column`")?;
    }
    Ok(move |row: &Row| cells(columns.map(|column| row.cell(column))))
}

fn cells([id, title, disposition, period, kind, event, longer, authority, successor]: [&str; 9]) -> Cells {
    let mut cells = Cells::default();
    cells.set("id", id);
    cells.set("title", title);
    cells.set("authority", authority);
    let words = [disposition, period, kind, event].into_iter().filter(|it| !it.is_empty());
    cells.set("wording", Vec::from_iter(words).join(" | "));
    cells.set("deadline", if is_among(longer, &["no"]) { "yes" } else { "" });
    if !is_among(successor, &["", "n/a"]) {
        cells.set("status", "superseded");
        return cells;
    }
    cells.set(
        "action",
        if is_among(disposition, &["temporary"]) { "destroy".into() } else { disposition.to_lowercase() },
    );
    // A permanent record's period times its transfer to the archives, and destroys nothing.
    if cells.get("action") == "permanent" {
        return cells;
    }
    let months = period.strip_suffix(['m', 'M']).filter(|count| count.trim().parse::<u32>().is_ok());
    cells.set("period", months.map_or_else(|| Unit::Years.on(period), |count| Unit::Months.on(count.trim())));
    let is_fiscal = is_among(event, &["End of FY"]);
    cells.set("cutoff", if is_fiscal { "fiscal-year" } else { "" });
    if is_fiscal || (is_among(kind, &["Creation_Age"]) && is_among(event, &["", "n/a"])) {
        cells.set("trigger", "created");
    } else if is_among(kind, &["Event_Age"]) {
        cells.set("trigger", event.to_lowercase());
    }
    cells
}
