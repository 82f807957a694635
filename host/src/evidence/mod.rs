//! What the log proves: the store against it, its decisions against their policies, and pages for people.

pub mod agreement;
pub mod history;
pub mod outlook;
pub mod replay;
pub mod report;
