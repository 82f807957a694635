//! The decision log, its seals, and the bundles that its hashes stand for.

mod author;
pub mod bundles;
mod counting;
mod effect;
mod entry;
pub mod export;
mod forecast;
mod hashes;
pub mod key;
pub mod keyring;
pub mod notary;
pub mod pages;
pub mod proof;
pub mod published;
pub mod rotation;
pub mod search;
pub mod tree;
pub mod verify;

mod tally;

pub use author::{Author, actor_on};
pub use effect::Effect;
pub use entry::{
    Answer, Bag, Covered, Decided, Destruction, Event, Happening, HoldChange, LoggedCopy, Mark, Step, Subject,
};
pub use forecast::Forecast;
pub use tally::Tally;
