//! Taking up claimed records that an earlier run left unfinished. Their references are released
//! already; holds and survivors are looked at again.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use bson::{Bson, Document, doc};
use futures_util::{Stream, TryStreamExt};

use super::batch::{self, Batch, Settled};
use super::case::{self, Case};
use super::destroy::{self, Fate, Sentence};
use super::journal::Journal;
use super::pass::Pass;
use super::record::{self, Disposition, Stage};
use super::sharing::Verdicts;
use super::{derived, finalize, find, objects, survivors, tombstone};
use crate::error::Result;
use crate::log::search::Search;
use crate::log::{Event, Subject};
use crate::policy::Outcome;
use crate::record::holds::Holds;
use crate::record::{Id, Layout};
use crate::store::{self, Read, StoreResult, Transaction, Write};

/// Claimed records, by whether they may go on.
pub struct Leftovers {
    /// Under a hold, or in such a state that a hold cannot be ruled out.
    pub held: Vec<Case>,
    pub free: Vec<Disposition>,
}

/// Writes nothing.
pub async fn review(
    pass: &Pass<'_>,
    layout: &Layout,
    reader: &dyn Read,
    keys: &[Bson],
) -> StoreResult<Leftovers> {
    let claimed = Disposition::read(reader, layout, keys, Stage::Claimed).await?;
    if layout.lifecycle.is_none() {
        return review_flat(pass, layout, reader, claimed).await;
    }
    let reopened = case::reopen(pass, layout, reader, claimed).await?;
    let (held, free): (_, Vec<Case>) =
        reopened.cases.into_iter().partition(|case| case.decision.outcome >= Outcome::Error);
    let free = free.into_iter().filter_map(|case| case.disposition).chain(reopened.orphans);
    Ok(Leftovers { held, free: free.collect() })
}

/// A flat document went with its claim, so only a hold on its id or a derived row can keep what is left.
async fn review_flat(
    pass: &Pass<'_>,
    layout: &Layout,
    reader: &dyn Read,
    claimed: Vec<Disposition>,
) -> StoreResult<Leftovers> {
    let (bundle, mut leftovers) = (&pass.job.bundle, Leftovers { held: Vec::new(), free: Vec::new() });
    let documents = Vec::from_iter(claimed.iter().map(|it| doc! { "_id": &it.record_id }));
    let holds = pass.register.read(reader, layout, &bundle.vocabulary, &documents).await?;
    let on_derived = derived::holds(pass, layout, claimed.iter().map(Disposition::id)).await?;
    for (disposition, document) in claimed.into_iter().zip(&documents) {
        let mut found = Holds { names: holds.naming(layout, document), doubt: None };
        on_derived.get(&disposition.id()).inspect(|more| found.add(more));
        if found.are_ruled_out() {
            leftovers.free.push(disposition);
        } else {
            leftovers.held.push(Case::held(pass, disposition, found));
        }
    }
    Ok(leftovers)
}

pub fn held_event(layout: &Layout, case: &Case) -> Option<Event> {
    let reason = format!("It is claimed, but keeps what is left: {}", case.decision.reason);
    Some(Event::Unfinished(finalize::account(layout, case.disposition.as_ref()?, Some(reason))))
}

/// Notes the keys of held leftovers, so that this run deletes them for no other record either.
pub async fn spare_the_held(pass: &Pass<'_>, layout: &Layout) -> Result<()> {
    let store = &*pass.job.store;
    let look = async |keys: &[Bson]| review(pass, layout, store, keys).await;
    let one_batch = async |mut batch: Batch| {
        while let Some(settled) = batch.next(pass, &look).await? {
            let held: Vec<Disposition> = match settled {
                Settled::Done(leftovers) => {
                    leftovers.held.into_iter().filter_map(|it| it.disposition).collect()
                }
                // Its holds cannot be read.
                Settled::Failed(key, _) => Disposition::read(store, layout, &[key], Stage::Claimed)
                    .await
                    .or_else(|cause| match cause {
                        store::StoreError::Refused(_) => Ok(Vec::new()),
                        other => Err(other),
                    })?,
            };
            held.iter().for_each(|disposition| pass.pause(disposition));
        }
        Ok(())
    };
    batch::for_each(pass, find::at_stage(pass, layout, Stage::Claimed).await?, one_batch).await
}

