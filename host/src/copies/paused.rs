//! The claimed records that have come under a hold. No batch may delete what is left of them.

use std::cell::RefCell;
use std::collections::HashSet;

use crate::base::Id;
use crate::ledger::Disposition;
use crate::record::Layout;

#[derive(Default)]
pub struct Paused {
    pub keys: RefCell<HashSet<String>>,
    /// Each with its collection.
    records: RefCell<HashSet<(String, Id)>>,
}

impl Paused {
    pub fn add(&self, held: &Disposition) {
        self.keys.borrow_mut().extend(held.objects.iter().map(|copy| copy.key.clone()));
        self.records.borrow_mut().insert((held.collection.clone(), held.id.clone()));
    }

    pub fn has_key(&self, key: &str) -> bool {
        self.keys.borrow().contains(key)
    }

    pub fn has(&self, layout: &Layout, id: &Id) -> bool {
        let records = self.records.borrow();
        !records.is_empty() && records.contains(&(layout.documents.clone(), id.clone()))
    }
}
