//! The brake: a run that would mark too many records latches it, and only a person releases it.

use std::cell::Cell;

use bson::doc;
use futures_util::{StreamExt, TryStreamExt};

use super::batch::{self, Settled};
use super::journal::Journal;
use super::lease::roster::Roster;
use super::lease::share::Share;
use super::pass::Pass;
use super::setup::META;
use super::{fence, find, mark};
use crate::error::Result;
use crate::log::Event;
use crate::store::{FORMAT, Query, Read, StoreResult, Transaction, Write, atomically};

const LATCH: &str = "brake";

/// How many records may be marked, by all the workers whose runs overlap.
pub struct Allowance {
    pub limit: u64,
    /// The count of all marks from which the limit runs.
    since: u64,
}

impl Allowance {
    /// A worker counts from the start of those that it joins, and shares what a person has allowed them.
    pub fn among(roster: &Roster, given: Option<u64>, configured: u64) -> Self {
        let allowed = roster.workers.iter().filter_map(|worker| worker.allowed).max();
        let is_allowed = given.is_some() || allowed.is_some();
        let joined = roster.workers.iter().filter(|worker| worker.allowed.is_some() == is_allowed);
        Self {
            limit: given.unwrap_or(configured.max(allowed.unwrap_or(0))),
            since: joined.map(|worker| worker.marked_before).min().unwrap_or(roster.marked()),
        }
    }
}

/// Whether the brake lets `share` mark so many records. This catches those that came due after [`set`] had counted.
pub async fn admits(
    pass: &Pass<'_>,
    tx: &dyn Transaction,
    share: &Share,
    journal: &mut Journal,
    records: u64,
) -> StoreResult<bool> {
    if records == 0 || is_latched(tx).await? {
        return Ok(records == 0);
    }
    let (Allowance { limit, since }, roster) = (&pass.lease()?.allowance, Roster::read(tx).await?);
    let room = since.saturating_add(*limit).saturating_sub(roster.marked());
    if records > room {
        return latch(pass, tx, journal, *limit).await.map(|()| false);
    }
    // Batches do not see each other's marks. Near the limit, they must go one after another.
    if records + share.claims_of_others(&roster) > room {
        fence::all_batches(tx).await?;
    }
    share.count_marks(tx, records).await.map(|()| true)
}

pub async fn is_latched(reader: &dyn Read) -> StoreResult<bool> {
    Ok(!reader.find(META, &Query::by_id([LATCH])).await?.is_empty())
}

/// Before anything is marked: latches the brake if need be, or releases it for a person's `limit`.
pub async fn set(pass: &Pass<'_>, limit: u64, given_by_a_person: bool) -> Result<()> {
    let store = &*pass.job.store;
    if !given_by_a_person && is_latched(store).await? {
        return Ok(());
    }
    let too_many = would_exceed(pass, limit).await?;
    let journal = atomically(store, async |tx| {
        let mut journal = Journal::default();
        match (too_many, is_latched(tx).await?) {
            (true, false) => latch(pass, tx, &mut journal, limit).await?,
            (false, true) if given_by_a_person => {
                tx.write(META, Write::Delete(vec![LATCH.into()])).await?;
                journal.log(Event::BrakeReleased { max_disposals: limit });
            }
            _ => {}
        }
        journal.written(pass, tx).await
    });
    journal.await?.tell(pass);
    Ok(())
}

pub fn finding(pass: &Pass) -> Event {
    let records = pass.tally.borrow().braked;
    let enough = if records == 0 { pass.job.settings.max_disposals } else { records };
    let reason = format!(
        "The brake holds, so nothing is marked or claimed. Records due for marking: {records}. \
         Look at them with `dispono plan`, then allow them with `dispono run --max-disposals {enough}`"
    );
    Event::finding("brake", None, reason)
}

/// Decides the due records a first time only where there are more of them than `limit`.
pub async fn would_exceed(pass: &Pass<'_>, limit: u64) -> Result<bool> {
    let mut due = 0;
    for layout in &pass.job.layouts {
        let enough = usize::try_from(limit).unwrap_or(usize::MAX).saturating_add(1);
        due = find::due(pass, layout).await?.take(enough).try_fold(due, async |n, _| Ok(n + 1)).await?;
    }
    if due <= limit {
        return Ok(false);
    }
    let going = Cell::new(0);
    for layout in &pass.job.layouts {
        let due = find::due(pass, layout).await?.take_while(|_| std::future::ready(going.get() <= limit));
        let assess = async |ids: &[_]| mark::assess(pass, layout, &*pass.job.store, ids).await;
        batch::for_each(pass, due, async |mut batch| {
            while let Some(settled) = batch.next(pass, &assess).await? {
                if let Settled::Done(cases) = settled {
                    going.update(|n| n + cases.iter().filter(|case| case.goes()).count() as u64);
                }
            }
            Ok(())
        })
        .await?;
    }
    Ok(going.get() > limit)
}

async fn latch(pass: &Pass<'_>, tx: &dyn Transaction, journal: &mut Journal, limit: u64) -> StoreResult<()> {
    fence::all_batches(tx).await?;
    journal.log(Event::BrakeLatched { max_disposals: limit });
    let latch = doc! { "_id": LATCH, "format": FORMAT, "at": pass.stamp(), "run": &pass.author.run };
    tx.write(META, Write::Put(vec![latch])).await
}
