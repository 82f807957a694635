//! Keeping the stamps true: on every run for the documents whose wait is over, and for all of them
//! from time to time or when a person applies a changed schedule.

use std::cell::RefCell;

use bson::{Bson, Document, doc};
use futures_util::{Stream, StreamExt};

use super::batch::{Batch, Settled};
use super::lease::share::{self, Share, Task};
use super::pass::Pass;
use super::setup::META;
use super::stamp::{self, Stamps};
use super::{Job, Watcher, case, find, journal, schema, setup};
use crate::error::{Error, Result};
use crate::log::{Effect, Event, bundles};
use crate::policy::sha256;
use crate::record::{Id, Layout, Moment};
use crate::schedule::Due;
use crate::store::{Change, FORMAT, Query, Read, StoreResult, Write, atomically};

/// Says which schedules the stamps in the store came from, and when all were last checked.
const ROW: &str = "stamps";
/// A validator that refuses this many stamps refuses all, and finding that out one by one is slow.
const MAX_REFUSALS: u64 = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Preview,
    Write,
}

/// Before anything is found. Returns what needs a person.
pub async fn as_needed(pass: &Pass<'_>, mode: Mode) -> Result<Vec<Event>> {
    let (job, Some(digest)) = (pass.job, digest(pass.job)) else { return Ok(Vec::new()) };
    let row = job.store.find(META, &Query::by_id([ROW])).await?.pop();
    if row.is_none() && mode == Mode::Write {
        schema::create(&*job.store, schema::for_schedules(job)).await?;
    }
    let sources = row.iter().flat_map(|row| row.get_array("schedules").into_iter().flatten());
    let others: Vec<Bson> = sources.filter(|source| source.as_str() != Some(&digest)).cloned().collect();
    let checked_at =
        row.as_ref().and_then(|row| row.get_datetime("checkedAt").ok()).map(|at| Moment::from(*at));
    let checks_all =
        others.is_empty() && checked_at.is_none_or(|at| at.plus(job.settings.recheck) <= pass.now());
    if mode == Mode::Write {
        note(pass, &digest, &others, checked_at).await?;
    }
    pass.stamps_are_stale.set(checks_all && mode == Mode::Preview);
    let (effect, mut findings) = restamp(pass, checks_all, mode).await?;
    pass.tally.borrow_mut().stamped = effect.stamped;
    if checks_all && mode == Mode::Write {
        note(pass, &digest, &[], Some(pass.as_of)).await?;
    }
    if !others.is_empty() {
        let reason = "The schedules have changed, so records that are now due earlier may not be found: \
                      look at `dispono schedule apply --dry-run`, then apply them";
        findings.push(Event::finding("schedule_changed", None, reason));
    }
    Ok(findings)
}

impl Job {
    /// Compares every candidate's stamp with today's schedules and, unless it previews, stamps again.
    pub async fn apply_schedules(&self, mode: Mode, watcher: Watcher<'_>) -> Result<Effect> {
        let digest = digest(self).ok_or_else(|| {
            Error::input("the bundle has no `schedule.csv`").hint("make one with `dispono schedule import`")
        })?;
        setup::identity(&*self.store).await?;
        let pass = Pass::start(self, watcher).await?;
        if mode == Mode::Preview {
            return Ok(restamp(&pass, true, mode).await?.0);
        }
        let write = async {
            schema::create(&*self.store, schema::for_schedules(self)).await?;
            bundles::keep(&*self.store, &self.bundle).await?;
            // Until it is done, the stamps are of mixed origin, and runs say so.
            note(&pass, &digest, &["unfinished".into()], None).await?;
            let (effect, findings) = restamp(&pass, true, mode).await?;
            let applied =
                Event::ScheduleApplied { policy_hash: self.bundle.hash.clone(), effect: effect.clone() };
            for event in findings.into_iter().chain([applied]) {
                journal::log_alone(&pass, event).await?;
            }
            note(&pass, &digest, &[], Some(pass.as_of)).await?;
            Ok(effect)
        };
        write.await.map_err(Error::midway)
    }
}

fn digest(job: &Job) -> Option<String> {
    Some(sha256(job.bundle.vocabulary.schedules.as_ref()?.dating().as_bytes()))
}

async fn note(pass: &Pass<'_>, digest: &str, others: &[Bson], checked_at: Option<Moment>) -> StoreResult<()> {
    let schedules = [others, &[digest.into()]].concat();
    let row = doc! { "_id": ROW, "format": FORMAT, "schedules": schedules, "checkedAt": checked_at };
    atomically(&*pass.job.store, async |tx| tx.write(META, Write::Put(vec![row.clone()])).await).await
}

