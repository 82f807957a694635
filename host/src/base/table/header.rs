//! Telling the header from the rows around it, by the column names that it has.

use std::collections::HashSet;

use super::Row;
use crate::base::names::letters;

/// How far down the header may be.
pub const WITHIN_ROWS: usize = 50;

/// The column names that a table may have. With none, the header is the first of the fullest rows.
pub struct Names(HashSet<String>);

impl Names {
    pub fn of(names: &[&str]) -> Self {
        Self(names.iter().copied().map(letters).collect())
    }

    /// How many of them a row has.
    pub fn score(&self, row: &Row) -> usize {
        if self.0.is_empty() {
            return row.cells.iter().filter(|cell| !cell.is_empty()).count();
        }
        let found = row.cells.iter().map(|cell| letters(cell)).filter(|name| self.0.contains(name));
        found.collect::<HashSet<_>>().len()
    }

    /// The score and the position of the first of the best rows.
    pub fn best(&self, rows: &[Row]) -> Option<(usize, usize)> {
        let scores = rows.iter().take(WITHIN_ROWS).map(|row| self.score(row)).enumerate();
        let (position, score) = scores.rev().max_by_key(|(_, score)| *score)?;
        (score > 0).then_some((score, position))
    }
}
