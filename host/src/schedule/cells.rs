//! A row of `schedule.csv`, as text.

use crate::base::names::same_name;
use crate::base::{Error, quoted};

pub const COLUMNS: [&str; 18] = [
    "id",
    "title",
    "classes",
    "trigger",
    "cutoff",
    "period",
    "action",
    "approval",
    "authority",
    "status",
    "deadline",
    "second_trigger",
    "second_cutoff",
    "second_period",
    "whichever",
    "wording",
    "reading",
    "notes",
];
pub const REQUIRED: [&str; 4] = ["id", "trigger", "period", "action"];

pub const YES: [&str; 4] = ["yes", "y", "true", "x"];
pub const NO: [&str; 8] = ["", "no", "n", "false", "none", "n/a", "0", "not required"];

/// By column name.
#[derive(Clone, Default, PartialEq)]
pub struct Cells(pub [String; COLUMNS.len()]);

/// An error, with the column that it is about.
pub type Fault = (&'static str, Error);

impl Cells {
    pub fn get(&self, column: &str) -> &str {
        COLUMNS.iter().position(|name| *name == column).map_or("", |at| &self.0[at])
    }

    pub fn set(&mut self, column: &str, text: impl Into<String>) {
        if let Some(at) = COLUMNS.iter().position(|name| *name == column) {
            self.0[at] = text.into();
        }
    }

    pub fn word<'a, T>(
        &self,
        column: &'static str,
        words: impl IntoIterator<Item = (&'a str, T)>,
    ) -> Result<T, Fault> {
        let (text, mut known) = (self.get(column), Vec::new());
        for (word, meaning) in words {
            if is_among(text, &[word]) {
                return Ok(meaning);
            }
            known.extend(Some(word).filter(|word| !word.is_empty()));
        }
        let error = Error::input(match text {
            "" => format!("the row has no `{column}`"),
            _ => format!("`{text:.60}` is not a known `{column}`"),
        });
        Err((column, error.hint(format!("write one of {}", quoted(known)))))
    }
}

/// Whether `text` is one of `words`. A dash counts as empty and a tick does not. Text with a `?` never matches.
pub fn is_among(text: &str, words: &[&str]) -> bool {
    let is_blank = text.chars().all(|c| "-–—".contains(c));
    words
        .iter()
        .any(|word| if word.is_empty() { is_blank } else { same_name(text, word) && !text.contains('?') })
}
