//! CLAIM: decides marked records again, under today's policy. Those whose grace is over pass the point of no
//! return. Any other decision than `dispose` restores a record, in grace too.

use std::cell::RefCell;
use std::collections::HashSet;

use futures_util::{StreamExt, TryStreamExt};

use super::{checks, destroy, finalize, restore, resume};
use crate::base::{Id, Moment, Result, is_off};
use crate::copies::transfer::{self, Receipts};
use crate::copies::{Copies, DeletionPlan, Sharing, Thoroughness, pairing, take_inventories};
use crate::decide::{self, Case, Purpose, fence};
use crate::ledger::brake;
use crate::ledger::dispositions::{self, Brief};
use crate::ledger::marks::{self, Claim};
use crate::ledger::{Disposition, Stage, reviews};
use crate::log::{Event, Step};
use crate::record::Layout;
use crate::store::records::documents;
use crate::store::{Ids, StoreResult, Transaction, ids_of};
use crate::work::{Run, Settled, Task, View, batch, share};

/// Few enough that little time passes between a bag and its claim.
const TRANSFERS_AT_ONCE: usize = 100;

/// Marked records, by what becomes of them.
pub struct Sorted {
    pub waiting: Vec<Case>,
    pub restored: Vec<Case>,
    pub claimed: Vec<Case>,
    /// The keys of the marks that would be claimed, but for want of a bag.
    unbagged: Vec<Id>,
    sharing: Sharing,
}

pub async fn all_marked(run: &Run<'_>, copies: &Copies, layout: &Layout) -> Result<()> {
    let unbagged = RefCell::new(HashSet::new());
    let claim_all = async |keys: Ids<'_>, receipts: &Receipts| {
        let judge = async |tx: &dyn Transaction, keys: &[Id], plan| {
            let is_braked = brake::is_latched(tx).await? && !is_off("the brake at the claim");
            let mut sorted =
                decide_marked(run.view_in(tx, layout), copies, keys, is_braked, Some(receipts)).await?;
            unbagged.borrow_mut().extend(sorted.unbagged.drain(..));
            claim(run, layout, tx, sorted, plan).await
        };
        let refused =
            async |key, cause: String| Ok(restore::after_a_refusal(run, layout, key, &cause).await?);
        each_batch(run, copies, layout, keys, judge, refused).await
    };
    claim_all(marks_to_decide(run, layout).await?, &Receipts::new()).await?;
    let left = share::left_by_others(run, Task::Destroy, layout).await?;
    if !left.is_empty() {
        resume::pause_the_held(run, copies, layout).await?;
        resume(run, copies, layout, ids_of(left.clone())).await?;
        claim_all(ids_of(left), &Receipts::new()).await?;
    }
    // Afterwards, so that an archive that is slow or down holds up no other record.
    for keys in Vec::from_iter(unbagged.take()).chunks(TRANSFERS_AT_ONCE) {
        let claimable =
            async |keys: &[Id]| Ok(decide_marked(run.view(layout), copies, keys, false, None).await?.claimed);
        let receipts = transfer::write_bags(run, layout, keys, claimable).await?;
        claim_all(ids_of(keys.to_vec()), &receipts).await?;
    }
    run.tally.borrow_mut().waiting += unbagged.take().len() as u64;
    Ok(())
}

/// Takes up those of the disposition records `keys` that an earlier run claimed and left unfinished.
pub async fn resume(run: &Run<'_>, copies: &Copies, layout: &Layout, keys: Ids<'_>) -> Result<()> {
    let judge = async |tx: &dyn Transaction, keys: &[Id], plan| {
        resume::check_again(run.view_in(tx, layout), copies, tx, keys, plan).await
    };
    let refused = async |key, cause: String| {
        run.tell(&finalize::stuck(layout, &key, &cause));
        Ok(())
    };
    each_batch(run, copies, layout, keys, judge, refused).await
}

/// What this very run marked has only just been decided, so it simply waits out its grace.
async fn marks_to_decide<'a>(run: &'a Run<'a>, layout: &'a Layout) -> StoreResult<Ids<'a>> {
    let needs_a_look = move |mark: &Brief| {
        let waits = mark.run.as_ref() == Some(&run.author.run) && !run.job.grace(layout).is_zero();
        run.tally.borrow_mut().waiting += u64::from(waits);
        std::future::ready(!waits)
    };
    let marks = dispositions::at(&layout.documents, &[Stage::Marked]);
    let marks = dispositions::scan_briefly(&*run.job.store, layout, marks).await?;
    Ok(marks.try_filter(needs_a_look).map_ok(|mark| mark.key).boxed_local())
}

