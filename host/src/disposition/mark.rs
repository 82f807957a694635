//! MARK: decides due records, and sets those that are to go to `disposing`. It can be undone.

use bson::{Bson, Document, doc};

use super::approval::{self, Purpose};
use super::batch::{Batch, Settled};
use super::case::{self, Case};
use super::journal::{self, Journal};
use super::lease::share::{self, Share, Task};
use super::pass::Pass;
use super::record::{self, ContentCopy, Disposition, Stage};
use super::sharing::Scope;
use super::{brake, claim, fence, find, stamp, vet};
use crate::error::Result;
use crate::log::Step;
use crate::record::{CopyOutcome, DISPOSING, Id, Layout, Lifecycle, field};
use crate::store::{Change, FORMAT, Read, StoreResult, Transaction, Write};

pub async fn all_due(pass: &Pass<'_>, layout: &Layout) -> Result<()> {
    let one_batch = async |mut batch: Batch, share: &Share| {
        let attempt = async |ids: &[Bson]| {
            fence::give_way(pass).await?;
            share.attempt(pass, async |tx| mark(pass, layout, tx, ids, share).await).await
        };
        while let Some(settled) = batch.next(pass, &attempt).await? {
            match settled {
                Settled::Done(journal) => journal.tell(pass),
                Settled::Failed(id, cause) => journal::log_failure(pass, layout, Id::new(id), &cause).await?,
            }
        }
        Ok(())
    };
    share::for_each(pass, (Task::Mark, layout), find::due(pass, layout).await?, &one_batch).await?;
    let left = share::left_by_others(pass, Task::Mark, layout).await?;
    share::for_each(pass, (Task::Mark, layout), share::rows(&left), &one_batch).await
}

async fn mark(
    pass: &Pass<'_>,
    layout: &Layout,
    tx: &dyn Transaction,
    ids: &[Bson],
    share: &Share,
) -> StoreResult<Journal> {
    let cases = assess(pass, layout, tx, ids).await?;
    let going: Vec<&Case> = cases.iter().filter(|case| case.goes()).collect();
    let mut journal = Journal::default();
    let is_admitted = brake::admits(pass, tx, share, &mut journal, going.len() as u64).await?;
    if is_admitted {
        fence::holds(layout, tx, &going).await?;
        let earlier = match &layout.lifecycle {
            Some(lifecycle) => {
                tx.write(&layout.documents, marking(lifecycle, case::ids(going.iter().copied()))).await?;
                Default::default()
            }
            // A flat document needs no fence: its mark takes nothing from it, and its claim decides afresh.
            None => record::rows_about(tx, layout, ids).await?,
        };
        let row = |case: &&Case| {
            let key = record::next_key(layout, &case.id, earlier.get(&case.id).map_or(&[], Vec::as_slice));
            disposition(pass, layout, case, key).row()
        };
        tx.write(&layout.dispositions, Write::Insert(going.iter().map(row).collect::<Result<_, _>>()?))
            .await?;
    }
    journal.decisions(pass, layout, tx, &cases, |case| step(case, !is_admitted)).await?;
    journal.written(pass, tx).await
}

pub fn step(case: &Case, braked: bool) -> Step {
    match (case.goes(), braked) {
        (false, _) => Step::Keep,
        (true, true) => Step::Brake,
        (true, false) => Step::Mark,
    }
}

/// The cases of [`unmarked`], checked for whether they could be seen through. Writes nothing.
pub async fn assess(
    pass: &Pass<'_>,
    layout: &Layout,
    reader: &dyn Read,
    ids: &[Bson],
) -> StoreResult<Vec<Case>> {
    let mut cases = unmarked(pass, layout, reader, ids, Purpose::Decide).await?;
    vet::take_inventories(pass, layout, reader, &mut cases).await?;
    vet::check(pass, layout, reader, &mut cases, Scope::Suspicious).await?;
    Ok(cases)
}

/// Decides those of `ids` that are still candidates, and not yet marked.
pub async fn unmarked(
    pass: &Pass<'_>,
    layout: &Layout,
    reader: &dyn Read,
    ids: &[Bson],
    purpose: Purpose,
) -> StoreResult<Vec<Case>> {
    let mut documents = case::read_documents(pass, layout, reader, ids).await?;
    let earlier = record::rows_about(reader, layout, ids).await?;
    let is_marked =
        |id| earlier.get(&id).is_some_and(|rows| rows.iter().any(|row| Stage::Marked.is_that_of(row)));
    documents.retain(|document| layout.is_candidate(document) && !is_marked(Id::of(document)));
    pass.pace.refund(ids.len().saturating_sub(documents.len()));
    let vocabulary = &pass.job.bundle.vocabulary;
    if vocabulary.schedules.is_some() {
        // Found only for want of a stamp: a plan writes none, and a validator may refuse them.
        documents
            .retain(|it| !vocabulary.terms(it, layout).is_ok_and(|terms| stamp::waits(&terms, pass.as_of)));
    }
    let mut cases = case::decide(pass, layout, reader, documents).await?;
    if layout.lifecycle.is_some() {
        for case in cases.iter_mut().filter(|case| earlier.contains_key(&case.id)) {
            let reason = "It has a disposition record already: a backup may have brought it back";
            case.decision.fail("disposed-before", reason);
        }
    }
    approval::weigh(pass, layout, reader, &mut cases, purpose).await?;
    Ok(cases)
}

fn marking(lifecycle: &Lifecycle, ids: Vec<Bson>) -> Write {
    let change = Change {
        set: doc! { &lifecycle.state: DISPOSING },
        unset: lifecycle.pointers.clone(),
        add: Some((lifecycle.record_version.clone(), 1)),
    };
    Write::Update(vec![(ids, change)])
}

fn disposition(pass: &Pass, layout: &Layout, case: &Case, key: Bson) -> Disposition {
    let mut before = Document::new();
    for path in layout.lifecycle.iter().flat_map(|it| it.pointers.iter().chain([&it.state])) {
        field::copy(&case.document, &mut before, path);
    }
    if layout.lifecycle.is_none() {
        before.extend(claim::dating_of(layout, case));
    }
    let pending = |key: &String| ContentCopy {
        key: key.clone(),
        outcome: CopyOutcome::Pending,
        deleted_at: None,
        shared: false,
    };
    let (schedule_id, action) = case.terms();
    Disposition {
        key,
        format: FORMAT,
        collection: layout.documents.clone(),
        record_id: case.id.value().clone(),
        stage: Stage::Marked,
        at: pass.stamp().into(),
        run_id: pass.author.run.clone(),
        schedule_id,
        action,
        policy_hash: case.decision.policy_hash.to_string(),
        objects: case.inventory.keys.iter().map(pending).collect(),
        versions: case.inventory.versions.iter().map(|version| version.id.value().clone()).collect(),
        derived: case.inventory.derived.clone(),
        bag: None,
        revisions: Vec::new(),
        before,
        claimed_at: None,
        disposed_at: None,
    }
}
