//! CLAIM: decides marked records again, under today's policy. Those whose grace is over pass the
//! point of no return; any other decision than `dispose` restores a record, in grace too.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use bson::{Bson, Document, doc};
use futures_util::{Stream, TryStreamExt};

use super::approval::{self, Purpose};
use super::case::{self, Case, Reopened};
use super::destroy::{self, Sentence};
use super::journal::{self, Journal};
use super::lease::share::{self, Task};
use super::pass::Pass;
use super::record::{self, Disposition, Stage};
use super::sharing::{Scope, Sharing};
use super::transfer::{self, Receipt, Receipts};
use super::{brake, fence, find, restore, resume, vet};
use crate::error::Result;
use crate::log::{Event, Step};
use crate::policy::sha256;
use crate::record::{Id, Layout, field};
use crate::store::{self, Change, Read, StoreError, StoreResult, Transaction, Write};

/// Few enough that little time passes between a bag and its claim.
const TRANSFERS_AT_ONCE: usize = 100;

pub async fn all_marked(pass: &Pass<'_>, layout: &Layout) -> Result<()> {
    // What this very run marked has only just been decided.
    let needs_a_look = |mark: &Document| {
        let is_fresh = mark.get_str("runId").is_ok_and(|run| run == pass.author.run);
        let waits = is_fresh && !pass.grace(layout).is_zero();
        pass.tally.borrow_mut().waiting += u64::from(waits);
        std::future::ready(!waits)
    };
    let marks = find::at_stage(pass, layout, Stage::Marked).await?.try_filter(needs_a_look);
    let unbagged = RefCell::new(HashSet::new());
    settle(pass, layout, marks, &Receipts::new(), &unbagged).await?;
    let left = share::left_by_others(pass, Task::Destroy, layout).await?;
    if !left.is_empty() {
        resume::spare_the_held(pass, layout).await?;
        resume::finish(pass, layout, share::rows(&left)).await?;
        settle(pass, layout, share::rows(&left), &Receipts::new(), &unbagged).await?;
    }
    // Afterwards, so that an archive that is slow or down holds up no other record.
    let keys: Vec<Bson> = unbagged.take().into_iter().map(Into::into).collect();
    for keys in keys.chunks(TRANSFERS_AT_ONCE) {
        let receipts = transfer::write_bags(pass, layout, keys).await?;
        settle(pass, layout, share::rows(keys), &receipts, &unbagged).await?;
    }
    pass.tally.borrow_mut().waiting += unbagged.take().len() as u64;
    Ok(())
}

/// Adds to `unbagged` the marks that would be claimed, but for want of a bag.
async fn settle(
    pass: &Pass<'_>,
    layout: &Layout,
    marks: impl Stream<Item = StoreResult<Document>>,
    receipts: &Receipts,
    unbagged: &RefCell<HashSet<Id>>,
) -> Result<()> {
    let judge = async |tx: &dyn Transaction, keys: &[Bson], sentence| {
        let review = review(pass, layout, tx, keys, brake::is_latched(tx).await?, Some(receipts)).await?;
        let marks = review.unbagged.iter().filter_map(|case| case.disposition.as_ref());
        unbagged.borrow_mut().extend(marks.map(|mark| Id::new(&mark.key)));
        claim(pass, layout, tx, review, sentence).await
    };
    destroy::each_sentence(pass, layout, marks, judge, async |key, cause| {
        give_up(pass, layout, key, &cause).await
    })
    .await
}

/// Marked records, by what becomes of them.
pub struct Review {
    pub waiting: Vec<Case>,
    pub restored: Vec<Case>,
    pub claimed: Vec<Case>,
    unbagged: Vec<Case>,
    sharing: Sharing,
}

