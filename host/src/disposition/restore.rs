//! Taking MARK's changes back. Later edits stay.

use bson::{Bson, Document};

use super::case::Case;
use super::record::Disposition;
use crate::record::{DISPOSING, Layout, Lifecycle, field};
use crate::store::{Change, StoreResult, Transaction, Write};

/// Makes `document` look as it would had it never been marked. Returns whether it still bore the mark.
pub fn undo_mark(layout: &Layout, document: &mut Document, mark: &Disposition) -> bool {
    let Some(lifecycle) = &layout.lifecycle else { return true };
    let bore_mark = lifecycle.state_of(document) == Some(DISPOSING);
    if bore_mark {
        field::copy(&mark.before, document, &lifecycle.state);
    }
    put_pointers_back(lifecycle, document, &mark.before);
    // Reading the facts reports a count that is no number.
    field::add(document, &lifecycle.record_version, -1).ok();
    bore_mark
}

fn put_pointers_back(lifecycle: &Lifecycle, document: &mut Document, before: &Document) {
    let value = |document, path: &str| field::get(document, path).ok().flatten().cloned();
    let [main, ..] = lifecycle.pointers.as_slice() else { return };
    // The old renditions do not belong with new content.
    if value(document, main).is_some_and(|now| Some(now) != value(before, main)) {
        return;
    }
    for path in &lifecycle.pointers {
        match (field::get(before, path), field::get(document, path)) {
            (_, Ok(None)) => field::copy(before, document, path),
            (Ok(Some(Bson::Array(old))), Ok(Some(Bson::Array(added)))) => {
                let both = old.iter().chain(added.iter().filter(|item| !old.contains(item)));
                field::set(document, path, both.cloned().collect());
            }
            _ => {}
        }
    }
}

/// Writes the undone documents back, and drops their marks.
pub async fn write(layout: &Layout, tx: &dyn Transaction, cases: &[Case]) -> StoreResult<()> {
    if let Some(lifecycle) = &layout.lifecycle {
        let update = |case: &Case| {
            let roots = lifecycle.pointers.iter().chain([&lifecycle.state]).map(|path| field::root(path));
            let set = roots.filter_map(|root| Some((root.to_owned(), case.document.get(root)?.clone())));
            // The count goes up, never back: the platform may be guarding its writes with it.
            let add = Some((lifecycle.record_version.clone(), 1));
            (vec![case.id.value().clone()], Change { set: set.collect(), unset: Vec::new(), add })
        };
        let present = cases.iter().filter(|case| !case.document.is_empty());
        tx.write(&layout.documents, Write::Update(present.map(update).collect())).await?;
    }
    let marks = cases.iter().filter_map(|case| Some(case.disposition.as_ref()?.key.clone()));
    tx.write(&layout.dispositions, Write::Delete(marks.collect())).await
}