/// Has `judge` plan the deletions for `keys`, a transaction at a time, and carries each plan out. A record that
/// the store refuses, even alone, goes to `refused` with the cause.
async fn each_batch(
    run: &Run<'_>,
    copies: &Copies,
    layout: &Layout,
    keys: Ids<'_>,
    judge: impl AsyncFn(&dyn Transaction, &[Id], DeletionPlan) -> StoreResult<DeletionPlan>,
    refused: impl AsyncFn(Id, String) -> Result<()>,
) -> Result<()> {
    let get_ready = async || {
        pairing::check(run.job).await?;
        // A flat document goes inside its claim, so it is its mark that must be published.
        if layout.goes_at_its_claim() && !is_off("publishing a flat mark") {
            run.seal(&[]).await
        } else {
            Ok(())
        }
    };
    share::for_each(run, Task::Destroy, layout, keys, async |keys, share| {
        let attempt = async |keys: &[Id]| {
            run.give_way().await?;
            let plan = DeletionPlan::begin(&run.job.settings);
            share
                .attempt(async |tx| {
                    let mut plan = judge(tx, keys, plan).await?;
                    plan.journal = std::mem::take(&mut plan.journal).written(run, tx).await?;
                    Ok(plan)
                })
                .await
        };
        get_ready().await?;
        batch::settle(run, keys, attempt, async |settled| {
            match settled {
                Settled::Done(plan) => destroy::carry_out(run, copies, layout, share, plan).await?,
                Settled::Refused(key, cause) => refused(key, cause).await?,
            }
            get_ready().await
        })
        .await
    })
    .await
}

/// Writes nothing. Without `receipts`, it takes for granted that transfers will succeed.
pub async fn decide_marked(
    view: View<'_>,
    copies: &Copies,
    keys: &[Id],
    is_braked: bool,
    receipts: Option<&Receipts>,
) -> StoreResult<Sorted> {
    let grace = view.job.grace(view.layout);
    let is_over = |mark: &Disposition| {
        grace.is_zero() || Moment::from(mark.at).plus(grace) <= view.now() || is_off("grace")
    };
    let waits = |case: &Case| case.goes() && (is_braked || !case.disposition.as_ref().is_some_and(is_over));
    let (waiting, mut cases): (_, Vec<Case>) =
        decide::marked(view, keys, Purpose::Decide).await?.into_iter().partition(waits);
    take_inventories(view, &mut cases).await?;
    for Case { disposition, inventory, document, decision, .. } in cases.iter_mut().filter(|case| case.goes())
    {
        // New content has had no grace, and a link to it may have been handed out.
        if !disposition.as_ref().is_some_and(|mark| mark.has_the_content(inventory))
            && !is_off("new content in grace")
        {
            decision.keep("content-changed", "Its content changed during grace, so it must be marked afresh");
        } else if !disposition.iter().all(|mark| mark.has_the_date(view.layout, document))
            && !is_off("a replaced document's grace")
        {
            decision.keep("date-changed", "Its date changed during grace, so it must be marked afresh");
        }
    }
    let mut unbagged = Vec::new();
    if let Some(receipts) = receipts {
        let without =
            cases.extract_if(.., |case| transfer::is_wanted(case) && !receipts.contains_key(&case.id));
        unbagged.extend(without.filter_map(|case| Some(case.disposition?.key)));
        transfer::attach(view, &mut cases, receipts).await?;
    }
    let sharing = checks::all(view, copies, &mut cases, Thoroughness::Every).await?;
    let (claimed, restored) =
        cases.into_iter().partition(|case| case.goes() || is_off("deciding again at the claim"));
    Ok(Sorted { waiting, restored, claimed, unbagged, sharing })
}

async fn claim(
    run: &Run<'_>,
    layout: &Layout,
    tx: &dyn Transaction,
    Sorted { waiting, restored, claimed, sharing, .. }: Sorted,
    mut plan: DeletionPlan,
) -> StoreResult<DeletionPlan> {
    let view = run.view_in(tx, layout);
    waiting.iter().for_each(|case| plan.journal.tell_without_logging(case.entry(view, Step::Wait)));
    restore::write(view, tx, &mut plan.journal, &restored).await?;

    fence::what_was_read(tx, &Vec::from_iter(&claimed)).await?;
    if !is_off("the document's fence") {
        documents::claim(tx, layout, &Case::ids(&claimed)).await?;
    }
    let claims = Vec::from_iter(claimed.iter().filter_map(claim_of));
    marks::note_claims(tx, layout, &claims, &run.decided_by()).await?;
    // This is the fence against a late rejection, and the approvals' digests must not outlive the record.
    if !is_off("the approvals' fence") {
        reviews::delete(
            tx,
            layout,
            claimed.iter().filter_map(|case| Some((&case.id, case.answers.as_ref()?))),
        )
        .await?;
    }
    sharing.release(view, tx, &claimed, &mut plan).await?;

    for Claim { mark, derived, revisions, .. } in claims {
        plan.add_record(layout, mark.key.clone(), derived);
        if let Some(digests) = revisions
            && !is_off("the decided revisions")
        {
            plan.limit_to(mark.objects.iter().map(|copy| &copy.key), digests);
        }
    }
    for case in &claimed {
        if let Some(bag) = case.bag.clone() {
            plan.journal.log(Event::Transferred { subject: case.subject(layout), bag });
        }
        plan.journal.log(case.entry(view, Step::Claim));
    }
    Ok(plan)
}

fn claim_of(case: &Case) -> Option<Claim<'_>> {
    Some(Claim {
        mark: case.disposition.as_ref()?,
        terms: case.schedule_and_action(),
        derived: &case.inventory.derived,
        bag: case.bag.as_ref(),
        revisions: (case.bag.is_some() || !case.revisions.is_empty()).then_some(&case.revisions),
    })
}