/// Writes nothing. Without `receipts`, it takes for granted that transfers will succeed.
pub async fn review(
    pass: &Pass<'_>,
    layout: &Layout,
    reader: &dyn Read,
    keys: &[Bson],
    braked: bool,
    receipts: Option<&Receipts>,
) -> StoreResult<Review> {
    let waits = |case: &Case| {
        let grace_is_over =
            case.disposition.as_ref().is_some_and(|mark| pass.grace_is_over(layout, mark.at.into()));
        case.goes() && (braked || !grace_is_over)
    };
    let (waiting, mut cases): (_, Vec<Case>) =
        reopen(pass, layout, reader, keys, Purpose::Decide).await?.into_iter().partition(waits);
    vet::take_inventories(pass, layout, reader, &mut cases).await?;
    for case in cases.iter_mut().filter(|case| case.goes() && !has_the_marked_content(case)) {
        case.decision
            .keep("content-changed", "Its content changed during grace, so it must be marked afresh");
    }
    for case in cases.iter_mut().filter(|case| case.goes() && !has_the_marked_date(layout, case)) {
        case.decision.keep("date-changed", "Its date changed during grace, so it must be marked afresh");
    }
    let mut unbagged = Vec::new();
    if let Some(receipts) = receipts {
        unbagged.extend(
            cases.extract_if(.., |case| transfer::is_wanted(case) && !receipts.contains_key(&case.id)),
        );
        transfer::attach(pass, layout, reader, &mut cases, receipts).await?;
    }
    let sharing = vet::check(pass, layout, reader, &mut cases, Scope::Every).await?;
    let (claimed, restored) = cases.into_iter().partition(Case::goes);
    Ok(Review { waiting, restored, claimed, unbagged, sharing })
}

async fn claim(
    pass: &Pass<'_>,
    layout: &Layout,
    tx: &dyn Transaction,
    Review { waiting, restored, claimed, sharing, .. }: Review,
    mut sentence: Sentence,
) -> StoreResult<Sentence> {
    let mut journal = Journal::default();
    waiting.iter().for_each(|case| journal.mention(case.entry(pass, layout, Step::Wait)));

    restore::write(layout, tx, &restored).await?;
    journal.decisions(pass, layout, tx, &restored, |_| Step::Restore).await?;

    fence::holds(layout, tx, &Vec::from_iter(&claimed)).await?;
    tx.write(&layout.documents, claiming(layout, case::ids(&claimed))).await?;
    tx.write(&layout.dispositions, noting_the_claim(pass, &claimed)?).await?;
    approval::forget(layout, tx, &claimed).await?;
    let verdicts = sharing.release(pass, layout, tx, &claimed, &mut journal).await?;
    for case in &claimed {
        if let Some(bag) = case.receipt.as_ref().map(|receipt| receipt.bag.clone()) {
            journal.log(Event::Transferred { subject: case.subject(layout), bag });
        }
        journal.log(case.entry(pass, layout, Step::Claim));
        if let Some(digests) = decided_revisions(case) {
            sentence.revisions.add(case.inventory.keys.iter().cloned(), digests.iter().cloned());
        }
    }

    sentence.prefixes =
        claimed.iter().flat_map(|case| layout.prefixes_among(&case.inventory.derived)).cloned().collect();
    sentence.records = claimed.into_iter().filter_map(|case| Some(case.disposition?.key)).collect();
    Ok(sentence.pronounce(pass, verdicts, journal.written(pass, tx).await?))
}

/// Decides again those of `keys` that are still marked.
pub async fn reopen(
    pass: &Pass<'_>,
    layout: &Layout,
    reader: &dyn Read,
    keys: &[Bson],
    purpose: Purpose,
) -> StoreResult<Vec<Case>> {
    let marks = Disposition::read(reader, layout, keys, Stage::Marked).await?;
    pass.pace.refund(keys.len().saturating_sub(marks.len()));
    let Reopened { mut cases, orphans, moved } = case::reopen(pass, layout, reader, marks).await?;
    for case in cases.iter_mut().filter(|case| moved.contains(&case.id)) {
        case.decision.keep("state-changed", "Its state was changed during grace");
    }
    approval::weigh(pass, layout, reader, &mut cases, purpose).await?;
    for mark in orphans {
        let mut case = Case::failed(pass, mark.id(), "");
        case.decision = match mark.objects.len() {
            0 => pass.job.bundle.retention("document-gone", "Someone else deleted it during grace"),
            copies => {
                let reason = format!(
                    "Someone else deleted it during grace, and its copies are left alone: {copies} in all"
                );
                pass.job.bundle.failure("document-gone", &reason)
            }
        };
        cases.push(Case { disposition: Some(mark), ..case });
    }
    Ok(cases)
}

