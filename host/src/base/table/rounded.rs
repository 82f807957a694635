//! Numbers that a spreadsheet has rounded. Such an id may be that of another record.

use std::collections::HashSet;

use super::Row;

/// A spreadsheet turns every further digit into a zero.
const DIGITS_KEPT: usize = 15;

/// Whether `cell` is a whole number of more digits than a spreadsheet keeps.
pub fn is_too_long(cell: &str) -> bool {
    digits_at_risk(cell).is_some()
}

/// As in `4.00012E+15` and `4E+15`. `12e45` is more likely hex digits.
pub fn has_an_exponent(cell: &str) -> bool {
    cell.contains(['e', 'E'])
        && cell.contains(['.', ',', '+'])
        && cell.replace(',', ".").parse::<f64>().is_ok()
}

/// CSV does not tell numbers from text, so this goes by the column: one long number that still has its
/// last digits shows that the others have theirs.
pub fn mark(rows: &mut [Row]) {
    let long_numbers = |row: &Row| -> Vec<(usize, bool)> {
        let is_intact = |cell| Some(digits_at_risk(cell)?.contains(|digit| digit != '0'));
        row.cells.iter().enumerate().filter_map(|(column, cell)| Some((column, is_intact(cell)?))).collect()
    };
    let intact: HashSet<usize> =
        rows.iter().flat_map(long_numbers).filter(|it| it.1).map(|it| it.0).collect();
    for row in rows {
        let columns = long_numbers(row).into_iter().map(|(column, _)| column);
        row.retyped.extend(columns.filter(|column| !intact.contains(column)));
    }
}

fn digits_at_risk(cell: &str) -> Option<&str> {
    let digits = cell.trim_start_matches(['-', '0']);
    (digits.len() > DIGITS_KEPT && digits.bytes().all(|it| it.is_ascii_digit()))
        .then(|| &digits[DIGITS_KEPT..])
}
