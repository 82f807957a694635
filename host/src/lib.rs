//! Dispono destroys records when their retention ends, and proves it.
//!
//! The stable interface is the `dispono` command: its flags, config keys, JSON fields and exit
//! codes. [`main`] runs it.

mod adoption;
mod audit;
mod authoring;
mod cli;
mod config;
mod content;
mod disposition;
mod error;
mod governance;
#[cfg(any(test, feature = "lab"))]
#[doc(hidden)]
pub mod lab;
mod log;
mod operation;
mod policy;
mod record;
mod report;
mod schedule;
mod source;
mod store;
mod table;

#[cfg(test)]
#[path = "../../tests/support/mongod.rs"]
mod mongod;
#[cfg(test)]
#[path = "../../tests/support/seaweed.rs"]
mod seaweed;

pub use cli::main;
