//! Recording the events that start retention periods. Of several dates, the latest counts.

use std::collections::{BTreeMap, HashMap, HashSet};

use bson::{Bson, Document, doc};
use futures_util::stream;

use super::event_list::{List, Scope, Target};
use crate::disposition::batch::{self, Batch, Settled};
use crate::disposition::journal::Journal;
use crate::disposition::lookup::{self, IDS_AT_ONCE, Meant};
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

/// Also returns the targets that name no record, more than one, or one that is in doubt, each with the cause.
pub async fn resolve<'a>(job: &Job, list: &'a List) -> Result<(Resolved, Vec<(&'a Target, Error)>)> {
    setup::identity(&*job.store).await?;
    // Many bad rows can name one large dossier, and they matter only beside a good row.
    let mut seen = HashSet::new();
    let of_bad_rows =
        list.in_doubt.iter().filter(|it| !list.notices.is_empty() && seen.insert((it.scope, &it.id)));
    let targets: Vec<&Target> = list.notices.iter().map(|it| &it.target).chain(of_bad_rows).collect();
    let all = look_up(job, &targets).await?;
    // A bad row may hold the later date, and the earlier one alone would shorten the retention.
    let mut in_doubt = HashMap::new();
    for (position, (target, meant)) in targets.iter().zip(&all).enumerate() {
        let is_bad = position >= list.notices.len() || meant.fault.is_some();
        if let Some(line) = target.line.filter(|_| is_bad) {
            in_doubt.extend(meant.records.iter().map(|id| (id.clone(), line)));
        }
    }
    let (mut events, mut refused) = (HashMap::<_, BTreeMap<_, Moment>>::new(), Vec::new());
    for (notice, Meant { records, fault }) in list.notices.iter().zip(all) {
        if let Some(cause) = fault {
            refused.push((&notice.target, cause));
            continue;
        }
        if let Some((id, line)) = records.iter().find_map(|id| in_doubt.get_key_value(id)) {
            let cause = format!("line {line} is about `{id}` too, and must be corrected first");
            refused.push((&notice.target, Error::input(cause)));
        }
        for id in records.into_iter().filter(|id| !in_doubt.contains_key(id)) {
            let date = events.entry(id).or_default().entry(notice.event.clone()).or_insert(notice.date);
            *date = notice.date.max(*date);
        }
    }
    Ok((Resolved(events), refused))
}

async fn look_up(job: &Job, targets: &[&Target]) -> Result<Vec<Meant>> {
    let (store, layout) = (&*job.store, layout(job)?);
    let [records, dossiers] = [Scope::Record, Scope::Dossier]
        .map(|scope| Vec::from_iter(targets.iter().filter(|it| it.scope == scope).map(|it| it.id.as_str())));
    // One dossier is found in one pass. Only for many is an index worth its upkeep.
    if let Some(place) = layout.dossiers.as_ref().filter(|_| dossiers.len() > IDS_AT_ONCE) {
        store.prepare(&layout.documents, &[Index::on("dispono_dossier", &place.reference)]).await?;
    }
    let mut records = lookup::meant(store, layout, &records).await?.into_iter();
    let mut dossiers = lookup::members(store, layout, &dossiers).await?.into_iter();
    let next = |target: &&Target| match target.scope {
        Scope::Record => records.next(),
        Scope::Dossier => dossiers.next(),
    };
    Ok(targets.iter().filter_map(next).collect())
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
                let is_private = pass.job.bundle.vocabulary.is_private(name);
                let [date, previous] = if is_private { [None; 2] } else { [Some(date), previous] };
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
