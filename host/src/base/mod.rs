//! What every layer needs: errors, ids, time, and text as people type it.

mod actor;
pub mod calendar;
mod error;
pub mod extended_json;
mod fail_point;
mod id;
mod lock;
mod moment;
pub mod names;
pub mod period;
mod schemas;
mod source;
pub mod table;
pub mod value;

pub use actor::{Actor, GROUP, Person, USER};
pub use error::{Error, Place, Remedy, Result, did_you_mean, for_a_shell, quoted};
pub use fail_point::is_off;
pub use id::{Id, plain_text, spelt_as, stored as stored_id, stored_list as stored_ids};
pub use lock::locked;
pub use moment::{DateOrder, Moment};
pub use source::{Line, Source, decoded, line_breaks, read_at_most};
