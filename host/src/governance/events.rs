//! Recording the events that start retention periods. Of several dates, the latest counts.

use std::collections::{BTreeMap, HashMap};

use bson::{Bson, Document, doc};
use futures_util::stream;

use super::event_list::{Notice, Scope};
use crate::disposition::batch::{self, Batch, Settled};
use crate::disposition::journal::Journal;
use crate::disposition::lookup::{self, IDS_AT_ONCE};
use crate::disposition::pass::Pass;
use crate::disposition::{Job, Watcher, setup};
use crate::error::{Error, Result};
use crate::log::{Event, Happening, Subject};
use crate::record::{DISPOSED, Facts, Id, Layout, Moment, field};
use crate::store::{self, Change, Index, Query, StoreResult, Transaction, Write};

#[derive(Default)]
pub struct Options {
    /// Lets an earlier date take the place of a later one.
    pub replace: bool,
    pub reason: Option<String>,
}

/// Each record's events, by name.
pub struct Resolved(HashMap<Id, BTreeMap<String, Moment>>);

/// Also returns the notices that name no record, or more than one, each with the cause.
pub async fn resolve<'a>(job: &Job, notices: &'a [Notice]) -> Result<(Resolved, Vec<(&'a Notice, Error)>)> {
    setup::identity(&*job.store).await?;
    let layout = layout(job)?;
    let (mut events, mut unknown) = (HashMap::<_, BTreeMap<_, Moment>>::new(), Vec::new());
    for scope in [Scope::Record, Scope::Dossier] {
        let notices: Vec<&Notice> = notices.iter().filter(|notice| notice.scope == scope).collect();
        // One dossier is found in one pass. Only for many is an index worth its upkeep.
        if let Some(place) =
            layout.dossiers.as_ref().filter(|_| scope == Scope::Dossier && notices.len() > IDS_AT_ONCE)
        {
            job.store.prepare(&layout.documents, &[Index::on("dispono_dossier", &place.reference)]).await?;
        }
        let texts: Vec<&str> = notices.iter().map(|notice| notice.id.as_str()).collect();
        let found = match scope {
            Scope::Dossier => lookup::members(&*job.store, layout, &texts).await?,
            Scope::Record => {
                let records = lookup::records(&*job.store, std::slice::from_ref(layout), &texts).await?;
                records.into_iter().map(|found| found.map(|(_, id)| vec![id])).collect()
            }
        };
        for (notice, ids) in notices.into_iter().zip(found) {
            for id in ids.map_err(|cause| unknown.push((notice, cause))).unwrap_or_default() {
                let date = events.entry(id).or_default().entry(notice.event.clone()).or_insert(notice.date);
                *date = notice.date.max(*date);
            }
        }
    }
    Ok((Resolved(events), unknown))
}

pub async fn record(job: &Job, events: &Resolved, options: &Options, watcher: Watcher<'_>) -> Result<()> {
    let (pass, layout) = (Pass::start(job, watcher).await?, layout(job)?);
    let attempt = async |ids: &[Bson]| {
        store::attempt(&*job.store, async |tx| write(&pass, layout, tx, ids, events, options).await).await
    };
    let one_batch = async |mut batch: Batch| {
        while let Some(settled) = batch.next(&pass, &attempt).await? {
            match settled {
                Settled::Done(journal) => journal.tell(&pass),
                Settled::Failed(id, cause) => {
                    pass.tell(&not_recorded(Subject::new(layout, Id::new(id)), cause))
                }
            }
        }
        Ok(())
    };
    let rows = stream::iter(events.0.keys().map(|id| Ok(doc! { "_id": id.value() })));
    batch::for_each(&pass, rows, one_batch).await.map_err(Error::midway)
}

fn layout(job: &Job) -> Result<&Layout> {
    // The config allows no second one.
    let layout = job.layouts.iter().find(|layout| layout.events.is_some());
    layout.ok_or_else(|| Error::input("no collection has events"))
}

async fn write(
    pass: &Pass<'_>,
    layout: &Layout,
    tx: &dyn Transaction,
    ids: &[Bson],
    events: &Resolved,
    options: &Options,
) -> StoreResult<Journal> {
    let (mut journal, mut updates) = (Journal::default(), Vec::new());
    let (lifecycle, place) = (layout.lifecycle.as_ref(), layout.events.as_deref().unwrap_or_default());
    for document in tx.find(&layout.documents, &Query::by_id(ids).reading(layout.fields([]))).await? {
        let (subject, mut set) = (Subject::new(layout, Id::of(&document)), Document::new());
        let is_disposed = lifecycle.is_some_and(|it| it.state_of(&document) == Some(DISPOSED));
        for (name, &date) in events.0.get(&subject.id).into_iter().flatten() {
            let path = format!("{place}.{name}");
            let previous = Facts::event_at(&document, &path, &pass.job.bundle.vocabulary.zone);
            let happening = |previous| {
                let (subject, reason) = (subject.clone(), options.reason.clone());
                Happening { subject, event: name.clone(), date, previous, reason }
            };
            match previous {
                _ if is_disposed => journal.mention(Event::AlreadyKnown(happening(None))),
                Ok(Some(same)) if same == date => journal.mention(Event::AlreadyKnown(happening(Some(same)))),
                Ok(Some(later)) if later > date && !options.replace => {
                    let cause =
                        format!("it has a later `{name}` already, on {later}. Correct that with `--replace`");
                    journal.mention(not_recorded(subject.clone(), cause));
                }
                Err(cause) if !options.replace => {
                    journal.mention(not_recorded(
                        subject.clone(),
                        format!("{cause}. Correct that with `--replace`"),
                    ));
                }
                previous => {
                    set.insert(path, date);
                    journal.log(Event::Happened(happening(previous.ok().flatten())));
                }
            }
        }
        if !set.is_empty() {
            // No field can be set inside a null.
            if field::reach(&document, place) == [&Bson::Null] {
                let mut whole = Document::new();
                set.into_iter()
                    .for_each(|(path, date)| field::set(&mut whole, &path[place.len() + 1..], date));
                set = doc! { place: whole };
            }
            // Without its stamp, the next run finds it, even if it is now due earlier.
            let unset = Vec::from_iter(lifecycle.map(|it| it.stamp.clone()));
            let add = lifecycle.map(|it| (it.record_version.clone(), 1));
            updates.push((vec![subject.id.into()], Change { set, unset, add }));
        }
    }
    tx.write(&layout.documents, Write::Update(updates)).await?;
    journal.written(pass, tx).await
}

fn not_recorded(subject: Subject, cause: String) -> Event {
    Event::finding("event_not_recorded", Some(subject), format!("Not recorded: {cause}"))
}
