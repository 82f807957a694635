//! Tombstones tell uploads that an object is dying. They outlive its deletion by the quarantine.

use std::collections::HashSet;

use futures_util::TryStreamExt;

use crate::base::{Id, Result};
use crate::ledger::kept_keys::{self, KEPT_KEYS};
use crate::ledger::{Disposition, dispositions};
use crate::log::Event;
use crate::record::{Document, Layout, Objects};
use crate::store::records::objects;
use crate::store::{self, Change, Query, Read, StoreResult, Transaction, Write, atomically, scan_ids};
use crate::work::{Context, Run, Settled, batch};

pub(super) fn placing(context: &Context) -> Change {
    let (at, settings) = (context.store_time(), &context.job.settings);
    objects::placing_a_tombstone(at, at.plus(settings.quarantine + settings.time_to_delete()))
}

pub(super) fn loss(key: &str) -> Event {
    let reason = format!(
        "CONTENT LOST: `{key}` is gone, but a record has come to refer to it. Upload it again, and \
         have the database refuse such references with `dispono init --guard`"
    );
    Event::finding("content_lost", None, reason)
}

/// Reports the objects that have gained a reference during their quarantine.
pub async fn report_the_revived(run: &Run<'_>, layout: &Layout) -> Result<()> {
    let (Some(place), now) = (&layout.objects, run.now()) else { return Ok(()) };
    let revived = objects::with_tombstones(place, true, None).reading([&place.key]);
    let mut rows = run.job.store.scan(&place.collection, revived).await?;
    while let Some(row) = rows.try_next().await? {
        let key = objects::key_of(place, &row);
        let is_over = objects::with_tombstones(place, true, Some(now)).and_by("_id", [Id::of(&row)]);
        if run.job.content.contain(&[key]).await? != [true] {
            run.log([loss(key)]).await?;
        } else if !lift(run, place, &is_over).await? {
            let reason = format!(
                "`{key}` gained a reference while it had a tombstone. Its bytes are there, but could have \
                 been lost: have the database refuse such references with `dispono init --guard`"
            );
            run.log([Event::finding("referenced_tombstone", None, reason)]).await?;
        }
    }
    Ok(())
}

/// Drops the rows whose quarantine is over.
pub async fn sweep(run: &Run<'_>, layout: &Layout) -> Result<()> {
    let Some(place) = &layout.objects else { return Ok(()) };
    let expired = objects::with_tombstones(place, false, Some(run.now()));
    drop_all(run, &place.collection, expired, async |tx, rows| done_with(run, place, tx, rows).await).await
}

/// A kept key's row has done its work once no transaction of its time can still be open.
pub async fn sweep_kept_keys(run: &Run<'_>) -> Result<()> {
    drop_all(run, KEPT_KEYS, kept_keys::expired(run.now()), async |_, rows| {
        Ok(rows.iter().map(Id::of).collect())
    })
    .await
}

/// Takes the tombstone off the object that `query` finds. Returns whether there was one.
async fn lift(run: &Run<'_>, place: &Objects, query: &Query) -> StoreResult<bool> {
    atomically(&*run.job.store, async |tx| {
        let ids = done_with(run, place, tx, &tx.find(&place.collection, query).await?).await?;
        tx.write(&place.collection, Write::update(&ids, objects::lifting_a_tombstone())).await?;
        Ok(!ids.is_empty())
    })
    .await
}

async fn drop_all(
    run: &Run<'_>,
    collection: &str,
    expired: Query,
    droppable: impl AsyncFn(&dyn Transaction, &[Document]) -> StoreResult<Vec<Id>>,
) -> Result<()> {
    let attempt = async |ids: &[Id]| {
        store::attempt(&*run.job.store, async |tx| {
            // Read again, since a claim or an upload may have written the row since the scan.
            let ids = droppable(tx, &tx.find(collection, &expired.among(ids)).await?).await?;
            tx.write(collection, Write::delete(ids)).await
        })
        .await
    };
    batch::run(run, scan_ids(&*run.job.store, collection, expired.clone()).await?, attempt, async |settled| {
        if let Settled::Refused(id, cause) = settled {
            run.tell(&Event::finding(
                "stuck",
                None,
                format!("The row `{id}` of `{collection}` cannot be dropped: {cause}"),
            ));
        }
        Ok(())
    })
    .await
}

/// The ids of those `rows` whose key no claimed record has still to delete.
async fn done_with(
    run: &Run<'_>,
    place: &Objects,
    reader: &dyn Read,
    rows: &[Document],
) -> StoreResult<Vec<Id>> {
    let (keys, mut open) =
        (Vec::from_iter(rows.iter().map(|row| objects::key_of(place, row))), HashSet::new());
    for layout in &run.job.layouts {
        let claimed = dispositions::claimed_with(reader, layout, &keys).await?;
        open.extend(claimed.iter().flat_map(Disposition::unsettled_keys).cloned());
    }
    Ok(rows.iter().zip(keys).filter(|(_, key)| !open.contains(*key)).map(|(row, _)| Id::of(row)).collect())
}
