//! Every record that a policy can still decide about, read without writing anything.

use bson::{Bson, Document};
use futures_util::{StreamExt, TryStreamExt};

use super::record::{Disposition, Stage};
use super::{case, find, restore};
use crate::error::Result;
use crate::record::Layout;
use crate::record::holds::DossiersById;
use crate::store::{Query, Store};

const RECORDS_AT_ONCE: usize = 500;

/// Gives `visit` the `fields` of the candidates, and then of the marked records with their marks undone.
pub async fn each_page(
    store: &dyn Store,
    layout: &Layout,
    fields: &[String],
    mut visit: impl FnMut(&[Document], &DossiersById) -> Result<()>,
) -> Result<()> {
    let candidates = store.scan(&layout.documents, find::candidates(layout).reading_alike(fields)).await?;
    // A flat layout's marked documents are candidates still.
    let stages = layout.lifecycle.as_ref().map(|_| Stage::Marked);
    let marks = Query::by("stage", stages).and_by("collection", [&layout.documents]);
    let unmarked = async |row| {
        let mark = Disposition::parse(layout, row)?;
        let query = Query::by_id([Bson::from(mark.id())]).reading_alike(fields);
        let mut document = store.find(&layout.documents, &query).await?.pop();
        Ok(document.take_if(|document| restore::undo_mark(layout, document, &mark)))
    };
    let marked = store.scan(&layout.dispositions, marks).await?.try_filter_map(unmarked);
    let mut pages = std::pin::pin!(candidates.chain(marked).try_chunks(RECORDS_AT_ONCE));
    while let Some(documents) = pages.try_next().await.map_err(|failure| failure.1)? {
        visit(&documents, &case::read_dossiers(layout, store, &documents).await?)?;
    }
    Ok(())
}
