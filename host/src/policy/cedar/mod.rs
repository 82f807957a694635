//! Cedar policies.

mod annotations;
mod clauses;
mod comparison;
mod conditions;
mod evaluate;
mod facts;
mod has_check;
mod index;
#[cfg(test)]
mod index_tests;
mod lint;
mod load;
mod names_used;
mod near_misses;
mod schema;
mod size;

use std::collections::HashMap;

use cedar_policy::PolicyId;

pub use clauses::Clause;
pub use conditions::{Condition, Conditions};
pub use evaluate::Remembered;

use super::decision::Ruling;
use crate::base::Error;

pub struct CedarRules {
    index: index::Index,
    near_misses: near_misses::NearMisses,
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
    #[cfg(any(test, feature = "lab"))]
    pub fn with_every_fact(mut self) -> Self {
        let facts =
            "context id collection class state action holds attrs events tenant created schedule due dossier";
        self.names.used.extend(facts.split(' ').map(String::from));
        self
    }

    pub fn roles(&self) -> impl Iterator<Item = &str> {
        self.rulings.values().flatten().filter_map(Ruling::role)
    }

    pub fn is_empty(&self) -> bool {
        self.rulings.is_empty()
    }
}
