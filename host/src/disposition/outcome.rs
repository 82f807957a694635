//! Noting how a run ended, for `status` and the metrics.

use futures_util::{StreamExt, TryStreamExt};

use super::find;
use crate::base::{Error, Id, Result};
use crate::decide::{self, Purpose};
use crate::ledger::last_run::{self, LastRun};
use crate::store::{StoreResult, atomically};
use crate::work::{BATCH_RECORDS, Run, Settled, batch};

pub async fn note(run: &Run<'_>, failure: Option<&Error>) -> StoreResult<()> {
    let tally = run.tally.borrow().clone();
    atomically(&*run.job.store, async |tx| {
        let (earlier, ended) = (last_run::read(tx).await?, run.store_time().into());
        let is_good = failure.is_none() && !tally.needs_a_person();
        let mut last = LastRun {
            run: run.author.run.clone(),
            started: run.as_of.into(),
            ended,
            stopped: failure.map(|cause| cause.message.clone()),
            needs_a_person: tally.needs_a_person(),
            last_good: if is_good { Some(ended) } else { earlier.as_ref().and_then(|it| it.last_good) },
            oldest_due: tally
                .oldest_due
                .iter()
                .map(|(name, due)| (name.to_string(), (*due).into()))
                .collect(),
        };
        // This run has not seen what another one took, or what lay beyond its stop.
        let (started, overlaps) = (last.started, |it: &LastRun| it.ended > last.started);
        if let Some(earlier) = earlier.filter(|it| overlaps(it) || failure.is_some()) {
            if earlier.ended > started && earlier.needs_a_person {
                last.needs_a_person = true;
                last.last_good = earlier.last_good;
            }
            for (decision, due) in
                earlier.oldest_due.into_iter().filter(|(decision, _)| decision != "dispose")
            {
                last.oldest_due.entry(decision).and_modify(|own| *own = due.min(*own)).or_insert(due);
            }
        }
        last_run::put(tx, &last).await
    })
    .await
}

/// Notes the due dates of the first records that an unfinished run leaves behind, which are the oldest.
pub async fn look_at_the_backlog(run: &Run<'_>) -> Result<()> {
    for layout in &run.job.layouts {
        let ids: Vec<Id> = find::due(run, layout, true).await?.take(BATCH_RECORDS).try_collect().await?;
        let decide = async |ids: &[Id]| decide::unmarked(run.view(layout), ids, Purpose::Decide).await;
        batch::settle(run, ids, decide, async |settled| {
            if let Settled::Done(cases) = settled {
                cases.iter().for_each(|case| run.tally.borrow_mut().note_overdue(&case.decision, run.as_of));
            }
            Ok(())
        })
        .await?;
    }
    Ok(())
}
