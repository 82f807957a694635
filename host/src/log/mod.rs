//! The decision log, and the bundles that its hashes stand for.

mod actor;
pub mod bundles;
mod effect;
mod entry;
pub mod pages;
mod tally;

pub use actor::{Actor, Approver, Author};
pub use effect::Effect;
pub use entry::{
    Answer, Bag, Covered, Decided, Destruction, Event, Happening, HoldChange, LoggedCopy, Mark, Step, Subject,
};
pub use tally::Tally;
