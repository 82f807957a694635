//! A family that is too large for one transaction. After its claim it is read again, and then goes in steps: each
//! row after its own parts, and the record last. `step.rs` has the transaction of one step.

use std::cell::{Cell, RefCell};

use futures_util::TryStreamExt;

use super::collection::Collection;
use super::step::{LargeFamily, Level, Reach, Took, Work};
use super::{destroy, finalize, resume};
use crate::base::{Error, Id, Result, is_off};
use crate::copies::Thoroughness;
use crate::decide;
use crate::ledger::{Disposition, Stage, dispositions};
use crate::policy::Decision;
use crate::record::{Document, Gathering};
use crate::store::records::parts::{self, Found, Search, Source};
use crate::store::{StoreError, StoreResult, scan_ids};
use crate::work::{Settled, Share, Task, batch, share};

/// With a few keys each, they are no more than one step could take.
const ROWS_CHECKED_AT_ONCE: usize = 500;

/// Why a family takes no more steps.
enum End {
    /// It has gone, its claim is void, or it waits for a file that could not be deleted.
    Over,
    Failed(Error),
}

/// Takes each large family that is claimed as far as it can go.
pub async fn all(collection: &Collection<'_>) -> Result<()> {
    let Collection { run, layout, .. } = *collection;
    if layout.parts.is_empty() {
        return Ok(());
    }
    let claimed = scan_ids(&*run.job.store, &layout.dispositions, dispositions::in_steps(layout)).await?;
    for key in claimed.try_collect::<Vec<_>>().await? {
        batch::between_steps(run).await?;
        let work = async |keys: Vec<Id>, share: &Share| match Box::pin(one(collection, share, &keys)).await {
            Err(End::Failed(cause)) => Err(cause),
            Ok(()) | Err(End::Over) => Ok(()),
        };
        share::one_batch(run, Task::Destroy, layout, vec![key.clone()], work).await?;
        run.large_families
            .borrow_mut()
            .remove(&(layout.documents.clone(), dispositions::id_in_key(layout, &key)));
    }
    Ok(())
}

async fn one(collection: &Collection<'_>, share: &Share<'_>, keys: &[Id]) -> Result<(), End> {
    let (layout, view) = (collection.layout, collection.view(collection.layout));
    let claimed = dispositions::read(view.reader, layout, keys, Stage::Claimed).await?;
    let is_logged = !resume::with_a_logged_claim(view, &claimed).await?.is_empty();
    // Resume has reported one whose claim is not in the log, or whose latest files are not all gone.
    let claimed = claimed.into_iter().find(|it| is_logged && it.may_take_a_step()).ok_or(End::Over)?;
    collection.require_its_content().await?;
    // Proof first: nothing goes until a published checkpoint covers the claim.
    if !is_off("publishing the claim") {
        collection.seal(&[]).await?;
    }

    let mut document =
        decide::documents_of(view, std::slice::from_ref(&claimed.id)).await?.pop().unwrap_or_default();
    claimed.undo(layout, &mut document);
    let read =
        parts::summed_up(&*view.job.store, layout, &[&document], &view.job.bundle.vocabulary.zone).await?;
    let Gathering { mut parts, known, .. } = read.into_iter().next().unwrap_or_default();
    let (name, has_new_parts) =
        ((layout.documents.clone(), claimed.id.clone()), claimed.has_new_parts(&parts));
    parts.is_large = true;
    if !is_off("reading a large family again") {
        view.large_families.borrow_mut().insert(name.clone(), parts);
    }
    let family = LargeFamily {
        collection,
        share,
        key: claimed.key.clone(),
        known,
        shared: RefCell::default(),
        has_lost_a_row: Cell::new(false),
    };
    let objection = match has_new_parts {
        true => Some(
            view.job
                .bundle
                .retention("parts-changed", "Its parts changed after its claim, so it must be marked afresh"),
        ),
        false => first_fault(collection, claimed, &document).await?,
    };
    if let Some(decision) = objection {
        return stop(&family, &decision).await;
    }
    clear(&family, None, &document, &[name]).await?;
    finish(&family, Work::Last, family.key.clone()).await
}

/// Checks every part as its step will, so that a bad key or reference keeps the family while it is still whole.
async fn first_fault(
    collection: &Collection<'_>,
    claimed: Disposition,
    document: &Document,
) -> StoreResult<Option<Decision>> {
    let (layout, view) = (collection.layout, collection.view(collection.layout));
    let mut case = [decide::in_steps(view, claimed).await?];
    let has_more_to_check =
        case[0].goes() && layout.parts.iter().any(|part| !part.keys.is_empty() || part.owner.is_some());
    let mut check = async |number: usize, found: &[Found]| {
        for rows in found.chunks(ROWS_CHECKED_AT_ONCE) {
            view.pace.may_finish()?;
            let mut gathering = Gathering::default();
            rows.iter()
                .for_each(|it| gathering.add(layout, number, &it.row, &view.job.bundle.vocabulary.zone));
            (case[0].family.parts.rows, case[0].inventory) = (gathering.parts.rows, Default::default());
            case[0].inventory.note_parts(layout, &case[0].family.parts);
            collection
                .copies
                .check(view, &collection.copies.looks(view.job), &mut case, Thoroughness::Suspicious)
                .await?;
        }
        StoreResult::Ok(())
    };
    if has_more_to_check {
        parts::walk(&Source::Whole(&*view.job.store), layout, (None, &[(document, &[0])]), &mut check)
            .await?;
    }
    let [case] = case;
    Ok((!case.goes()).then_some(case.decision))
}

