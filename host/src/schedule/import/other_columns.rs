//! What a column that nobody has named looks like. To pass over months beside the years would destroy early.

use std::collections::HashSet;

use crate::base::table::Table;
use crate::schedule::cells::is_among;
use crate::schedule::wording::{self, Cursor, Role, WordingTable, split};

const OF_REMARKS: &str =
    "remarks|remark|notes|note|comments|comment|caution|exceptions|exception|special instructions";
const OF_A_PERIOD: &str = "years|yrs|yr|months|month|mos|mths|weeks|days|retention|period|retain|keep|trigger|event|cutoff|\
    cut off|starts|storage|inactive|total|from|until";
const OF_AN_ACTION: &str = "action|disposition|disposal|destroy|destruction|archival|archive|archives|permanent|transfer|\
    appraisal|historical|perm|fate|hold";
/// `Disposition Authority` and `Retention Schedule No.` are about neither.
const OF_SOMETHING_ELSE: &str =
    "authority|citation|citations|basis|reference|no|number|id|title|name|date|owner|officer|url|link";
/// Enough to tell what a column has.
const CELLS_TRIED: usize = 200;

#[derive(Clone, Copy, PartialEq)]
pub enum Looks {
    LikeAPeriod,
    LikeAnAction,
    LikeRemarks,
    Harmless,
}

/// `has_bare_numbers` where the periods that are read are numbers alone, as their other parts would then be.
pub fn looks(table: &Table, column: usize, has_bare_numbers: bool) -> Looks {
    let heading = split(table.header.cell(column));
    let (heading, none) = (Cursor(&heading), WordingTable::default());
    let cells = table.rows.iter().map(|row| row.cell(column)).filter(|cell| says_something(cell));
    let cells = Vec::from_iter(cells.take(CELLS_TRIED));
    let are_mostly =
        |test: &dyn Fn(&str) -> bool| 2 * cells.iter().filter(|cell| test(cell)).count() > cells.len();
    let meaning = |cell: &str| wording::read(cell, Role::Period, None, &none).unwrap_or_default();
    let is_a_unit = |cell: &str| meaning(&format!("1 {cell}")).first.period.is_some() && cell.len() > 1;
    // The rows' own numbers are all different.
    let counts_rows = cells.len() == table.rows.len().min(CELLS_TRIED)
        && cells.len() > 2
        && HashSet::<&&str>::from_iter(&cells).len() == cells.len();
    let are_counts =
        has_bare_numbers && !counts_rows && are_mostly(&|cell| cell.parse::<u16>().is_ok_and(|it| it < 1000));
    let is_named = |words| heading.has(words) && !heading.has(OF_SOMETHING_ELSE);
    match () {
        _ if cells.is_empty() => Looks::Harmless,
        _ if heading.has(OF_REMARKS) => Looks::LikeRemarks,
        _ if are_mostly(&|cell| meaning(cell).first != Default::default() || is_a_unit(cell)) => {
            Looks::LikeAPeriod
        }
        _ if are_mostly(&|cell| meaning(cell).action.is_some()) || is_named(OF_AN_ACTION) => {
            Looks::LikeAnAction
        }
        _ if is_named("code")
            && are_mostly(&|cell| cell.len() <= 3 && cell.chars().all(char::is_alphabetic)) =>
        {
            Looks::LikeAPeriod
        }
        _ if is_named(OF_A_PERIOD)
            || are_counts && !heading.has(OF_SOMETHING_ELSE) && !heading.has("page") =>
        {
            Looks::LikeAPeriod
        }
        _ => Looks::Harmless,
    }
}

pub fn says_something(cell: &str) -> bool {
    !is_among(cell, &["", "0", "n/a", "no", "none"])
}

impl Looks {
    /// `None` unless it must be read or ignored.
    pub fn in_words(self) -> Option<&'static str> {
        match self {
            Self::LikeAPeriod => Some("a period"),
            Self::LikeAnAction => Some("an action"),
            Self::LikeRemarks | Self::Harmless => None,
        }
    }
}
