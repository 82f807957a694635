//! One collection's part in a run, and what its steps leave for each other.

use std::cell::RefCell;
use std::collections::{HashSet, VecDeque};
use std::ops::Deref;

use crate::base::{Id, Moment, Result};
use crate::copies::{Copies, DeletionPlan, Looks, pairing};
use crate::record::Layout;
use crate::store::{Committed, StoreResult, Transaction};
use crate::work::{Run, Share};

pub struct Collection<'a> {
    pub run: &'a Run<'a>,
    pub copies: &'a Copies,
    pub layout: &'a Layout,
    /// The keys of the marks that would be claimed, but for want of a bag.
    pub unbagged: RefCell<VecDeque<Id>>,
    /// The ids of the records that this run has restored, and so has decided already.
    restored: RefCell<HashSet<Box<[u8]>>>,
}

impl<'a> Collection<'a> {
    pub fn new(run: &'a Run<'a>, copies: &'a Copies, layout: &'a Layout) -> Self {
        Self { run, copies, layout, unbagged: RefCell::default(), restored: RefCell::default() }
    }

    pub fn has_grace(&self) -> bool {
        !self.job.grace(self.layout).is_zero()
    }

    /// The latest time of a mark whose grace was over at `now`.
    pub fn end_of_grace_at(&self, now: Moment) -> Moment {
        now.minus(self.job.grace(self.layout))
    }

    pub fn note_restored(&self, id: &Id) {
        self.restored.borrow_mut().insert(id.bytes().into());
    }

    pub fn was_restored(&self, id: &Id) -> bool {
        self.restored.borrow().contains(id.bytes())
    }

    /// One try at a transaction in which `work` logs to a plan of deletions, and may add some.
    pub async fn attempt<T>(
        &self,
        share: &Share<'_>,
        looks: &Looks<'_>,
        work: impl AsyncFn(&dyn Transaction, &mut DeletionPlan) -> StoreResult<T>,
    ) -> StoreResult<Committed<(DeletionPlan, T)>> {
        let transaction = async || {
            self.give_way().await?;
            let mut plan = DeletionPlan::begin(&self.job.settings);
            let logged = share.attempt(async |tx| {
                let done = work(tx, &mut plan).await?;
                plan.journal = std::mem::take(&mut plan.journal).written(self, tx).await?;
                Ok((plan, done))
            });
            logged.await
        };
        looks.around(transaction).await
    }

    /// Fails unless the content is in its place. A record that is claimed without it could not be finished.
    pub async fn require_its_content(&self) -> Result<()> {
        pairing::check(self.job).await
    }
}

impl<'a> Deref for Collection<'a> {
    type Target = Run<'a>;

    fn deref(&self) -> &Run<'a> {
        self.run
    }
}
