//! What a run would do. It reads and decides as a run does, and writes nothing.

use bson::{Bson, Document};
use futures_util::Stream;

use super::batch::{self, Batch, Settled};
use super::case::Case;
use super::pass::Pass;
use super::record::{self, Stage};
use super::{
    Job, Mode, Watcher, brake, claim, finalize, find, forecast, mark, pairing, restamp, resume, unmarked, vet,
};
use crate::error::{Remedy, Result};
use crate::log::{Event, Step, Tally};
use crate::record::{Id, Layout, Moment};
use crate::store::StoreResult;

impl Job {
    pub async fn plan(&self, as_of: Option<Moment>, watcher: Watcher<'_>) -> Result<Tally> {
        let mut pass = Pass::start(self, watcher).await?;
        pass.as_of = as_of.unwrap_or(pass.as_of);
        let unpaired = pairing::diagnose(self).await.err();
        pass.keys_seen.borrow_mut().is_out_of_reach =
            unpaired.as_ref().is_some_and(|it| it.remedy == Remedy::RunAgain)
                || pairing::foresee(self).await.is_err();
        let findings = restamp::as_needed(&pass, Mode::Preview).await?;
        let braked = brake::is_latched(&*self.store).await?
            || brake::would_exceed(&pass, self.settings.max_disposals).await?;
        for layout in &self.layouts {
            foresee(&pass, layout, braked).await?;
            unmarked::report(&pass, layout).await?;
        }
        let missed = pass.tally.borrow().missed_deadlines();
        self.set_up_findings()
            .await?
            .iter()
            .chain(&findings)
            .chain(&missed)
            .for_each(|finding| pass.tell(finding));
        if let Some(cause) = unpaired {
            pass.tell(&Event::finding("unpaired", None, format!("A run would stop: {cause}")));
        }
        if braked {
            pass.tell(&brake::finding(&pass));
        }
        Ok(pass.tally.into_inner())
    }
}

async fn foresee(pass: &Pass<'_>, layout: &Layout, braked: bool) -> Result<()> {
    let store = &*pass.job.store;
    let of_key = |key: Bson| record::id_in_key(layout, &key);

    tell_all(pass, layout, find::at_stage(pass, layout, Stage::Claimed).await?, of_key, async |keys| {
        let resume::Leftovers { held, free } = resume::review(pass, layout, store, keys).await?;
        let free =
            free.iter().map(|disposition| Event::Resumable(finalize::account(layout, disposition, None)));
        Ok(held.iter().filter_map(|case| resume::held_event(layout, case)).chain(free).collect())
    })
    .await?;
    tell_all(pass, layout, find::due(pass, layout).await?, Id::new, async |ids| {
        let cases = mark::assess(pass, layout, store, ids).await?;
        forecast::add(pass, layout, &cases).await?;
        Ok(cases.iter().map(|case| case.entry(pass, layout, mark::step(case, braked))).collect())
    })
    .await?;
    tell_all(pass, layout, find::at_stage(pass, layout, Stage::Marked).await?, of_key, async |keys| {
        let review = claim::review(pass, layout, store, keys, braked, None).await?;
        let parts = [
            (&review.waiting, Step::Wait),
            (&review.restored, Step::Restore),
            (&review.claimed, Step::Claim),
        ];
        let entries = parts
            .into_iter()
            .flat_map(|(cases, step)| cases.iter().map(move |case| case.entry(pass, layout, step)));
        let (entries, mut cases) = (entries.collect(), review.waiting);
        vet::take_inventories(pass, layout, store, &mut cases).await?;
        cases.extend(review.claimed.into_iter().chain(review.restored));
        forecast::add(pass, layout, &cases).await.map(|()| entries)
    })
    .await
}

async fn tell_all(
    pass: &Pass<'_>,
    layout: &Layout,
    rows: impl Stream<Item = StoreResult<Document>>,
    record_id: impl Fn(Bson) -> Id,
    events: impl AsyncFn(&[Bson]) -> StoreResult<Vec<Event>>,
) -> Result<()> {
    let one_batch = async |mut batch: Batch| {
        while let Some(settled) = batch.next(pass, &events).await? {
            match settled {
                Settled::Done(events) => events.iter().for_each(|event| pass.tell(event)),
                Settled::Failed(id, cause) => {
                    pass.tell(&Case::failed(pass, record_id(id), &cause).entry(pass, layout, Step::Keep));
                }
            }
        }
        Ok(())
    };
    batch::for_each(pass, rows, one_batch).await
}
