//! What has become of one copy of a record.

use serde::{Deserialize, Serialize};

/// What has become of one copy.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CopyOutcome {
    Pending,
    Deleted,
    /// It was not there.
    Absent,
    /// It is kept for another record.
    Shared,
    /// The content store said no.
    Refused,
}

impl CopyOutcome {
    pub fn is_gone(self) -> bool {
        matches!(self, Self::Deleted | Self::Absent)
    }

    pub fn is_settled(self) -> bool {
        self.is_gone() || self == Self::Shared
    }
}
