//! How work is done: in batches, with retries, at a pace, and under leases.
//!
//! A command gets no more power than it needs. A [`Context`] can only read, an [`Editor`] can also write, and
//! a [`Run`] can also mark and destroy. Each dereferences to the one before.

pub mod batch;
mod batch_size;
mod context;
mod editor;
mod job;
mod journal;
mod lease;
mod pace;
mod run;
mod settings;
pub mod share;
mod turns;

pub use batch::Settled;
pub use context::{Context, View, Watcher};
pub use editor::Editor;
pub use job::{Job, ReadOnlyJob};
pub use journal::Journal;
pub use pace::{BATCH_RECORDS, Pace};
pub use run::Run;
pub use settings::{ReviewSettings, RunSettings, same_role};
pub use share::{Share, Task};
