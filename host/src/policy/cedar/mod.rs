//! Cedar policies.

mod annotations;
mod conditions;
mod evaluate;
mod facts;
mod has_check;
mod lint;
mod load;
mod names_used;
mod schema;

use std::collections::HashMap;

use cedar_policy::{PolicyId, PolicySet};

pub use conditions::{Condition, Conditions};

use super::decision::Ruling;
use crate::error::Error;

pub struct CedarRules {
    // Apart, because Cedar names no matching `permit` once a `forbid` matches, and a `forbid` that
    // asks for approval still needs one.
    permits: PolicySet,
    forbids: PolicySet,
    /// What each rule says when it matches.
    rulings: HashMap<PolicyId, Vec<Ruling>>,
    /// By id, a digest of each rule that no comment, layout or position changes.
    pub fingerprints: HashMap<String, String>,
    names: facts::Names,
    pub rules: Vec<Rule>,
    pub warnings: Vec<Error>,
}

/// A rule, for telling people about it.
pub struct Rule {
    pub id: String,
    pub file: String,
    pub is_permit: bool,
    /// As written, on one line, and cut short if it is long.
    pub condition: String,
}

impl CedarRules {
    pub fn is_empty(&self) -> bool {
        self.rulings.is_empty()
    }
}
