//! The only way to ask for a deletion.

use std::time::{Duration, SystemTime};

use tokio::time::Instant;

use crate::store::Committed;

/// What a transaction found that no record needs.
pub trait Condemns {
    fn condemned(&self) -> (&[String], Deadline);
}

/// Leave to delete some keys for a short while. It comes only from a committed transaction.
pub struct Warrant {
    keys: Vec<String>,
    deadline: Deadline,
}

impl Warrant {
    pub fn of(claim: &Committed<impl Condemns>) -> Self {
        let (keys, deadline) = claim.condemned();
        Self { keys: keys.to_vec(), deadline }
    }

    pub fn keys(&self) -> &[String] {
        &self.keys
    }

    /// A content store asks this just before each request that deletes.
    pub fn is_valid(&self) -> bool {
        !self.time_left().is_zero()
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
