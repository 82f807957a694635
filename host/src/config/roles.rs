//! Who may approve, and for how long an approval counts.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::log::Actor;
use crate::table::folded;

#[derive(Clone, Debug)]
pub struct ReviewSettings {
    /// From an approval to the mark.
    pub valid_for: Duration,
    /// The users that hold each role.
    pub roles: BTreeMap<String, Vec<String>>,
}

impl Default for ReviewSettings {
    fn default() -> Self {
        Self { valid_for: Duration::from_hours(30 * 24), roles: BTreeMap::new() }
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

    pub fn holds(&self, actor: &Actor, role: &str) -> bool {
        self.roles_of(actor).any(|own| same_role(own, role))
    }
}

/// A spreadsheet's `Legal` is a rule's `legal`.
pub fn same_role(one: &str, other: &str) -> bool {
    one == other || folded(one) == folded(other)
}
