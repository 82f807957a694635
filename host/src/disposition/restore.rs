//! Restore: takes MARK's changes back. Later edits stay.

use crate::base::Id;
use crate::decide::{self, Case, Purpose, logging};
use crate::ledger::dispositions;
use crate::log::Step;
use crate::record::Layout;
use crate::store::records::documents;
use crate::store::{StoreError, StoreResult, Transaction};
use crate::work::{Journal, Run, View};

/// Writes back the documents of `cases`, in which the mark is undone, drops their marks, and logs why.
pub async fn write(
    view: View<'_>,
    tx: &dyn Transaction,
    journal: &mut Journal,
    cases: &[Case],
) -> StoreResult<()> {
    let bore_a_mark =
        cases.iter().filter(|case| case.disposition.iter().all(|mark| mark.redaction.is_none()));
    let present = bore_a_mark.map(|case| &case.document).filter(|document| !document.is_empty());
    documents::restore(tx, view.layout, present).await?;
    dispositions::delete(tx, view.layout, cases.iter().flat_map(|case| &case.disposition)).await?;
    logging::decisions(view, tx, journal, cases, |_| Step::Restore).await
}

/// Decides the marks `keys` again, and restores those that are now kept.
pub async fn those_now_kept(
    view: View<'_>,
    tx: &dyn Transaction,
    journal: &mut Journal,
    keys: &[Id],
) -> StoreResult<()> {
    let mut cases = decide::marked(view, keys, Purpose::Decide).await?;
    cases.retain(|case| !case.goes());
    write(view, tx, journal, &cases).await
}

/// Restores a record whose claim the store refused. If it refuses that too, the record stays marked.
pub(super) async fn after_a_refusal(run: &Run<'_>, layout: &Layout, key: Id, cause: &str) -> StoreResult<()> {
    let restoring = run.commit(async |tx, journal| {
        let view = run.view_in(tx, layout);
        let mut cases = decide::marked(view, std::slice::from_ref(&key), Purpose::Decide).await?;
        cases.iter_mut().for_each(|case| case.decision.fail("store", cause));
        write(view, tx, journal, &cases).await
    });
    match restoring.await {
        Err(StoreError::Refused(_) | StoreError::TooLarge) => {
            let cause = format!("It can be neither claimed nor restored: {cause}");
            logging::failure(run, layout, dispositions::id_in_key(layout, &key), &cause).await
        }
        result => result,
    }
}
