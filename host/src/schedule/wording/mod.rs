//! Retention instructions in a publisher's own words. An instruction is read whole, or not at all.
//!
//! `words` splits a cell, `table` puts a person's explanations in, and `instruction` reads the result.

mod instruction;
mod length;
mod meaning;
pub mod remarks;
mod start;
mod table;
#[cfg(test)]
mod tests;
mod words;

pub use instruction::{Role, read, read_heading};
pub use meaning::{Meaning, PartialClock, Unread};
pub use table::{NO_ACTION, NO_TRIGGER, Phrase, WordingTable};
pub use words::{Cursor, is_a_footnote_sign, key, split};
