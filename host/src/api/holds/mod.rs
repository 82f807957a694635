//! Placing, releasing and looking at legal holds.

mod look;
mod place;
mod release;
mod scope;

pub use look::{Coverage, Detail, History, history, list, parts, placed, show};
pub use place::{Place, Placed, place, preview};
pub use release::{Released, release};
pub use scope::{Change, Scope, condition_of, fields};

pub use crate::governance::coverage::{Cover, Member};
pub use crate::governance::hold_history::Act;
pub use crate::governance::hold_list::Listed;
pub use crate::policy::Clause;
