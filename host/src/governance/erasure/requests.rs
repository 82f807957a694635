//! Opening, finding and cancelling a request.

use std::collections::{HashMap, HashSet};

use super::petition;
use crate::base::{Error, Id, Result};
use crate::governance::restore;
use crate::ledger::covers::{self, Cover};
use crate::ledger::erasures::{self, Request, State};
use crate::ledger::{Stage, dispositions, fences, identity};
use crate::log::{Event, pages};
use crate::store::{Scan, atomically};
use crate::work::{BATCH_RECORDS, Editor};

pub async fn open(editor: &Editor<'_>, request: &Request, covers: &[Cover]) -> Result<()> {
    let store = &*editor.job.store;
    identity::upgrade(store).await?;
    for covers in covers.chunks(BATCH_RECORDS) {
        atomically(store, async |tx| covers::put(tx, covers).await).await?;
    }
    let opening = editor.commit(async |tx, journal| {
        journal.log(Event::ErasureRequested {
            request: request.id.clone(),
            reason: request.reason.clone(),
            records: covers.len() as u64,
            received: request.received_at.into(),
            deadline: request.deadline.into(),
        });
        erasures::put(tx, request).await
    });
    Ok(opening.await?)
}

/// An open request that makes `new` needless: it has the same subjects, and is in force for all of `wanted`.
pub async fn open_for_all(store: &dyn Scan, new: &Request, wanted: &[Cover]) -> Result<Option<Request>> {
    let mut earlier = erasures::about(store, &new.subjects).await?;
    earlier.retain(|open| new.subjects.iter().all(|subject| open.subjects.contains(subject)));
    let mut covered = HashSet::new();
    for request in &earlier {
        let own = covers::of_request(store, &request.id).await?.into_iter();
        covered.extend(own.filter(|it| it.ending.is_none()).map(|it| (it.collection, it.id)));
    }
    Ok(earlier
        .pop()
        .filter(|_| wanted.iter().all(|it| covered.contains(&(it.collection.clone(), it.id.clone())))))
}

/// To cancel one that has nothing left would only make its page untrue.
pub async fn require_in_force(store: &dyn Scan, request: &Request) -> Result<()> {
    let is_done = request.state == State::Done;
    match is_done && covers::of_request(store, &request.id).await?.iter().all(|it| it.ending.is_some()) {
        true => Err(Error::input("the request is done and no record is left, so there is nothing to cancel")),
        false => Ok(()),
    }
}

/// By its id or, while it is open, by its subject.
pub async fn named(store: &dyn Scan, text: &str) -> Result<Request> {
    let mut found = erasures::by_id(store, [text.trim().to_lowercase()]).await?;
    if found.is_empty() {
        found = erasures::about(store, &petition::meanings(text)?).await?;
    }
    let fault = if found.is_empty() {
        "no request has that id, and no open one that subject"
    } else {
        "several requests have that subject"
    };
    found
        .pop()
        .filter(|_| found.is_empty())
        .ok_or_else(|| Error::not_found(fault).hint("`dispono erase list` has their ids"))
}

/// Once this returns, nothing more goes for the request, and what it had marked is restored.
pub async fn cancel(editor: &Editor<'_>, request: &Request, reason: &str) -> Result<()> {
    let (store, now) = (&*editor.job.store, editor.store_time());
    petition::check_for_the_log(reason, &request.subjects)?;
    let cancelling = fences::ahead_of_all_batches(store, async |tx| {
        let Some(stored) =
            erasures::by_id(tx, [&request.id]).await?.pop().filter(|it| it.state != State::Cancelled)
        else {
            return Ok(());
        };
        erasures::put(tx, &stored.ended(State::Cancelled, now)).await?;
        let event = Event::ErasureCancelled { request: request.id.clone(), reason: reason.into() };
        pages::append(tx, &editor.author, now, &[event]).await.map(drop)
    });
    cancelling.await?;
    let mut open = HashMap::<String, Vec<Id>>::new();
    for cover in covers::of_request(store, &request.id).await?.into_iter().filter(|it| it.ending.is_none()) {
        open.entry(cover.collection).or_default().push(cover.id);
    }
    for layout in &editor.job.layouts {
        for ids in open.remove(&layout.documents).unwrap_or_default().chunks(BATCH_RECORDS) {
            let marks = dispositions::latest(store, layout, ids)
                .await?
                .into_values()
                .filter(|it| it.stage == Stage::Marked);
            restore::those_now_kept(editor, layout, marks.map(|it| it.key).collect())
                .await
                .map_err(Error::midway)?;
        }
    }
    Ok(())
}
