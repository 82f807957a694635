//! Documents that are `disposing` with no mark to say why, as after a partial restore. They are neither
//! candidates nor marked, so nothing else would ever look at them.

use bson::Bson;

use super::batch::{self, Batch, Settled};
use super::pass::Pass;
use super::record::{self, Stage};
use crate::error::Result;
use crate::log::{Event, Subject};
use crate::record::{DISPOSING, Id, Layout};
use crate::store::{Index, Query};

pub fn index(layout: &Layout) -> Option<Index> {
    let state = &layout.lifecycle.as_ref()?.state;
    Some(Index::on("dispono_disposing", state).only(Query::by(state, [DISPOSING])))
}

pub async fn report(pass: &Pass<'_>, layout: &Layout) -> Result<()> {
    let (store, Some(Index { only: disposing, .. })) = (&*pass.job.store, index(layout)) else {
        return Ok(());
    };
    let unmarked = async |ids: &[Bson]| {
        let mut rows = record::rows_about(store, layout, ids).await?;
        rows.retain(|_, rows| {
            rows.iter().any(|row| Stage::Marked.is_that_of(row) || Stage::Claimed.is_that_of(row))
        });
        let without = ids.iter().filter(|id| !rows.contains_key(&Id::new(*id)));
        // Read again, since another run may have restored or finished them after the scan.
        let query =
            Query { tests: [Query::by_id(without).tests, disposing.tests.clone()].concat(), ..Query::all() };
        store.find(&layout.documents, &query.ids_only()).await
    };
    let one_batch = async |mut batch: Batch| {
        while let Some(settled) = batch.next(pass, &unmarked).await? {
            let Settled::Done(rows) = settled else { continue };
            for subject in rows.iter().map(|row| Subject::new(layout, Id::of(row))) {
                let reason = "It is `disposing`, but has no mark: put back its state, and its pointers from its versions";
                pass.tell(&Event::finding("unmarked", Some(subject), reason));
            }
        }
        Ok(())
    };
    batch::for_each(pass, store.scan(&layout.documents, disposing.clone().ids_only()).await?, one_batch).await
}
