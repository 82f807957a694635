//! The decision log, and the bundles that its hashes stand for.

pub mod bundles;
mod effect;
mod entry;
pub mod pages;
mod tally;

pub use effect::Effect;
pub use entry::{Decided, Destruction, Event, Happening, LoggedCopy, Mark, Step, Subject};
pub use tally::Tally;
