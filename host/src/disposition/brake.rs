//! The brake: a run that would mark too many records latches it, and only a person releases it.

use std::cell::Cell;

use futures_util::StreamExt;

use super::{checks, find};
use crate::base::{Id, Result, is_off};
use crate::copies::Copies;
use crate::ledger::brake::{self as row, is_latched};
use crate::ledger::fences;
use crate::ledger::leases::Roster;
use crate::log::Event;
use crate::store::{self, StoreResult, Transaction};
use crate::work::{Context, Journal, Run, Settled, Share, batch};

/// Before anything is marked: latches the brake if need be, or releases it for a limit that a person has given.
pub async fn set(run: &Run<'_>, copies: &Copies, is_given: bool) -> Result<()> {
    if !is_given && is_latched(&*run.job.store).await? {
        return Ok(());
    }
    let too_many = would_exceed(run, copies, run.allowance.limit, true).await?;
    let setting = run.commit(async |tx, journal| match (too_many, is_latched(tx).await?) {
        (true, false) => latch(run, tx, journal).await,
        (false, true) if is_given => {
            journal.log(Event::BrakeReleased { max_disposals: run.allowance.limit });
            row::release(tx).await
        }
        _ => Ok(()),
    });
    Ok(setting.await?)
}

/// Whether the brake lets `share` mark so many records. This catches those that came due after [`set`] had counted.
pub async fn admits(
    run: &Run<'_>,
    tx: &dyn Transaction,
    share: &Share<'_>,
    journal: &mut Journal,
    records: u64,
) -> StoreResult<bool> {
    if records == 0 || is_latched(tx).await? {
        return Ok(records == 0);
    }
    let roster = Roster::read(tx).await?;
    let room = run.allowance.since.saturating_add(run.allowance.limit).saturating_sub(roster.marked());
    if records > room {
        return latch(run, tx, journal).await.map(|()| false);
    }
    // Batches do not see each other's marks. Near the limit, they must go one after another.
    if records + share.open_to_others(&roster) > room && !is_off("the brake's fence") {
        fences::write_all(tx).await?;
    }
    share.count_marks(tx, records).await.map(|()| true)
}

/// Decides the due records a first time only where there are more of them than `limit`.
pub async fn would_exceed(
    context: &Context<'_>,
    copies: &Copies,
    limit: u64,
    trusts_stamps: bool,
) -> Result<bool> {
    let (mut due, enough) = (0, usize::try_from(limit).unwrap_or(usize::MAX).saturating_add(1));
    for layout in &context.job.layouts {
        due +=
            store::count(find::due(context, layout, trusts_stamps).await?.take(enough).boxed_local()).await?;
    }
    if due <= limit {
        return Ok(false);
    }
    let going = Cell::new(0);
    for layout in &context.job.layouts {
        let due = find::due(context, layout, trusts_stamps)
            .await?
            .take_while(|_| std::future::ready(going.get() <= limit));
        let assess = async |ids: &[Id]| checks::before_the_mark(context.view(layout), copies, ids).await;
        batch::run(context, due.boxed_local(), assess, async |settled| {
            if let Settled::Done(cases) = settled {
                going.update(|count| count + cases.iter().filter(|case| case.goes()).count() as u64);
            }
            Ok(())
        })
        .await?;
    }
    Ok(going.get() > limit)
}

pub fn finding(context: &Context) -> Event {
    let records = context.tally.borrow().braked;
    let enough = if records == 0 { context.job.settings.max_disposals } else { records };
    let reason = format!(
        "The brake holds, so nothing is marked or claimed. Records due for marking: {records}. \
         Look at them with `dispono plan`, then allow them with `dispono run --max-disposals {enough}`"
    );
    Event::finding("brake", None, reason)
}

async fn latch(run: &Run<'_>, tx: &dyn Transaction, journal: &mut Journal) -> StoreResult<()> {
    journal.log(Event::BrakeLatched { max_disposals: run.allowance.limit });
    row::latch(tx, &run.author.run, run.store_time()).await
}
