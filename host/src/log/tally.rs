//! What a run did, in numbers.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Forecast;
use crate::base::Moment;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Tally {
    pub marked: u64,
    /// Marked, and still in grace or behind the brake.
    pub waiting: u64,
    pub restored: u64,
    pub claimed: u64,
    pub disposed: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub redacted: u64,
    /// Of the records that a plan would mark or claim, those that are only to be redacted.
    #[serde(skip)]
    pub to_redact: u64,
    /// The erasure requests that are now done.
    #[serde(skip_serializing_if = "is_zero")]
    pub erasures: u64,
    pub transferred: u64,
    /// The derived rows and files that went with the records disposed of.
    pub derived: u64,
    /// The rows of parts that went with them.
    #[serde(skip_serializing_if = "is_zero")]
    pub parts: u64,
    pub unfinished: u64,
    /// Only in a plan.
    #[serde(skip)]
    pub resumable: u64,
    /// Due for marking, and held back by the brake.
    pub braked: u64,
    /// By decision, the records that were kept or restored.
    pub needs_approval: u64,
    pub blocked: u64,
    pub retain: u64,
    pub error: u64,
    /// Decisions that only repeat a record's last one, and so have no entry of their own.
    pub repeated: u64,
    /// Kept past their deadline, other than by a hold.
    pub past_deadline: u64,
    /// Only a plan shows it, since a run decides a record twice.
    #[serde(skip)]
    pub shorter_than_class: u64,
    pub stamped: u64,
    pub findings: u64,
    /// Of the records disposed of, and the refusals of the unfinished ones.
    pub copies: CopyCounts,
    /// Only in a plan.
    #[serde(skip)]
    pub forecast: Forecast,
    /// By decision, the earliest due date that has passed for a record that stays unmarked.
    #[serde(skip)]
    pub oldest_due: BTreeMap<&'static str, Moment>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct CopyCounts {
    pub deleted: u64,
    pub absent: u64,
    pub shared: u64,
    pub refused: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Tally {
    pub fn needs_a_person(&self) -> bool {
        self.error + self.unfinished + self.findings > 0
    }
}
