//! A command that writes, and logs what it writes.

use std::ops::Deref;

use super::context::{Context, Watcher};
use super::job::Job;
use super::journal::Journal;
use super::pace::BATCH_RECORDS;
use crate::log::{Author, Event, pages};
use crate::store::{self, Committed, StoreResult, Transaction, atomically};

pub struct Editor<'a> {
    pub(super) context: Context<'a>,
    pub job: &'a Job,
}

impl<'a> Editor<'a> {
    pub async fn start(job: &'a Job, watcher: Watcher<'a>) -> StoreResult<Self> {
        Ok(Self { context: Context::start(job, watcher).await?, job })
    }

    /// For a command that has logged under `author` already.
    pub fn with_author(mut self, author: Author) -> Self {
        self.context.author = author;
        self
    }

    /// One try at `work` as a transaction, which also logs what `work` puts in the journal.
    pub async fn attempt(
        &self,
        work: impl AsyncFn(&dyn Transaction, &mut Journal) -> StoreResult<()>,
    ) -> StoreResult<Committed<Journal>> {
        store::attempt(&*self.job.store, async |tx| self.logged(tx, &work).await).await
    }

    /// Like [`Self::attempt`], but tries until there is no conflict, and then tells of the events.
    pub async fn commit(
        &self,
        work: impl AsyncFn(&dyn Transaction, &mut Journal) -> StoreResult<()>,
    ) -> StoreResult<()> {
        atomically(&*self.job.store, async |tx| self.logged(tx, &work).await).await?.tell(self);
        Ok(())
    }

    /// Logs events that go with no other write.
    pub async fn log(&self, events: impl IntoIterator<Item = Event>) -> StoreResult<()> {
        for events in Vec::from_iter(events).chunks(BATCH_RECORDS) {
            let append = async |tx: &dyn Transaction| {
                pages::append(tx, &self.author, self.store_time(), events).await.and(self.pace.check_lease())
            };
            atomically(&*self.job.store, append).await?;
            events.iter().for_each(|event| self.tell(event));
        }
        Ok(())
    }

    async fn logged(
        &self,
        tx: &dyn Transaction,
        work: impl AsyncFn(&dyn Transaction, &mut Journal) -> StoreResult<()>,
    ) -> StoreResult<Journal> {
        let mut journal = Journal::default();
        work(tx, &mut journal).await?;
        journal.written(self, tx).await
    }
}

impl<'a> Deref for Editor<'a> {
    type Target = Context<'a>;

    fn deref(&self) -> &Context<'a> {
        &self.context
    }
}
