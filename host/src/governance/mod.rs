//! What people tell Dispono about records.

pub mod event_list;
pub mod events;
mod targets;
