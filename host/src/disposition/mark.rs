//! MARK: decides due records, and sets those that are to go to `disposing`. It can be undone.

use super::{brake, checks, find};
use crate::base::{Id, Result, is_off};
use crate::copies::Copies;
use crate::decide::{Case, fence, logging};
use crate::ledger::{Disposition, dispositions};
use crate::log::Step;
use crate::record::Layout;
use crate::store::records::documents;
use crate::store::{StoreResult, Transaction};
use crate::work::{Journal, Run, Settled, Share, Task, batch, share};

pub async fn all_due(run: &Run<'_>, copies: &Copies, layout: &Layout) -> Result<()> {
    share::for_all(run, Task::Mark, layout, find::due(run, layout, true).await?, async |ids, share| {
        let attempt = async |ids: &[Id]| {
            run.give_way().await?;
            share.attempt(async |tx| mark(run, copies, layout, tx, share, ids).await).await
        };
        batch::settle(run, ids, attempt, async |settled| {
            match settled {
                Settled::Done(journal) => journal.tell(run),
                Settled::Refused(id, cause) => logging::failure(run, layout, id, &cause).await?,
            }
            Ok(())
        })
        .await
    })
    .await
}

async fn mark(
    run: &Run<'_>,
    copies: &Copies,
    layout: &Layout,
    tx: &dyn Transaction,
    share: &Share<'_>,
    ids: &[Id],
) -> StoreResult<Journal> {
    let (view, mut journal) = (run.view_in(tx, layout), Journal::default());
    let cases = checks::before_the_mark(view, copies, ids).await?;
    let going: Vec<&Case> = cases.iter().filter(|case| case.goes()).collect();
    let is_admitted = brake::admits(run, tx, share, &mut journal, going.len() as u64).await?
        || is_off("the brake at the mark");
    if is_admitted {
        fence::what_was_read(tx, &going).await?;
        documents::mark(tx, layout, &Case::ids(going.iter().copied())).await?;
        let keys = dispositions::next_keys(tx, layout, Case::ids(going.iter().copied())).await?;
        let decided_by = run.decided_by();
        let mark = |(case, key): (&&Case, Id)| {
            Disposition::mark(
                layout,
                key,
                &case.document,
                &case.inventory,
                case.schedule_and_action(),
                &decided_by,
            )
        };
        dispositions::insert(tx, layout, &Vec::from_iter(going.iter().zip(keys).map(mark))).await?;
    }
    logging::decisions(view, tx, &mut journal, &cases, |case| step(case, !is_admitted)).await?;
    journal.written(run, tx).await
}

pub fn step(case: &Case, is_braked: bool) -> Step {
    match (case.goes(), is_braked) {
        (false, _) => Step::Keep,
        (true, true) => Step::Brake,
        (true, false) => Step::Mark,
    }
}
