//! The events of one transaction: logged inside it, and told once it has committed.

use super::context::Context;
use crate::base::Id;
use crate::log::{Decided, Event, Step, pages};
use crate::store::{StoreResult, Transaction};

#[derive(Default)]
pub struct Journal {
    logged: Vec<Event>,
    unlogged: Vec<Event>,
    repeated: u64,
    /// The ids of its pages, once it is written.
    pub pages: Vec<String>,
}

impl Journal {
    pub fn log(&mut self, event: Event) {
        self.logged.push(event);
    }

    /// For what the log need not say.
    pub fn tell_without_logging(&mut self, event: Event) {
        self.unlogged.push(event);
    }

    /// For a decision that the log has already.
    pub fn repeat(&mut self, event: Event) {
        self.repeated += 1;
        self.tell_without_logging(event);
    }

    /// The last write of every transaction that logs.
    pub async fn written(mut self, context: &Context<'_>, tx: &dyn Transaction) -> StoreResult<Self> {
        self.pages = pages::append(tx, &context.author, context.store_time(), &self.logged).await?;
        context.pace.check_lease().map(|()| self)
    }

    /// The ids of the records about which it logs `step`.
    pub fn ids_at(&self, step: Step) -> impl Iterator<Item = &Id> {
        self.logged.iter().filter_map(move |event| match event {
            Event::Decision(decided) if decided.step == Some(step) => Some(&decided.subject.id),
            _ => None,
        })
    }

    /// Of the records that it logs as marked, those that are only to be redacted.
    pub fn redactions_marked(&self) -> usize {
        let redacts = |it: &Decided| {
            it.step == Some(Step::Mark) && it.facts.iter().any(|facts| !facts.redacts.is_empty())
        };
        self.logged.iter().filter(|event| matches!(event, Event::Decision(it) if redacts(it))).count()
    }

    pub fn disposals(&self) -> usize {
        self.logged.iter().filter(|event| matches!(event, Event::Disposed(_) | Event::Redacted(_))).count()
    }

    pub fn tell(&self, context: &Context) {
        self.logged.iter().chain(&self.unlogged).for_each(|event| context.tell(event));
        context.tally.borrow_mut().repeated += self.repeated;
    }
}
