//! Policy bundles, and the decisions that they give. Nothing here does I/O once it is loaded.

mod bundle;
mod cedar;
mod decision;
mod demands;
mod files;
mod floor;
#[cfg(any(test, feature = "lab"))]
mod lab;
mod manifest;
mod misfit;
mod privacy;
mod reading;
mod threads;
mod wasm;

pub use bundle::Bundle;
pub use cedar::{Clause, Condition, Conditions, Rule};
pub use decision::{Approver, Decision, HOST_PREFIX, Outcome, RuleVerdict, Ruling};
pub use demands::{Asked, Progress};
pub use files::{BundleFile, MAX_SCHEDULE_MIB, is_litter, policy_hash, sha256};
pub use floor::{is_about_a_misfit, is_circumstantial};
pub use manifest::calendar_in;
pub use reading::{Reading, Vocabulary};
pub use wasm::{Limits, compile_cache, in_one_line};
