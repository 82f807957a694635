//! The decision log, and the bundles that its hashes stand for.

pub mod bundles;
mod entry;
pub mod pages;
mod tally;

pub use entry::{Decided, Destruction, Event, LoggedCopy, Mark, Step, Subject};
pub use tally::Tally;
