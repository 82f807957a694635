//! The way of a record: find, MARK, grace, CLAIM, destroy, FINALIZE.
//!
//! MARK, CLAIM and FINALIZE are transactions over batches of records. CLAIM is the point of no return.

mod aliases;
pub mod approval;
pub mod batch;
pub mod brake;
pub mod case;
pub mod claim;
mod derived;
mod destroy;
pub mod fence;
pub mod finalize;
pub mod find;
mod forecast;
pub mod history;
pub mod journal;
mod keys;
pub mod lease;
mod locks;
pub mod lookup;
pub mod mark;
pub mod objects;
pub mod outcome;
mod pace;
pub mod pairing;
pub mod pass;
mod plan;
pub mod record;
pub mod references;
pub mod register;
pub mod remap;
mod restamp;
pub mod restore;
mod resume;
mod run;
pub mod schema;
pub mod setup;
mod sharing;
mod stamp;
mod stub;
pub mod survey;
mod survivors;
mod tombstone;
pub mod transfer;
pub mod unmarked;
pub mod vet;
mod whole;
mod writable;

#[cfg(test)]
mod flat_tests;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use pairing::Pairing;
pub use record::Stage;
pub use restamp::Mode;

use crate::config::{ReviewSettings, RunSettings};
use crate::content::{ContentStore, Shelf};
use crate::log::notary::LogSettings;
use crate::log::{Event, Tally};
use crate::policy::Bundle;
use crate::record::Layout;
use crate::store::Store;

/// Everything that a config names, opened.
pub struct Job {
    pub store: Arc<dyn Store>,
    pub store_name: String,
    pub content: Box<dyn ContentStore>,
    pub archive: Option<Box<dyn Shelf>>,
    pub log: LogSettings,
    pub bundle: Arc<Bundle>,
    pub layouts: Vec<Layout>,
    pub settings: RunSettings,
    pub review: ReviewSettings,
    /// Set from outside, to end a run after the batches under way.
    pub stop: Arc<AtomicBool>,
}

/// Hears of each event once it is committed or, in a plan, foreseen, with the tally so far.
pub type Watcher<'a> = &'a dyn Fn(&Event, &Tally);
