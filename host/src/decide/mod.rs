//! Facts, policies, holds and approvals make a decision. It notes what it read, so that this can be fenced.
//!
//! Start at `records.rs`.

pub mod approvals;
mod basis;
mod case;
pub mod fence;
pub mod logging;
mod placed_holds;
mod question;
mod reads;
mod records;
pub mod survey;
pub mod whole;

pub use approvals::Purpose;
pub use case::Case;
pub use placed_holds::{PlacedHolds, places};
pub use question::Question;
pub use reads::parents;
pub use records::{Unfinished, again, claimed, documents_of, held_among, in_steps, marked, unmarked};
