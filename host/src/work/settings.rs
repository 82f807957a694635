//! What a config says about runs and reviews.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use crate::base::Actor;
use crate::base::names::folded;

#[derive(Clone, Copy, Debug)]
pub struct RunSettings {
    pub grace: Duration,
    pub quarantine: Duration,
    /// How often every stamp is checked.
    pub recheck: Duration,
    pub max_disposals: u64,
    pub lease: Duration,
    pub time_budget: Option<Duration>,
    /// Records a second, for each worker.
    pub max_rate: Option<NonZeroU32>,
}

impl RunSettings {
    /// No lock can stop a worker that wakes up late. So it deletes only within a twentieth of the quarantine
    /// after its check, long before the same content may be uploaded again.
    pub fn time_to_delete(&self) -> Duration {
        self.quarantine / 20
    }
}

impl Default for RunSettings {
    fn default() -> Self {
        const DAY: Duration = Duration::from_hours(24);
        Self {
            // No signed URL of S3 lives longer.
            grace: 7 * DAY,
            quarantine: DAY,
            recheck: 7 * DAY,
            max_disposals: 10_000,
            // Outlasts the election of a new primary.
            lease: Duration::from_secs(30),
            time_budget: None,
            max_rate: None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct ReviewSettings {
    /// From an approval to the mark.
    pub valid_for: Duration,
    /// The users that hold each role.
    pub roles: BTreeMap<String, Vec<String>>,
    /// The public keys of the consoles. With any, an approval counts only if one of them has signed it.
    pub keys: Vec<String>,
    /// The paths of the fields that the console shows to reviewers.
    pub fields: Vec<String>,
}

impl Default for ReviewSettings {
    fn default() -> Self {
        Self {
            valid_for: Duration::from_hours(30 * 24),
            roles: BTreeMap::new(),
            keys: Vec::new(),
            fields: Vec::new(),
        }
    }
}

impl ReviewSettings {
    pub fn roles_of(&self, actor: &Actor) -> impl Iterator<Item = &String> {
        self.roles
            .iter()
            .filter(|(_, users)| users.iter().any(|user| actor.is_called(user)))
            .map(|(role, _)| role)
    }

    pub fn has_holders(&self, role: &str) -> bool {
        self.roles.iter().any(|(own, users)| same_role(own, role) && !users.is_empty())
    }

    pub fn has_role(&self, actor: &Actor, role: &str) -> bool {
        self.roles_of(actor).any(|own| same_role(own, role))
    }
}

/// A spreadsheet's `Legal` is a rule's `legal`.
pub fn same_role(one: &str, other: &str) -> bool {
    one == other || folded(one) == folded(other)
}