async fn restamp(pass: &Pass<'_>, all: bool, mode: Mode) -> Result<(Effect, Vec<Event>)> {
    let (effect, mut findings) = (RefCell::default(), Vec::new());
    for layout in pass.job.layouts.iter().filter(|layout| Stamps::of(layout).is_some()) {
        let rows = match all {
            true => pass
                .job
                .store
                .scan(&layout.documents, find::candidates(layout).ids_only())
                .await?
                .left_stream(),
            false => find::due(pass, layout).await?.right_stream(),
        };
        findings.extend(stamp_each(pass, layout, rows, mode, &effect).await?);
    }
    Ok((effect.into_inner(), findings))
}

async fn stamp_each(
    pass: &Pass<'_>,
    layout: &Layout,
    rows: impl Stream<Item = StoreResult<Document>>,
    mode: Mode,
    effect: &RefCell<Effect>,
) -> Result<Option<Event>> {
    let (store, refusals) = (&*pass.job.store, RefCell::new(Vec::new()));
    let attempt = async |ids: &[Bson], share: &Share| match mode {
        Mode::Preview => Ok(compare(pass, layout, store, ids).await?.0),
        Mode::Write => {
            let stamping = share.attempt(pass, async |tx| {
                let (effect, write) = compare(pass, layout, tx, ids).await?;
                tx.write(&layout.documents, write).await.map(|()| effect)
            });
            Ok(stamping.await?.into_inner())
        }
    };
    let goes_on = || (refusals.borrow().len() as u64) < MAX_REFUSALS;
    let one_batch = async |mut batch: Batch, share: &Share| {
        while goes_on()
            && let Some(settled) = batch.next(pass, async |ids| attempt(ids, share).await).await?
        {
            match settled {
                Settled::Done(part) => {
                    effect.borrow_mut().add(&part);
                    pass.tell(&Event::Stamping(effect.borrow().clone()));
                }
                Settled::Failed(id, cause) => refusals.borrow_mut().push((Id::new(id), cause)),
            }
        }
        Ok(())
    };
    let rows = rows.take_while(|_| std::future::ready(goes_on()));
    share::for_each(pass, (Task::Stamp, layout), rows, &one_batch).await?;
    let left = share::left_by_others(pass, Task::Stamp, layout).await?;
    share::for_each(pass, (Task::Stamp, layout), share::rows(&left), &one_batch).await?;
    Ok(refusals.into_inner().into_iter().next().map(|(id, cause)| {
        let path = Stamps::of(layout).map(|stamps| stamps.path).unwrap_or_default();
        let reason = format!(
            "`{id}`, and perhaps others, cannot be stamped: {cause}. Allow the field `{path}`; \
             until then, every run reads the records that have no stamp"
        );
        Event::finding("unstamped", None, reason)
    }))
}

/// The write that makes the stamps of `ids` true, and what it comes to.
async fn compare(
    pass: &Pass<'_>,
    layout: &Layout,
    reader: &dyn Read,
    ids: &[Bson],
) -> StoreResult<(Effect, Write)> {
    let (mut effect, mut updates) = (Effect::default(), Vec::new());
    let path = Stamps::of(layout).map(|stamps| stamps.path).unwrap_or_default();
    let documents = case::read_documents(pass, layout, reader, ids).await?;
    for document in documents.iter().filter(|document| layout.is_candidate(document)) {
        let terms = pass.job.bundle.vocabulary.terms(document, layout).ok();
        let (old, new) = (stamp::on(layout, document), terms.as_ref().and_then(stamp::of));
        match terms.filter(|_| new.is_some()) {
            Some(terms) => {
                let is_due = terms.due.date().map_or(Due::Never, Due::On);
                let change = old.map(|old| is_due.cmp(&Stamps::was_due(old, &terms)));
                effect.count(change, is_due <= Due::On(pass.as_of));
            }
            None => effect.unreadable += 1,
        }
        let change = match new {
            _ if old == new.as_ref() => continue,
            Some(new) => Change { set: doc! { path: new }, ..Change::default() },
            None => Change { unset: vec![path.into()], ..Change::default() },
        };
        effect.stamped += 1;
        updates.push((vec![Id::of(document).into()], change));
    }
    Ok((effect, Write::Update(updates)))
}
