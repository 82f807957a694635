//! Reading the family on which a decision rests. A case keeps every row that was read for it, so that no relation
//! can be read without being fenced.

use std::collections::HashSet;

use super::case::Case;
use crate::base::{Id, is_off};
use crate::policy::Outcome;
use crate::record::parts::Parts;
use crate::record::{Children, DISPOSED, Document, Family, field};
use crate::store::records::references::Lookup;
use crate::store::records::{families, parts};
use crate::store::{StoreError, StoreResult};
use crate::work::View;

/// The rows of parts that one transaction deletes for several records, in about a second.
const MOST_ROWS_IN_A_BATCH: usize = 40_000;

/// For each of `documents`, a family that has only its parents so far.
pub async fn parents<'a>(
    view: View<'_>,
    documents: impl IntoIterator<Item = &'a Document> + Clone,
) -> StoreResult<Vec<Family>> {
    families::of_parents(view.reader, view.layout, &[&view.job.bundle.vocabulary], documents).await
}

/// The parts of each of `documents`. Where they are too many for one read, several records must be tried apart,
/// and one alone is a large family.
pub async fn parts(view: View<'_>, documents: &[Document]) -> StoreResult<Vec<Parts>> {
    let (layout, zone) = (view.layout, &view.job.bundle.vocabulary.zone);
    if layout.parts.is_empty() {
        return Ok(vec![Parts::default(); documents.len()]);
    }
    let name = |document: &Document| (layout.documents.clone(), Id::of(document));
    let known =
        Vec::from_iter(documents.iter().map(|it| view.large_families.borrow().get(&name(it)).cloned()));
    let others = Vec::from_iter(documents.iter().zip(&known).filter(|it| it.1.is_none()).map(|it| it.0));
    let room = if others.len() == 1 { layout.largest_family() } else { MOST_ROWS_IN_A_BATCH };
    let read = match parts::read(view.reader, layout, &others, (zone, room)).await {
        Err(StoreError::TooLarge) if documents.len() == 1 => {
            let mut all = parts::summed_up(&*view.job.store, layout, &others, zone).await?;
            all.iter_mut().for_each(|it| it.parts.is_large = true);
            all
        }
        read => read?,
    };
    let large = others.iter().zip(&read).filter(|it| it.1.parts.is_large);
    view.large_families.borrow_mut().extend(large.map(|(document, it)| (name(document), it.parts.clone())));
    let mut read = read.into_iter().map(|it| it.parts);
    Ok(known.into_iter().filter_map(|known| known.or_else(|| read.next())).collect())
}

/// Keeps each record that is the parent of a governed one, which would lose the holds and the facts that it lends.
pub async fn keep_for_their_children(view: View<'_>, cases: &mut [Case]) -> StoreResult<()> {
    for Children { collection, state, link } in
        view.layout.children.iter().filter(|_| !is_off("a parent's children"))
    {
        // A child that names it in another form is a misfit, and still its child.
        let forms = |case: &Case| {
            let values = link.values_of(&case.document);
            let others = Vec::from_iter(values.iter().flat_map(|it| it.other_forms(&link.collection)));
            [link.references_to(&case.document), values, others].concat()
        };
        let mut open =
            Vec::from_iter(cases.iter_mut().filter(|it| it.decision.outcome <= Outcome::NeedsApproval));
        let is_a_stub =
            |row: &Document| state.as_ref().is_some_and(|path| field::text(row, path) == Ok(Some(DISPOSED)));
        let is_its_own = |row: &Document| {
            *collection == link.collection && link.references_in(row) == link.references_to(row)
        };
        let living = async |rows: Vec<Document>| {
            Ok(rows.into_iter().filter(|it| !is_a_stub(it) && !is_its_own(it)).collect())
        };
        let also_read = state.iter().chain([&link.to]).collect();
        let lookup = Lookup { collection, path: &link.path(), also_read, compared_as_in: &link.collection };
        let named: HashSet<Id> =
            lookup.in_use(view.reader, open.iter().flat_map(|it| forms(it)).collect(), living).await?;
        for case in open.iter_mut().filter(|case| forms(case).iter().any(|form| named.contains(form))) {
            case.decision.keep(
                "children",
                format!("It is the parent of records in `{collection}`, which must go first"),
            );
        }
    }
    Ok(())
}
