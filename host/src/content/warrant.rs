//! The only way to ask for a deletion.

use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use tokio::time::Instant;

use super::Revision;
use crate::base::is_off;
use crate::store::Committed;

/// What a transaction found that no record needs.
pub trait Deletable {
    fn keys_to_delete(&self) -> (&[String], Deadline);

    fn revisions(&self) -> DecidedRevisions {
        DecidedRevisions::default()
    }
}

/// The keys of which only some revisions may go, since a later one may be another record's.
#[derive(Clone, Default)]
pub struct DecidedRevisions {
    keys: HashSet<String>,
    digests: HashSet<String>,
}

impl DecidedRevisions {
    /// `digests` are those of [`Revision::digest`], for any of `keys`.
    pub fn add(&mut self, keys: impl IntoIterator<Item = String>, digests: impl IntoIterator<Item = String>) {
        self.keys.extend(keys);
        self.digests.extend(digests);
    }
}

/// Leave to delete some keys for a short while. It comes only from a committed transaction.
pub struct Warrant {
    keys: Vec<String>,
    /// What the keys start with outside of their store, where their revisions were decided.
    start: String,
    revisions: DecidedRevisions,
    deadline: Deadline,
}

impl Warrant {
    pub fn of(claim: &Committed<impl Deletable>) -> Self {
        let (keys, deadline) = claim.keys_to_delete();
        Self { keys: keys.to_vec(), start: String::new(), revisions: claim.revisions(), deadline }
    }

    /// For those of its keys that begin with `start`, which are given without that.
    pub(super) fn for_one_store(&self, start: &str, keys: &[&str]) -> Self {
        let keys = keys.iter().map(ToString::to_string).collect();
        Self { keys, start: start.into(), revisions: self.revisions.clone(), deadline: self.deadline }
    }

    pub fn without(mut self, kept: &HashSet<String>) -> Self {
        self.keys.retain(|key| !kept.contains(key));
        self
    }

    /// A content store asks this of each revision, just before it deletes that.
    pub fn covers(&self, key: &str, revision: &Revision) -> bool {
        let key = format!("{}{key}", self.start);
        !self.revisions.keys.contains(&key) || self.revisions.digests.contains(&revision.digest(&key))
    }

    pub fn keys(&self) -> &[String] {
        &self.keys
    }

    /// A content store asks this just before each request that deletes.
    pub fn is_valid(&self) -> bool {
        is_off("the warrant's deadline") || !self.time_left().is_zero()
    }

    pub fn time_left(&self) -> Duration {
        let Deadline { steady, wall, allowed } = self.deadline;
        allowed.saturating_sub(steady.elapsed().max(wall.elapsed().unwrap_or_default()))
    }
}

/// On two clocks: the steady one stops while the machine sleeps, and the other can be set back.
#[derive(Clone, Copy)]
pub struct Deadline {
    steady: Instant,
    wall: SystemTime,
    allowed: Duration,
}

impl Deadline {
    pub fn after(allowed: Duration) -> Self {
        Self { steady: Instant::now(), wall: SystemTime::now(), allowed }
    }
}
