//! Every record that a policy can still decide about, read without writing anything.

use futures_util::{StreamExt, TryStreamExt};

use crate::base::Result;
use crate::ledger::{Disposition, Stage, dispositions};
use crate::record::holds::DossiersById;
use crate::record::{Document, Layout};
use crate::store::records::{documents, due};
use crate::store::{self, Query, Scan};

const RECORDS_AT_ONCE: usize = 500;

/// Gives `visit` the `fields` of the candidates, and then of the marked records with their marks undone.
pub async fn each_page(
    store: &dyn Scan,
    layout: &Layout,
    fields: &[String],
    mut visit: impl FnMut(&[Document], &DossiersById) -> Result<()>,
) -> Result<()> {
    let candidates = store.scan(&layout.documents, due::candidates(layout).reading_alike(fields)).await?;
    // A flat layout's marked documents are candidates still.
    let stages = if layout.state().is_none() { &[][..] } else { &[Stage::Marked] };
    let unmarked = async |mark: Disposition| {
        let mut document =
            store.find(&layout.documents, &Query::by_id([&mark.id]).reading_alike(fields)).await?.pop();
        Ok(document.take_if(|document| mark.undo(layout, document)))
    };
    let marks = dispositions::scan(store, layout, dispositions::at(&layout.documents, stages)).await?;
    store::each_page(candidates.chain(marks.try_filter_map(unmarked)), RECORDS_AT_ONCE, async |page| {
        visit(&page, &documents::dossiers(store, layout, &page).await?)
    })
    .await
}
