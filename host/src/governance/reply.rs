//! What a reviewer says about one record.

use schemars::JsonSchema;
use serde::Deserialize;

use super::check_code;
use crate::base::Moment;

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ReviewAnswer {
    Approve,
    /// Approve, provided that it goes to the archive first.
    Transfer,
    Reject,
    /// Keep it for a further period.
    Extend,
    Permanent,
}

pub struct Reply {
    /// In the list, if it came from one.
    pub line: Option<usize>,
    /// Likewise.
    pub collection: Option<String>,
    /// As typed.
    pub id: String,
    pub verdict: ReviewAnswer,
    pub reason: Option<String>,
    pub until: Option<Moment>,
    /// That of its row in the list.
    pub check: Option<String>,
}

impl Reply {
    /// Whether its list showed the record as one that goes with no further approval.
    pub fn is_listed_as_going(&self) -> bool {
        self.check.as_deref().is_some_and(check_code::asks_nothing)
    }
}

impl ReviewAnswer {
    pub fn needs_a_date(self) -> bool {
        matches!(self, Self::Reject | Self::Extend)
    }

    pub fn keeps(self) -> bool {
        self.needs_a_date() || self == Self::Permanent
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Approve => "an approval",
            Self::Transfer => "a transfer",
            Self::Reject => "a rejection",
            Self::Extend => "an extension",
            Self::Permanent => "permanent keeping",
        }
    }
}
