//! What people tell Dispono about records: events, holds, approvals, restores and erasure requests.

pub mod check_code;
pub mod coverage;
pub mod erasure;
pub mod event_list;
pub mod events;
pub mod filled_list;
pub mod hold_history;
pub mod hold_list;
pub mod hold_targets;
pub mod holds;
mod input;
pub mod platform_holds;
pub mod queue;
pub mod queue_filter;
pub mod queue_index;
pub mod replies;
pub mod reply;
pub mod reply_check;
pub mod restore;
pub mod review_list;

pub use input::{known_run, reason};
