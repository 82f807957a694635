//! Tools for those who write policies. None needs a config or a database.

pub mod build;
pub mod cases;
pub mod diff;
pub mod explain;
pub mod junit;
pub mod stale;
pub mod templates;
pub mod trial;
