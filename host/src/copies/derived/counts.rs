//! How many derived copies of one kind were deleted or kept, or would be.

use std::collections::HashMap;

use crate::base::Id;
use crate::record::CopyOutcome;
use crate::record::derived::DerivedCopy;

/// By record, and by the name of the derived copy.
pub type CountsByRecord = HashMap<(Id, String), DeletedCounts>;

#[derive(Default)]
pub struct DeletedCounts {
    pub deleted: u64,
    pub shared: u64,
    /// Why some are left.
    pub refusal: Option<String>,
    /// The hash of the plugin that says so.
    pub plugin: Option<String>,
}

impl DeletedCounts {
    pub fn add_to(&self, copy: &mut DerivedCopy, counts_deletions: bool) {
        copy.settle(copy.count + if counts_deletions { self.deleted } else { 0 }, self.shared);
        copy.plugin.clone_from(&self.plugin);
        if self.refusal.is_some() {
            copy.outcome = CopyOutcome::Refused;
        }
    }
}

/// One kind of derived copy, over some records.
#[derive(Default)]
pub struct Foreseen {
    pub going: u64,
    pub shared: u64,
    pub records_without: u64,
}
