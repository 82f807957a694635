//! Find: the records that need a decision, through indexes that leave out all others.

use crate::base::{Id, Result};
use crate::ledger::{Stage, dispositions};
use crate::log::{Event, Subject};
use crate::record::{DISPOSING, Layout};
use crate::store::records::due;
use crate::store::records::stamps::Stamps;
use crate::store::{Ids, Query, StoreResult, scan_ids};
use crate::work::{Context, Settled, batch};

/// The candidates whose due date is anything but a date in the future: past, missing or unreadable. Where the
/// bundle computes the dates, their stamps tell, unless those cannot be trusted.
pub async fn due<'a>(context: &Context<'a>, layout: &'a Layout, trusts_stamps: bool) -> StoreResult<Ids<'a>> {
    let store = &*context.job.store;
    let queries = match context.job.bundle.vocabulary.schedules.as_ref().zip(Stamps::of(layout)) {
        Some((schedules, stamps)) if trusts_stamps => stamps.queries(schedules, context.as_of),
        Some(_) => vec![due::candidates(layout)],
        None => return due::by_their_dates(store, layout, context.as_of).await,
    };
    Ok(due::matching_any(store, layout, queries))
}

/// Reports the documents that are `disposing` with no mark to say why, as after a partial restore. They are
/// neither candidates nor marked, so nothing else would ever look at them.
pub async fn report_the_unmarked(context: &Context<'_>, layout: &Layout) -> Result<()> {
    let (store, Some(state)) = (&*context.job.store, layout.state()) else { return Ok(()) };
    let disposing = Query::by(state, [DISPOSING]);
    let unmarked = async |ids: &[Id]| {
        // The rate is for records that are decided.
        context.pace.refund(ids.len());
        let histories = dispositions::histories(store, layout, ids).await?;
        let has_a_mark =
            |id: &Id| histories.get(id).is_some_and(|it| it.has(Stage::Marked) || it.has(Stage::Claimed));
        let without = Vec::from_iter(ids.iter().filter(|id| !has_a_mark(id)).cloned());
        // Read again, since another run may have restored or finished them after the scan.
        store.find(&layout.documents, &disposing.among(&without).ids_only()).await
    };
    batch::run(context, scan_ids(store, &layout.documents, disposing.clone()).await?, unmarked, async |settled| {
        let Settled::Done(rows) = settled else { return Ok(()) };
        for subject in rows.iter().map(|row| Subject::new(layout, Id::of(row))) {
            let reason = "It is `disposing`, but has no mark: put back its state, and its pointers from its versions";
            context.tell(&Event::finding("unmarked", Some(subject), reason));
        }
        Ok(())
    })
    .await
}