/// Deletes the parts of `owner`, which is a row of the part at `level`, or else the record. `above` ends with it.
async fn clear(
    family: &LargeFamily<'_>,
    level: Option<usize>,
    owner: &Document,
    above: &[(String, Id)],
) -> Result<(), End> {
    let Collection { run, layout, .. } = *family.collection;
    for (number, part) in layout.parts_of(level) {
        let rows = Work::Rows(Level { part: number, owner: level.map(|_| owner), above });
        let delete = async |found: Vec<Found>| {
            let ids = found.iter().map(|it| Id::of(&it.row)).collect();
            let large = take(family, rows, Reach::WithTheirParts, ids).await?;
            for (id, row) in
                found.iter().map(|it| (Id::of(&it.row), &it.row)).filter(|it| large.contains(&it.0))
            {
                if !take(family, rows, Reach::OnlyIfShared, vec![id.clone()]).await?.is_empty() {
                    Box::pin(clear(
                        family,
                        Some(number),
                        row,
                        &[above, &[(part.collection.clone(), id.clone())]].concat(),
                    ))
                    .await?;
                    finish(family, rows, id).await?;
                }
            }
            Ok::<_, End>(())
        };
        Search::under(part, &[(owner, &[0])]).each_page(&Source::Whole(&*run.job.store), delete).await?;
    }
    Ok(())
}

/// For a row whose parts have had their steps. Those that are shared can still be too many to read with it.
async fn finish(family: &LargeFamily<'_>, work: Work<'_>, id: Id) -> Result<(), End> {
    for reach in [Reach::WithTheirParts, Reach::Alone] {
        if take(family, work, reach, vec![id.clone()]).await?.is_empty() {
            return Ok(());
        }
    }
    give_up(family, &StoreError::TooLarge).await
}

/// Does `work` on `ids` in as few steps as will do. Returns those that are too large, or for which it did nothing.
async fn take(family: &LargeFamily<'_>, work: Work<'_>, reach: Reach, ids: Vec<Id>) -> Result<Vec<Id>, End> {
    let (collection, mut left, mut refusal, mut is_over) = (family.collection, Vec::new(), None, false);
    let looks = collection.copies.looks(collection.job);
    let attempt = async |ids: &[Id]| family.attempt(&looks, work, reach, ids).await;
    // Each run reads the family from its start, so one that stopped before a row had gone would have got nowhere.
    match family.has_lost_a_row.get() {
        true => batch::between_steps(collection).await?,
        false => collection.pace.may_finish()?,
    }
    batch::settle(collection, ids.clone(), attempt, async |settled| {
        match settled {
            Settled::Done(done) => {
                let (plan, took) = done.split();
                match took {
                    Took::Rows(rows) => family.note(&rows),
                    Took::Nothing => left.clone_from(&ids),
                    Took::TheEnd => is_over = true,
                }
                destroy::carry_out(collection, family.share, plan).await?;
            }
            Settled::Refused(id, StoreError::TooLarge) => left.push(id),
            Settled::Refused(_, cause) => refusal = Some(cause),
        }
        Ok(())
    })
    .await?;
    match refusal {
        _ if is_over => Err(End::Over),
        Some(cause) if matches!(work, Work::Stop(_)) => {
            collection.log([finalize::stuck(collection.layout, &family.key, cause)]).await?;
            Err(End::Over)
        }
        Some(cause) => Box::pin(give_up(family, &cause)).await.map(|()| left),
        None => Ok(left),
    }
}

async fn give_up(family: &LargeFamily<'_>, cause: &StoreError) -> Result<(), End> {
    stop(
        family,
        &family
            .collection
            .job
            .bundle
            .failure("store", &format!("One of its parts cannot be deleted: {cause}")),
    )
    .await
}

/// Makes the claim void.
async fn stop(family: &LargeFamily<'_>, decision: &Decision) -> Result<(), End> {
    take(family, Work::Stop(decision), Reach::Alone, vec![family.key.clone()]).await?;
    Err(End::Over)
}

impl<T: Into<Error>> From<T> for End {
    fn from(cause: T) -> Self {
        Self::Failed(cause.into())
    }
}
