//! One row of a table, whose cells stay text in a spreadsheet.

use std::ops::Range;

use crate::base::error::{Error, Result};

#[derive(Clone, Default)]
pub struct Row {
    pub line: usize,
    /// Trimmed, and without the empty ones at the end.
    pub cells: Vec<String>,
    /// The cells that a spreadsheet turned into dates, fractions or rounded numbers, so that what was typed
    /// is lost.
    pub retyped: Vec<usize>,
    /// Where it stands in a text file.
    pub(super) span: Option<Range<usize>>,
}

impl Row {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    /// Empty where there is no such column.
    pub fn under(&self, column: Option<usize>) -> &str {
        column.map_or("", |column| self.cell(column))
    }

    /// `None` if it is empty.
    pub(super) fn trimmed(mut self) -> Option<Self> {
        self.cells.iter_mut().for_each(|cell| *cell = unescaped(cell.trim()).replace("\r\n", "\n"));
        self.cells.truncate(self.cells.iter().rposition(|cell| !cell.is_empty())? + 1);
        self.cells.shrink_to_fit();
        Some(self)
    }
}

const STARTS_A_FORMULA: [char; 4] = ['=', '+', '-', '@'];

/// A cell that no spreadsheet takes for a formula, and that a [`Table`] reads back as `text`.
pub fn escaped(text: &str) -> String {
    let needs_it = text.trim_start_matches('\'').starts_with(STARTS_A_FORMULA);
    if needs_it { format!("'{text}") } else { text.to_owned() }
}

fn unescaped(cell: &str) -> &str {
    let is_escaped = |rest: &&str| rest.trim_start_matches('\'').starts_with(STARTS_A_FORMULA);
    cell.strip_prefix('\'').filter(is_escaped).unwrap_or(cell)
}

/// CSV in which no cell is a formula. It starts with a byte-order mark unless it is all ASCII, since Excel would
/// otherwise read it in the system's code page.
pub fn to_csv(rows: impl IntoIterator<Item = impl IntoIterator<Item = impl AsRef<str>>>) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in rows {
        writer.write_record(row.into_iter().map(|cell| escaped(cell.as_ref()))).map_err(Error::unfinished)?;
    }
    let bytes = writer.into_inner().map_err(Error::unfinished)?;
    Ok(if bytes.is_ascii() { bytes } else { ["\u{feff}".as_bytes(), &bytes].concat() })
}
