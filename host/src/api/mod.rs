//! Every operation that a person can ask for. A front end parses, calls one of these, and shows the result.
//!
//! An operation takes a [`Session`] and a request of plain types, and prints nothing. What it learns on the
//! way goes to its callbacks. Where a late step can fail and leave the result worth showing, the result has
//! a field with that step's own `Result`.

mod bundle;
pub mod certificate;
pub mod console;
pub mod demo;
pub mod discover;
pub mod doctor;
pub mod drafts;
pub mod erasures;
pub mod events;
mod exit;
mod files;
pub mod holds;
pub mod init;
pub mod keys;
pub mod load;
pub mod log;
pub mod notify;
pub mod overview;
pub mod plan;
pub mod plugins;
pub mod policies;
pub mod records;
pub mod report;
pub mod reviews;
pub mod run;
pub mod schedules;
pub mod search;
mod session;
mod shared;
pub mod status;
pub mod ttl;
pub mod verify;

pub use exit::Exit;
pub use session::{ActingAs, Observer, Session};
pub use shared::Shared;

pub use crate::log::{Event, Subject, Tally};
