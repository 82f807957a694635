//! Every record that a policy can still decide about, read without writing anything.

use futures_util::{StreamExt, TryStreamExt};

use crate::base::Result;
use crate::ledger::{Disposition, Stage, dispositions};
use crate::policy::Vocabulary;
use crate::record::{Document, Family, Layout};
use crate::store::records::{due, families};
use crate::store::{self, Query, Scan};

const RECORDS_AT_ONCE: usize = 500;

/// Gives `visit` what `vocabularies` read of the candidates and their families, and then of the marked records with
/// their marks undone.
pub async fn each_page(
    store: &dyn Scan,
    layout: &Layout,
    vocabularies: &[&Vocabulary],
    mut visit: impl FnMut(&[Document], &[Family]) -> Result<()>,
) -> Result<()> {
    let fields = &Vec::from_iter(vocabularies.iter().flat_map(|it| it.fields(layout)));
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
        visit(&page, &families::whole(store, layout, vocabularies, &page).await?)
    })
    .await
}
