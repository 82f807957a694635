//! Tombstones tell uploads that an object is dying. They outlive its deletion by the quarantine.

use std::collections::HashSet;

use bson::{Bson, Document, doc};
use futures_util::TryStreamExt;

use super::batch::{self, Batch, Settled};
use super::journal;
use super::pass::Pass;
use super::record::{Disposition, Stage};
use super::sharing::KEPT_KEYS;
use crate::error::Result;
use crate::log::Event;
use crate::record::{Id, Layout, Objects, field};
use crate::store::{self, Change, Index, Query, Read, StoreResult, Test, Transaction, Write};

const FIELD: &str = "tombstone";
const UNTIL: &str = "tombstone.until";

pub fn placing(pass: &Pass) -> Change {
    let at = pass.stamp();
    let until = at.plus(pass.job.settings.quarantine + super::destroy::time_to_delete(pass));
    Change { set: doc! { FIELD: { "at": at, "until": until } }, ..Change::default() }
}

/// Makes the store refuse a reference to an object that has a tombstone.
pub fn guard(place: &Objects) -> Document {
    doc! { "$or": [{ FIELD: { "$exists": false } }, { &place.refs: { "$lte": 0 } }] }
}

pub fn index(place: &Objects) -> Index {
    Index {
        name: "dispono_tombstones".into(),
        paths: vec![place.refs.clone(), UNTIL.into()],
        only: tombstones(),
    }
}

pub fn loss(key: &str) -> Event {
    let reason = format!(
        "CONTENT LOST: `{key}` is gone, but a record has come to refer to it. Upload it again, and \
         have the database refuse such references with `dispono init --guard`"
    );
    Event::finding("content_lost", None, reason)
}

fn tombstones() -> Query {
    Query::all().and(UNTIL, Test::Exists)
}

/// Drops the rows whose quarantine is over, and reports those that gained a reference during it.
pub async fn sweep(pass: &Pass<'_>, layout: &Layout) -> Result<()> {
    let Some(place) = &layout.objects else { return Ok(()) };
    let is_over = Test::After(pass.now()).negated();
    let revived = tombstones().and(&place.refs, Test::Positive);
    let mut rows = pass.job.store.scan(&place.collection, revived.clone().reading([&place.key])).await?;
    while let Some(row) = rows.try_next().await? {
        let key = key_of(place, &row);
        if !pass.job.content.contains(key).await? {
            journal::log_alone(pass, loss(key)).await?;
        } else if !lift(pass, place, &row, revived.clone().and(UNTIL, is_over.clone())).await? {
            let reason = format!(
                "`{key}` gained a reference while it had a tombstone. Its bytes are there, but could have \
                 been lost: have the database refuse such references with `dispono init --guard`"
            );
            journal::log_alone(pass, Event::finding("referenced_tombstone", None, reason)).await?;
        }
    }
    let expired = tombstones().and(&place.refs, Test::Positive.negated()).and(UNTIL, is_over);
    drop_all(pass, &place.collection, expired, async |tx, rows| done_with(pass, place, tx, rows).await).await
}

/// A kept key's row has done its work once no transaction of its time can still be open.
pub async fn sweep_kept_keys(pass: &Pass<'_>) -> Result<()> {
    let expired = Query::all().and("until", Test::After(pass.now()).negated());
    drop_all(pass, KEPT_KEYS, expired, async |_, rows| {
        Ok(rows.iter().map(|row| Id::of(row).into()).collect())
    })
    .await
}

/// Takes the tombstone off an object that is in use again, if it still passes `conditions`.
async fn lift(pass: &Pass<'_>, place: &Objects, row: &Document, conditions: Query) -> Result<bool> {
    let query = conditions.and_by("_id", [Id::of(row)]);
    let lifted = store::atomically(&*pass.job.store, async |tx| {
        let ids = done_with(pass, place, tx, &tx.find(&place.collection, &query).await?).await?;
        let change = Change { unset: vec![FIELD.into()], ..Change::default() };
        tx.write(&place.collection, Write::Update(vec![(ids.clone(), change)])).await?;
        Ok(!ids.is_empty())
    });
    Ok(lifted.await?)
}

async fn drop_all(
    pass: &Pass<'_>,
    collection: &str,
    expired: Query,
    droppable: impl AsyncFn(&dyn Transaction, &[Document]) -> StoreResult<Vec<Bson>>,
) -> Result<()> {
    let attempt = async |ids: &[Bson]| {
        // Read again, since a claim or an upload may have written the row since the scan.
        let query =
            Query { tests: [Query::by_id(ids).tests, expired.tests.clone()].concat(), ..Query::all() };
        store::attempt(&*pass.job.store, async |tx| {
            let ids = droppable(tx, &tx.find(collection, &query).await?).await?;
            tx.write(collection, Write::Delete(ids)).await
        })
        .await
    };
    let one_batch = async |mut batch: Batch| {
        while let Some(settled) = batch.next(pass, &attempt).await? {
            if let Settled::Failed(id, cause) = settled {
                let reason =
                    format!("The row `{}` of `{collection}` cannot be dropped: {cause}", Id::new(id));
                pass.tell(&Event::finding("stuck", None, reason));
            }
        }
        Ok(())
    };
    batch::for_each(pass, pass.job.store.scan(collection, expired.clone().ids_only()).await?, one_batch).await
}

/// The ids of those `rows` whose key no claimed record has still to delete.
async fn done_with(
    pass: &Pass<'_>,
    place: &Objects,
    reader: &dyn Read,
    rows: &[Document],
) -> StoreResult<Vec<Bson>> {
    let keys = rows.iter().map(|row| key_of(place, row));
    let query = Query::by("stage", [Stage::Claimed]).and_by("objects.key", keys);
    let mut open = HashSet::new();
    for layout in &pass.job.layouts {
        for row in reader.find(&layout.dispositions, &query).await? {
            open.extend(Disposition::parse(layout, row)?.unsettled_keys().cloned());
        }
    }
    Ok(rows.iter().filter(|row| !open.contains(key_of(place, row))).map(|row| Id::of(row).into()).collect())
}

fn key_of<'a>(place: &Objects, row: &'a Document) -> &'a str {
    field::text(row, &place.key).ok().flatten().unwrap_or_default()
}
