//! What the steps of one run, or one plan, have in common.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::sync::{OnceCell, RwLock};
use tokio::time::Instant;

use super::aliases::RootedKeys;
use super::keys::KeysSeen;
use super::lease::Lease;
use super::pace::Pace;
use super::record::Disposition;
use super::register::Register;
use super::{Job, Watcher};
use crate::error::{Error, Result};
use crate::log::notary::Notary;
use crate::log::{Author, Event, Tally};
use crate::record::{Id, Layout, Moment};
use crate::store::{StoreError, StoreResult};

pub struct Pass<'a> {
    pub job: &'a Job,
    pub author: Author,
    /// The time that decides: the earlier of the host's clock and the store's, at the start.
    pub as_of: Moment,
    started: Instant,
    store_clock: Moment,
    watcher: Watcher<'a>,
    pub tally: RefCell<Tally>,
    /// The keys of claimed records under a hold, which no batch may delete.
    pub spared: RefCell<HashSet<String>>,
    /// The claimed records that are under a hold, each with its collection.
    paused: RefCell<HashSet<(String, Id)>>,
    pub keys_seen: RefCell<KeysSeen>,
    pub rooted_keys: OnceCell<RootedKeys>,
    /// The warnings that have been given.
    warned: RefCell<HashSet<&'static str>>,
    /// Set once a batch has failed, so that no other begins.
    pub failed: Cell<bool>,
    /// Set in a plan where a run would check every stamp before it trusts them.
    pub stamps_are_stale: Cell<bool>,
    /// Batches run side by side, but one that met a conflict tries again alone.
    pub turns: RwLock<()>,
    pub register: Register,
    /// Only a run has one, and nothing is destroyed without it.
    pub notary: Option<Notary>,
    /// Only a run has one, and nothing is marked without it.
    pub lease: Option<Lease>,
    pub pace: Pace,
}

impl<'a> Pass<'a> {
    pub async fn start(job: &'a Job, watcher: Watcher<'a>) -> StoreResult<Self> {
        let store_clock = job.store.now().await?;
        Ok(Self {
            job,
            author: Author::on(&*job.store).await?,
            as_of: store_clock.min(Moment::now()),
            started: Instant::now(),
            store_clock,
            watcher,
            tally: RefCell::default(),
            spared: RefCell::default(),
            paused: RefCell::default(),
            keys_seen: RefCell::default(),
            rooted_keys: OnceCell::new(),
            warned: RefCell::default(),
            failed: Cell::new(false),
            stamps_are_stale: Cell::new(false),
            turns: RwLock::new(()),
            register: Register::default(),
            notary: None,
            lease: None,
            pace: Pace::free(),
        })
    }

    /// The time to write down. It is the store's, so that all hosts agree on it.
    pub fn stamp(&self) -> Moment {
        self.store_clock.plus(self.started.elapsed())
    }

    /// The time against which a stamp has run out. A clock that is ahead never shortens a wait.
    pub fn now(&self) -> Moment {
        self.as_of.plus(self.started.elapsed())
    }

    pub fn grace(&self, layout: &Layout) -> Duration {
        layout.grace.unwrap_or(self.job.settings.grace)
    }

    pub fn grace_is_over(&self, layout: &Layout, marked_at: Moment) -> bool {
        let grace = self.grace(layout);
        grace.is_zero() || marked_at.plus(grace) <= self.now()
    }

    /// Has a published checkpoint cover all that is logged so far, the pages `own` included.
    pub async fn seal(&self, own: &[String]) -> Result<()> {
        let notary = self.notary.as_ref().ok_or_else(|| Error::unfinished("the log cannot be sealed"))?;
        notary.seal(&*self.job.store, own).await.map(drop)
    }

    pub fn lease(&self) -> StoreResult<&Lease> {
        self.lease.as_ref().ok_or_else(|| StoreError::Unavailable("there is no lease".into()))
    }

    pub fn check_lease(&self) -> StoreResult<()> {
        self.lease.as_ref().map_or(Ok(()), Lease::check)
    }

    /// Whether another batch may begin.
    pub fn may_go_on(&self) -> StoreResult<()> {
        if self.job.stop.load(Ordering::Relaxed) {
            return Err(StoreError::Unavailable("stopped by a signal".into()));
        }
        if self.pace.is_out_of_time() {
            return Err(StoreError::Unavailable("stopped at the end of its time budget".into()));
        }
        self.check_lease()
    }

    /// Keeps what is left of a claimed record that is under a hold, whichever other record has it too.
    pub fn pause(&self, held: &Disposition) {
        self.spared.borrow_mut().extend(held.objects.iter().map(|copy| copy.key.clone()));
        self.paused.borrow_mut().insert((held.collection.clone(), held.id()));
    }

    pub fn is_paused(&self, layout: &Layout, id: &Id) -> bool {
        let paused = self.paused.borrow();
        !paused.is_empty() && paused.contains(&(layout.documents.clone(), id.clone()))
    }

    pub fn warn_once(&self, warning: &'static str, message: &str, hint: &str) {
        if self.warned.borrow_mut().insert(warning) {
            self.tell(&Event::warning(warning, message, hint));
        }
    }

    pub fn tell(&self, event: &Event) {
        self.tally.borrow_mut().count(event);
        (self.watcher)(event, &self.tally.borrow());
    }
}
