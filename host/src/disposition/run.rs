//! A run, from start to finish.

use std::time::Duration;

use super::brake::{self, Allowance};
use super::journal::log_alone;
use super::pass::Pass;
use super::{Job, Mode, Watcher, claim, mark, pairing, restamp, resume, setup, tombstone, unmarked};
use crate::error::{Error, Result};
use crate::log::notary::{Notary, Occasion};
use crate::log::{Event, Tally, bundles};

const LAST_SEAL: Duration = Duration::from_secs(10);

impl Job {
    /// Both phases. `max_disposals` is a person's word, which also releases the brake.
    /// Returns the run's id, and what it did.
    pub async fn run(&self, max_disposals: Option<u64>, watcher: Watcher<'_>) -> Result<(String, Tally)> {
        pairing::check(self).await?;
        self.require_derived().await?;
        setup::upgrade(&*self.store).await?;
        let notary = Notary::open(&*self.store, &self.log, Occasion::Work).await?;
        let found_none_published = notary.found_none_published;
        let mut pass = Pass::start(self, watcher).await?;
        pass.notary = Some(notary);
        bundles::keep(&*self.store, &self.bundle).await?;
        let limit = max_disposals.unwrap_or(self.settings.max_disposals);
        let started = Event::RunStarted {
            as_of: pass.as_of,
            policy_hash: self.bundle.hash.clone(),
            grace_seconds: self.settings.grace.as_secs(),
            max_disposals: limit,
            max_disposals_given: max_disposals.is_some(),
            version: env!("CARGO_PKG_VERSION"),
        };
        log_alone(&pass, started).await?;
        if found_none_published {
            let reason = "The log's earlier checkpoints are not in their place, so a log that was cut short would not have shown";
            log_alone(&pass, Event::finding("unpublished", None, reason)).await?;
        }
        let result = phases(&pass, limit, max_disposals.is_some()).await;
        // What an unfinished run has done is sealed too, unless that would take another wait.
        if let Some(notary) = pass.notary.as_ref().filter(|_| result.is_err()) {
            tokio::time::timeout(LAST_SEAL, notary.seal_if_free(&*self.store)).await.ok();
        }
        result.map_err(Error::midway)?;
        Ok((pass.author.run, pass.tally.into_inner()))
    }
}

async fn phases(pass: &Pass<'_>, limit: u64, limit_given: bool) -> Result<()> {
    let job = pass.job;
    for finding in job.set_up_findings().await? {
        log_alone(pass, finding).await?;
    }
    for layout in &job.layouts {
        resume::spare_the_held(pass, layout).await?;
    }
    for layout in &job.layouts {
        resume::all_claimed(pass, layout).await?;
        unmarked::report(pass, layout).await?;
    }
    for finding in restamp::as_needed(pass, Mode::Write).await? {
        log_alone(pass, finding).await?;
    }
    brake::set(pass, limit, limit_given).await?;
    let allowance = Allowance::of(limit);
    for layout in &job.layouts {
        mark::all_due(pass, layout, &allowance).await?;
    }
    for layout in &job.layouts {
        claim::all_marked(pass, layout).await?;
        tombstone::sweep(pass, layout).await?;
    }
    tombstone::sweep_kept_keys(pass).await?;
    if brake::is_latched(&*job.store).await? {
        log_alone(pass, brake::finding(pass)).await?;
    }
    let missed = pass.tally.borrow().missed_deadlines();
    if let Some(finding) = missed {
        log_alone(pass, finding).await?;
    }
    let tally = pass.tally.borrow().clone();
    log_alone(pass, Event::RunFinished(tally)).await?;
    pass.seal(&[]).await
}
