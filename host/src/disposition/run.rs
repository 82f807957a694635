//! A run, from start to finish.

use std::time::Duration;

use super::stamp::{self, Stamper};
use super::{brake, claim, find, mark, outcome, resume, set_up};
use crate::base::{Error, Result};
use crate::copies::{Copies, tombstones};
use crate::ledger::brake::is_latched;
use crate::ledger::{Stage, dispositions};
use crate::log::{Event, Tally, bundles};
use crate::work::{Job, Pace, Run, Watcher};

/// For each of the things that even an unfinished run tries to leave in order.
const WINDING_UP: Duration = Duration::from_secs(5);

/// Both phases. `max_disposals` is a person's word, which also releases the brake. Returns the run's id, and
/// what it did.
pub async fn run(job: &Job, max_disposals: Option<u64>, watcher: Watcher<'_>) -> Result<(String, Tally)> {
    let pace = Pace::of_a_run(job);
    set_up::require_fit_for_a_run(job).await?;
    let run = Run::start(job, pace, max_disposals, watcher).await?;
    run.under_its_lease(WINDING_UP, work(&run, max_disposals.is_some())).await.map_err(Error::midway)?;
    Ok((run.author.run.clone(), run.tally.take()))
}

async fn work(run: &Run<'_>, is_limit_given: bool) -> Result<()> {
    let result = async {
        begin(run, is_limit_given).await?;
        steps(run, is_limit_given).await?;
        end(run).await
    }
    .await;
    if let Err(cause) = &result {
        // Whatever stopped it, a worker whose lease has ended writes nothing more.
        run.pace.check_lease()?;
        tokio::time::timeout(WINDING_UP, note_the_stop(run, cause)).await.ok();
    }
    tokio::time::timeout(WINDING_UP, outcome::note(run, result.as_ref().err())).await.ok();
    result
}

async fn steps(run: &Run<'_>, is_limit_given: bool) -> Result<()> {
    let (layouts, copies) = (&run.job.layouts, &Copies::for_a_run());
    for layout in layouts {
        resume::pause_the_held(run, copies, layout).await?;
    }
    for layout in layouts {
        claim::resume(
            run,
            copies,
            layout,
            dispositions::keys_at(&*run.job.store, layout, Stage::Claimed).await?,
        )
        .await?;
        find::report_the_unmarked(run, layout).await?;
    }
    run.log(stamp::as_needed(Stamper::Run(run)).await?.findings).await?;
    brake::set(run, copies, is_limit_given).await?;
    for layout in layouts {
        mark::all_due(run, copies, layout).await?;
    }
    for layout in layouts {
        claim::all_marked(run, copies, layout).await?;
        tombstones::sweep(run, layout).await?;
    }
    tombstones::sweep_kept_keys(run).await
}

async fn begin(run: &Run<'_>, is_limit_given: bool) -> Result<()> {
    let job = run.job;
    bundles::keep(&*job.store, &job.bundle).await?;
    let mappings = job.layouts.iter().filter_map(|it| Some((it.documents.clone(), it.mapping.clone()?)));
    let started = Event::RunStarted {
        as_of: run.as_of,
        policy_hash: job.bundle.hash.clone(),
        grace_seconds: job.settings.grace.as_secs(),
        max_disposals: run.allowance.limit,
        max_disposals_given: is_limit_given,
        version: env!("CARGO_PKG_VERSION"),
        collections: mappings.collect(),
    };
    run.log([started]).await?;
    tracing::info!(run = run.author.run, policy_hash = &*job.bundle.hash, "run started");
    if run.notary.found_none_published {
        let reason = "The log's earlier checkpoints are not in their place, so a log that was cut short would not have shown";
        run.log([Event::finding("unpublished", None, reason)]).await?;
    }
    Ok(run.log(set_up::ttl_indexes(job).await?).await?)
}

async fn end(run: &Run<'_>) -> Result<()> {
    if is_latched(&*run.job.store).await? {
        run.log([brake::finding(run)]).await?;
    }
    let missed = run.tally.borrow().missed_deadlines();
    run.log(missed).await?;
    let tally = run.tally.borrow().clone();
    run.log([Event::RunFinished(tally)]).await?;
    run.seal(&[]).await
}

/// What an unfinished run has done is sealed too, unless that would take another wait.
async fn note_the_stop(run: &Run<'_>, cause: &Error) -> Result<()> {
    if run.pace.may_go_on().is_err() {
        let tally = run.tally.borrow().clone();
        run.log([Event::RunStopped { reason: cause.message.clone(), tally }]).await?;
    }
    run.notary.seal_if_free(&*run.job.store).await?;
    outcome::look_at_the_backlog(run).await
}
