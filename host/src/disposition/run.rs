//! A run, from start to finish.

use std::time::Duration;

use super::journal::log_alone;
use super::lease::Lease;
use super::pace::Pace;
use super::pass::Pass;
use super::{
    Job, Mode, Watcher, brake, claim, mark, outcome, pairing, references, remap, restamp, resume, setup,
    tombstone, unmarked,
};
use crate::error::{Error, Result};
use crate::log::notary::{Notary, Occasion};
use crate::log::{Event, Tally, bundles};

/// For each of the things that even an unfinished run tries to leave in order.
const WINDING_UP: Duration = Duration::from_secs(5);

impl Job {
    /// Both phases. `max_disposals` is a person's word, which also releases the brake.
    /// Returns the run's id, and what it did.
    pub async fn run(&self, max_disposals: Option<u64>, watcher: Watcher<'_>) -> Result<(String, Tally)> {
        let pace = Pace::of(&self.settings);
        remap::require_no_loss(self).await?;
        pairing::check(self).await?;
        self.require_writable().await?;
        setup::upgrade(&*self.store).await?;
        remap::note(self).await?;
        references::note(self, false).await?;
        let notary = Notary::open(&*self.store, &self.log, Occasion::Work).await?;
        let mut pass = Pass::start(self, watcher).await?;
        (pass.lease, pass.notary, pass.pace) =
            (Some(Lease::take(&pass, max_disposals).await?), Some(notary), pace);
        let lease = pass.lease()?;
        let result = tokio::select! {
            biased;
            never = lease.keep(&*self.store) => match never {},
            result = work(&pass, max_disposals.is_some()) => result,
        };
        tokio::time::timeout(WINDING_UP, lease.give_up(&*self.store)).await.ok();
        result.map_err(Error::midway)?;
        Ok((pass.author.run, pass.tally.into_inner()))
    }
}

async fn work(pass: &Pass<'_>, limit_given: bool) -> Result<()> {
    let result = phases(pass, limit_given).await;
    // Whatever stopped it then, a worker whose lease has ended writes nothing more.
    pass.check_lease().or_else(|lost| if result.is_ok() { Ok(()) } else { Err(lost) })?;
    if let Err(cause) = &result {
        tokio::time::timeout(WINDING_UP, note_the_stop(pass, cause)).await.ok();
    }
    tokio::time::timeout(WINDING_UP, outcome::note(pass, result.as_ref().err())).await.ok();
    result
}

async fn phases(pass: &Pass<'_>, limit_given: bool) -> Result<()> {
    let (job, limit) = (pass.job, pass.lease()?.allowance.limit);
    bundles::keep(&*job.store, &job.bundle).await?;
    let started = Event::RunStarted {
        as_of: pass.as_of,
        policy_hash: job.bundle.hash.clone(),
        grace_seconds: job.settings.grace.as_secs(),
        max_disposals: limit,
        max_disposals_given: limit_given,
        version: env!("CARGO_PKG_VERSION"),
        collections: job
            .layouts
            .iter()
            .filter_map(|it| Some((it.documents.clone(), it.mapping.clone()?)))
            .collect(),
    };
    log_alone(pass, started).await?;
    tracing::info!(run = pass.author.run, policy_hash = &*job.bundle.hash, "run started");
    if pass.notary.as_ref().is_some_and(|notary| notary.found_none_published) {
        let reason = "The log's earlier checkpoints are not in their place, so a log that was cut short would not have shown";
        log_alone(pass, Event::finding("unpublished", None, reason)).await?;
    }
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
    for layout in &job.layouts {
        mark::all_due(pass, layout).await?;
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

/// What an unfinished run has done is sealed too, unless that would take another wait.
async fn note_the_stop(pass: &Pass<'_>, cause: &Error) -> Result<()> {
    if pass.may_go_on().is_err() {
        let tally = pass.tally.borrow().clone();
        log_alone(pass, Event::RunStopped { reason: cause.message.clone(), tally }).await?;
    }
    if let Some(notary) = &pass.notary {
        notary.seal_if_free(&*pass.job.store).await?;
    }
    outcome::look_at_the_backlog(pass).await
}
