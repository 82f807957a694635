//! Requests to be forgotten: reading them, finding their records, and opening and cancelling them.

pub mod petition;
pub mod requests;
pub mod search;
