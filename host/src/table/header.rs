//! Telling the header from the rows around it, by the column names that it has.

use std::collections::HashSet;

use unicode_normalization::UnicodeNormalization;

use super::Row;
use crate::record::spelling::are_alike;

/// How far down the header may be.
pub const WITHIN_ROWS: usize = 50;

/// The column names that a table may have.
pub struct Names(HashSet<String>);

impl Names {
    pub fn of(names: &[&str]) -> Self {
        Self(names.iter().copied().map(letters).collect())
    }

    /// How many of them a row has.
    pub fn score(&self, row: &Row) -> usize {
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

/// Whether two words differ only in case, spaces and punctuation.
pub fn same_name(typed: &str, name: &str) -> bool {
    letters(typed) == letters(name)
}

/// The same for words that differ only in case, or in how a keyboard encodes their letters.
pub fn folded(text: &str) -> String {
    text.trim().nfkc().flat_map(char::to_lowercase).collect()
}

/// Looser than [`folded`], which stored digests rest on: `STRASSE` is `Straße`, and what cannot be seen is
/// left out. Outer space stays.
pub fn caseless(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let is_seen = |c: &char| !matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}');
    let lower = text.chars().filter(is_seen).nfkc().flat_map(char::to_lowercase);
    // A Turkish `İ` keeps its dot in lower case.
    lower.flat_map(char::to_uppercase).flat_map(char::to_lowercase).filter(|c| *c != '\u{307}').collect()
}

/// Whether two names are alike as field names are, in any alphabet.
pub fn nearly_same(one: &str, other: &str) -> bool {
    match one.is_ascii() && other.is_ascii() {
        true => are_alike(one.trim(), other.trim()),
        false => are_alike(caseless(one).trim(), caseless(other).trim()),
    }
}

fn letters(text: &str) -> String {
    folded(text).replace(|c: char| !c.is_alphanumeric(), "")
}
