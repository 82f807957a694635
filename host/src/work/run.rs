//! A run is the only command that marks and destroys: it alone has a lease, and can seal the log.

use std::cell::RefCell;
use std::ops::Deref;
use std::time::Duration;

use tokio::sync::Mutex;

use super::context::Watcher;
use super::editor::Editor;
use super::job::Job;
use super::lease::{self, Allowance};
use super::pace::Pace;
use crate::base::Result;
use crate::ledger::bookmarks::Bookmarks;
use crate::ledger::marks::DecidedBy;
use crate::ledger::{fences, leases};
use crate::log::notary::{Notary, Occasion};
use crate::store::StoreResult;

pub struct Run<'a> {
    editor: Editor<'a>,
    pub notary: Notary,
    pub allowance: Allowance,
    pub bookmarks: RefCell<Bookmarks>,
    /// This worker's batches would only conflict over the row on which all take turns.
    pub(super) turn: Mutex<()>,
}

impl<'a> Run<'a> {
    /// `max_disposals` is a person's word.
    pub async fn start(
        job: &'a Job,
        pace: Pace<'a>,
        max_disposals: Option<u64>,
        watcher: Watcher<'a>,
    ) -> Result<Self> {
        let notary = Notary::open(&*job.store, &job.log, Occasion::Work).await?;
        let mut editor = Editor::start(job, watcher).await?;
        editor.context.pace = pace;
        let bookmarks = RefCell::new(Bookmarks::read(&*job.store).await?);
        let allowance = lease::take(&editor, max_disposals).await?;
        Ok(Self { editor, notary, allowance, bookmarks, turn: Mutex::default() })
    }

    /// Renews the lease while `work` goes on, and then gives it up, if that takes no more than `patience`.
    pub async fn under_its_lease<T>(&self, patience: Duration, work: impl Future<Output = T>) -> T {
        let result = tokio::select! {
            biased;
            never = lease::keep(self) => match never {},
            result = work => result,
        };
        tokio::time::timeout(patience, leases::give_up(&*self.job.store, &self.author.run)).await.ok();
        result
    }

    pub fn decided_by(&self) -> DecidedBy<'_> {
        DecidedBy { at: self.store_time(), run: &self.author.run, policy_hash: &self.job.bundle.hash }
    }

    /// Has a published checkpoint cover all that is logged so far, the pages `own` included.
    pub async fn seal(&self, own: &[String]) -> Result<()> {
        self.notary.seal(&*self.job.store, own).await.map(drop)
    }

    /// Waits, before a batch, for as long as someone is trying to get [`fences::ahead_of_all_batches`].
    pub async fn give_way(&self) -> StoreResult<()> {
        while self.pace.may_go_on().is_ok()
            && fences::is_way_wanted(&*self.job.store, self.store_time()).await?
        {
            tokio::time::sleep(fences::RIGHT_OF_WAY / 100).await;
        }
        Ok(())
    }
}

impl<'a> Deref for Run<'a> {
    type Target = Editor<'a>;

    fn deref(&self) -> &Editor<'a> {
        &self.editor
    }
}
