//! Cedar policies.

mod annotations;
mod evaluate;
mod facts;
mod has_check;
mod load;
mod schema;

use std::collections::HashMap;

use cedar_policy::{PolicyId, PolicySet};

use super::decision::Ruling;

pub struct CedarRules {
    // Apart, because Cedar names no matching `permit` once a `forbid` matches, and a `forbid` that
    // asks for approval still needs one.
    permits: PolicySet,
    forbids: PolicySet,
    /// What each rule says when it matches.
    rulings: HashMap<PolicyId, Vec<Ruling>>,
    names: facts::Names,
}

impl CedarRules {
    pub fn is_empty(&self) -> bool {
        self.rulings.is_empty()
    }
}