/// New content has had no grace, and a link to it may have been handed out.
fn has_the_marked_content(case: &Case) -> bool {
    case.disposition.as_ref().is_some_and(|mark| {
        let marked: HashSet<Id> = mark.versions.iter().cloned().map(Id::new).collect();
        let versions = &case.inventory.versions;
        mark.objects.iter().map(|copy| &copy.key).eq(&case.inventory.keys)
            && versions.len() == marked.len()
            && versions.iter().all(|version| marked.contains(&version.id))
    })
}

/// What the mark of a flat document notes, to tell it from another that takes its id. The date may be private.
pub fn dating_of(layout: &Layout, case: &Case) -> Document {
    let dates = Id::new(Bson::from_iter(field::reach(&case.document, &layout.due)));
    doc! { "date": format!("{:.16}", sha256(dates.bytes())) }
}

fn has_the_marked_date(layout: &Layout, case: &Case) -> bool {
    let noted = case.disposition.as_ref().map(|mark| &mark.before).filter(|it| !it.is_empty());
    layout.lifecycle.is_some() || noted.is_none_or(|noted| *noted == dating_of(layout, case))
}

/// Digests of the only revisions of its keys that may go, unless all may.
fn decided_revisions(case: &Case) -> Option<&Vec<String>> {
    case.receipt
        .as_ref()
        .map(|receipt| &receipt.revisions)
        .or(Some(&case.revisions).filter(|it| !it.is_empty()))
}

/// Either write is the document's fence. A flat one goes now, so that no late touch is
/// acknowledged and then lost.
fn claiming(layout: &Layout, ids: Vec<Bson>) -> Write {
    let Some(lifecycle) = &layout.lifecycle else { return Write::Delete(ids) };
    Write::Update(vec![(
        ids,
        Change { add: Some((lifecycle.record_version.clone(), 1)), ..Change::default() },
    )])
}

fn noting_the_claim(pass: &Pass, cases: &[Case]) -> StoreResult<Write> {
    let mut by_terms: HashMap<_, Vec<Bson>> = HashMap::new();
    for case in cases {
        by_terms
            .entry(case.terms())
            .or_default()
            .extend(case.disposition.as_ref().map(|mark| mark.key.clone()));
    }
    let update = |((schedule, action), keys): ((Option<String>, String), _)| {
        let set = doc! {
            "stage": Stage::Claimed, "claimedAt": pass.stamp(), "policyHash": &*pass.job.bundle.hash,
            "scheduleId": schedule, "action": action,
        };
        (keys, Change { set, ..Change::default() })
    };
    let mut updates: Vec<_> = by_terms.into_iter().map(update).collect();
    for (case, mark) in cases.iter().filter_map(|case| Some((case, case.disposition.as_ref()?))) {
        let mut set = Document::new();
        if case.inventory.derived != mark.derived {
            set.insert("derived", bson::serialize_to_bson(&case.inventory.derived)?);
        }
        if let Some(digests) = decided_revisions(case) {
            set.insert("bagged", digests);
        }
        if let Some(Receipt { bag, .. }) = &case.receipt {
            set.insert("bag", bson::serialize_to_bson(bag)?);
        }
        updates
            .extend((!set.is_empty()).then(|| (vec![mark.key.clone()], Change { set, ..Change::default() })));
    }
    Ok(Write::Update(updates))
}

/// Restores a record whose claim the store refused. If it refuses that too, the record stays marked.
async fn give_up(pass: &Pass<'_>, layout: &Layout, key: Bson, cause: &str) -> Result<()> {
    let restored = store::atomically(&*pass.job.store, async |tx| {
        let mut cases = reopen(pass, layout, tx, std::slice::from_ref(&key), Purpose::Decide).await?;
        cases.iter_mut().for_each(|case| case.decision.fail("store", cause));
        restore::write(layout, tx, &cases).await?;
        let mut journal = Journal::default();
        journal.decisions(pass, layout, tx, &cases, |_| Step::Restore).await?;
        journal.written(pass, tx).await
    });
    match restored.await {
        Ok(journal) => journal.tell(pass),
        Err(StoreError::Refused(_) | StoreError::TooLarge) => {
            let cause = format!("It can be neither claimed nor restored: {cause}");
            journal::log_failure(pass, layout, record::id_in_key(layout, &key), &cause).await?;
        }
        Err(cause) => return Err(cause.into()),
    }
    Ok(())
}
