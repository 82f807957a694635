//! The brake: a run that would mark too many records latches it, and only a person releases it.

use std::cell::Cell;

use bson::doc;
use futures_util::{StreamExt, TryStreamExt};

use super::batch::{self, Settled};
use super::journal::Journal;
use super::pass::Pass;
use super::setup::META;
use super::{fence, find, mark};
use crate::error::Result;
use crate::log::Event;
use crate::store::{FORMAT, Query, Read, StoreResult, Transaction, Write, atomically};

const LATCH: &str = "brake";

/// How many more records this run may mark.
pub struct Allowance {
    limit: u64,
    used: Cell<u64>,
}

/// A share of the allowance, which returns to it unless its transaction commits.
pub struct Reserved<'a>(&'a Allowance, u64);

impl Allowance {
    pub fn of(limit: u64) -> Self {
        Self { limit, used: Cell::new(0) }
    }

    /// `None` if the brake holds. This catches the records that came due after [`set`] had counted.
    pub async fn reserve(
        &self,
        pass: &Pass<'_>,
        tx: &dyn Transaction,
        journal: &mut Journal,
        records: u64,
    ) -> StoreResult<Option<Reserved<'_>>> {
        if is_latched(tx).await? {
            return Ok(None);
        }
        if self.used.get() + records > self.limit {
            latch(pass, tx, journal, self.limit).await?;
            return Ok(None);
        }
        self.used.update(|used| used + records);
        Ok(Some(Reserved(self, records)))
    }
}

impl Reserved<'_> {
    pub fn spend(mut self) {
        self.1 = 0;
    }
}

impl Drop for Reserved<'_> {
    fn drop(&mut self) {
        self.0.used.update(|used| used - self.1);
    }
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