pub async fn all_claimed(pass: &Pass<'_>, layout: &Layout) -> Result<()> {
    finish(pass, layout, find::at_stage(pass, layout, Stage::Claimed).await?).await
}

/// Passes over those of the disposition records that are not claimed.
pub async fn finish(
    pass: &Pass<'_>,
    layout: &Layout,
    claimed: impl Stream<Item = StoreResult<Document>>,
) -> Result<()> {
    let judge = async |tx: &dyn Transaction, keys: &[Bson], sentence| {
        check_again(pass, layout, tx, keys, sentence).await
    };
    let refused = async |key, cause: String| {
        pass.tell(&stuck(layout, &key, &cause));
        Ok(())
    };
    destroy::each_sentence(pass, layout, claimed, judge, refused).await
}

pub fn stuck(layout: &Layout, key: &Bson, cause: &str) -> Event {
    let subject = Subject::new(layout, record::id_in_key(layout, key));
    Event::finding("stuck", Some(subject), format!("It is claimed, and cannot be finished: {cause}"))
}

async fn check_again(
    pass: &Pass<'_>,
    layout: &Layout,
    tx: &dyn Transaction,
    keys: &[Bson],
    mut sentence: Sentence,
) -> StoreResult<Sentence> {
    let Leftovers { held, mut free } = review(pass, layout, tx, keys).await?;
    let mut journal = Journal::default();
    let claims = Search::among(&layout.documents, free.iter().map(Disposition::id)).with("step", ["claim"]);
    let logged: HashSet<Option<Id>> =
        claims.read(&*pass.job.store).await?.map_ok(|claim| claim.id()).try_collect().await?;
    for unlogged in free.extract_if(.., |it| !logged.contains(&Some(it.id()))) {
        journal.mention(stuck(layout, &unlogged.key, "the log does not have its claim"));
    }
    journal.decisions(pass, layout, tx, &held, |_| crate::log::Step::Pause).await?;
    held.iter().filter_map(|case| held_event(layout, case)).for_each(|event| journal.mention(event));
    held.iter().flat_map(|case| &case.disposition).for_each(|disposition| pass.pause(disposition));

    let open: BTreeSet<&str> =
        free.iter().flat_map(Disposition::unsettled_keys).map(String::as_str).collect();
    let survivors = survivors::naming(pass, layout, tx, &open, &HashSet::new()).await?;
    let objects = objects::read_all(pass, layout, tx, &open).await?;
    for disposition in free.iter().filter(|it| it.bag.is_some() || !it.revisions.is_empty()) {
        sentence.revisions.add(disposition.unsettled_keys().cloned(), disposition.revisions.iter().cloned());
    }
    let (mut verdicts, mut dying) = (Verdicts::default(), BTreeMap::<_, Vec<Bson>>::new());
    for key in open {
        let rows = objects.get(key).map_or(&[][..], Vec::as_slice);
        if survivors.contains_key(key) {
            verdicts.kept.push(key.to_owned());
            if !pass
                .job
                .content
                .contains(key)
                .await
                .map_err(|cause| store::StoreError::Unavailable(cause.message))?
            {
                journal.log(tombstone::loss(key));
            }
        } else if rows.iter().all(|object| object.refs.is_some_and(|refs| refs <= 0)) {
            verdicts.condemned.push(key.to_owned());
            rows.iter().for_each(|it| dying.entry(it.foreign).or_default().push(it.id.value().clone()));
        } else {
            sentence.fates.insert(key.to_owned(), Fate::pending("it has gained a reference since the claim"));
        }
    }
    for (foreign, dying) in dying {
        let Some(place) = objects::place(pass, layout, foreign) else { continue };
        // The quarantine starts anew, since the deletion is still to come.
        tx.write(&place.collection, Write::Update(vec![(dying, tombstone::placing(pass))])).await?;
    }
    sentence.prefixes = free.iter().flat_map(|it| layout.prefixes_among(&it.derived)).cloned().collect();
    sentence.records = free.into_iter().map(|disposition| disposition.key).collect();
    Ok(sentence.pronounce(pass, verdicts, journal.written(pass, tx).await?))
}
