//! What a reviewer says about one record.

use crate::base::Moment;

#[derive(Clone, Copy, PartialEq)]
pub enum ReviewAnswer {
    Approve,
    Reject,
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
