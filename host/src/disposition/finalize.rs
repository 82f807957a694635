//! FINALIZE: records what became of each copy and, once all are settled, leaves only the stub.

use std::collections::{BTreeSet, HashMap, HashSet};

use bson::{Bson, Document};

use super::batch::{Batch, Settled};
use super::derived::Tolls;
use super::destroy::Fates;
use super::journal::{self, Journal};
use super::lease::share::Share;
use super::pass::Pass;
use super::record::{Disposition, Stage};
use super::{case, restore, resume, stub, survivors, tombstone, vet};
use crate::error::Result;
use crate::log::{Destruction, Event, LoggedCopy, Subject};
use crate::record::holds::Holds;
use crate::record::{CopyOutcome, Id, Layout, Version};
use crate::store::{StoreError, StoreResult, Transaction, Write};

pub async fn records(
    pass: &Pass<'_>,
    layout: &Layout,
    share: &Share,
    keys: Vec<Bson>,
    fates: &Fates,
    tolls: &Tolls,
) -> Result<()> {
    let attempt = async |keys: &[Bson]| {
        share.attempt(pass, async |tx| finalize(pass, layout, tx, keys, fates, tolls).await).await
    };
    let mut batch = Batch::of(keys);
    while let Some(settled) = batch.next(pass, &attempt).await? {
        match settled {
            Settled::Done(journal) => journal.tell(pass),
            Settled::Failed(key, cause) => {
                journal::log_alone(pass, resume::stuck(layout, &key, &cause)).await?
            }
        }
    }
    Ok(())
}

async fn finalize(
    pass: &Pass<'_>,
    layout: &Layout,
    tx: &dyn Transaction,
    keys: &[Bson],
    fates: &Fates,
    tolls: &Tolls,
) -> StoreResult<Journal> {
    let claimed = Disposition::read(tx, layout, keys, Stage::Claimed).await?;
    let mut journal = Journal::default();
    report_losses(pass, layout, tx, &claimed, fates, &mut journal).await?;
    let ids: Vec<Bson> = claimed.iter().map(|disposition| disposition.record_id.clone()).collect();
    let documents = match layout.lifecycle {
        Some(_) => case::by_id(case::read_documents(pass, layout, tx, &ids).await?),
        None => HashMap::new(),
    };
    let held = held(pass, layout, tx, &claimed, &documents).await?;
    let versions = vet::versions_of(layout, tx, &ids).await?;

    let now = pass.stamp();
    let (mut accounts, mut stubs, mut dropped) = (Vec::new(), Vec::new(), Vec::new());
    let mut counted = HashSet::new();
    for mut disposition in claimed {
        let id = disposition.id();
        let document = documents.get(&id);
        let has_news = note_fates(&mut disposition, fates)
            | note_tolls(&mut disposition, tolls, counted.insert(id.clone()));
        let held = || {
            held.contains(&id)
                .then(|| "It came under a hold after its claim, and keeps what is left".to_owned())
        };
        if let Some(reason) =
            unsettled(&disposition, fates).or_else(|| unsettled_derived(&disposition, tolls)).or_else(held)
        {
            let event = Event::Unfinished(account(layout, &disposition, Some(reason)));
            if has_news {
                journal.log(event);
                accounts.push(disposition.row()?);
            } else {
                journal.mention(event);
            }
            continue;
        }
        let rows = versions.get(&id).map_or(&[][..], Vec::as_slice);
        dropped.extend(inventoried(layout, &disposition, rows, &mut journal));
        let stub = document.and_then(|document| stub::of(pass, layout, document));
        stubs.extend(stub.transpose().map_err(StoreError::Refused)?);
        journal.log(Event::Disposed(account(layout, &disposition, None)));
        let (stage, disposed_at) = (Stage::Disposed, Some(now.into()));
        let (versions, before, revisions) = Default::default();
        accounts.push(Disposition { stage, disposed_at, versions, before, revisions, ..disposition }.row()?);
    }
    tx.write(&layout.dispositions, Write::Replace(accounts)).await?;
    tx.write(&layout.documents, Write::Replace(stubs)).await?;
    if let Some(place) = &layout.versions {
        tx.write(&place.collection, Write::Delete(dropped)).await?;
    }
    journal.written(pass, tx).await
}

/// Those on which a hold cannot be ruled out.
async fn held(
    pass: &Pass<'_>,
    layout: &Layout,
    tx: &dyn Transaction,
    claimed: &[Disposition],
    documents: &HashMap<Id, Document>,
) -> StoreResult<HashSet<Id>> {
    let dossiers = case::read_dossiers(layout, tx, documents.values()).await?;
    let by_platform = documents.values().filter(|it| !Holds::on(layout, it, &dossiers).are_ruled_out());
    let mut held: HashSet<Id> = by_platform.map(Id::of).collect();
    let holds = pass.register.read(tx, layout, &pass.job.bundle.vocabulary, documents.values()).await?;
    if holds.is_empty() {
        return Ok(held);
    }
    let unmarked = |mark: &Disposition| {
        let mut document = documents.get(&mark.id())?.clone();
        restore::undo_mark(layout, &mut document, mark);
        Some(document)
    };
    let documents: Vec<Document> = claimed.iter().filter_map(unmarked).collect();
    let (bundle, layout, now) = (pass.job.bundle.clone(), layout.clone(), pass.as_of);
    case::off_the_async_threads(move || {
        let readings = holds.readings(&layout, &bundle.vocabulary, &documents, &dossiers, now);
        let covered = documents.iter().zip(readings).filter(|(_, reading)| reading.may_be_held());
        held.extend(covered.map(|(document, _)| Id::of(document)));
        held
    })
    .await
}

pub fn account(layout: &Layout, disposition: &Disposition, reason: Option<String>) -> Destruction {
    let copies = disposition.objects.iter().map(|it| LoggedCopy { key: it.key.clone(), outcome: it.outcome });
    Destruction {
        subject: Subject::new(layout, disposition.id()),
        policy_hash: disposition.policy_hash.clone(),
        schedule: disposition.schedule_id.clone(),
        copies: copies.collect(),
        derived: disposition.derived.clone(),
        bag: disposition.bag.clone(),
        reason,
    }
}

/// Returns whether any outcome changed.
fn note_fates(disposition: &mut Disposition, fates: &Fates) -> bool {
    let mut has_news = false;
    for copy in disposition.objects.iter_mut().filter(|copy| !copy.outcome.is_settled()) {
        if let Some(fate) = fates.get(&copy.key).filter(|fate| fate.outcome != copy.outcome) {
            copy.outcome = fate.outcome;
            copy.deleted_at = fate.deleted_at.map(Into::into);
            copy.shared = fate.outcome == CopyOutcome::Shared;
            has_news = true;
        }
    }
    has_news
}

/// Two flat documents can have had one id. What was deleted under it counts for the first.
fn note_tolls(disposition: &mut Disposition, tolls: &Tolls, is_first: bool) -> bool {
    let (id, before) = (disposition.id(), disposition.derived.clone());
    for copy in disposition.derived.iter_mut().filter(|copy| !copy.outcome.is_settled()) {
        tolls.get(&(id.clone(), copy.name.clone())).inspect(|toll| toll.add_to(copy, is_first));
    }
    disposition.derived != before
}

fn unsettled_derived(disposition: &Disposition, tolls: &Tolls) -> Option<String> {
    let copy = disposition.derived.iter().find(|copy| !copy.outcome.is_settled())?;
    let cause = tolls.get(&(disposition.id(), copy.name.clone())).and_then(|toll| toll.refusal.as_deref());
    let cause = cause.unwrap_or("it was not tried. The config must declare it as it did at the claim");
    Some(format!("Its derived copy `{}` is not destroyed: {cause}", copy.name))
}

/// Why the record is not done, if it is not.
fn unsettled(disposition: &Disposition, fates: &Fates) -> Option<String> {
    let key = disposition.unsettled_keys().next()?;
    let cause = fates.get(key).and_then(|fate| fate.cause.as_deref()).unwrap_or("it was not tried");
    Some(match disposition.unsettled_keys().count() - 1 {
        0 => format!("`{key}` is not destroyed: {cause}"),
        others => format!("`{key}` and {others} more are not destroyed: {cause}"),
    })
}

/// The version rows to drop. Any other stays, as the only pointer to content that is still there.
fn inventoried(
    layout: &Layout,
    disposition: &Disposition,
    rows: &[Document],
    journal: &mut Journal,
) -> Vec<Bson> {
    let Some(place) = &layout.versions else { return Vec::new() };
    let ids: HashSet<Id> = disposition.versions.iter().cloned().map(Id::new).collect();
    let keys: HashSet<&String> = disposition.objects.iter().map(|copy| &copy.key).collect();
    let is_known =
        |version: Version| ids.contains(&version.id) && version.keys().all(|key| keys.contains(key));
    let (known, strays): (Vec<_>, Vec<_>) =
        rows.iter().partition(|row| Version::of(place, row).is_ok_and(is_known));
    for id in strays.into_iter().map(Id::of) {
        let reason =
            format!("Version `{id}` was added or changed after the claim: it and its new content remain");
        journal.log(Event::finding("stray_version", Some(Subject::new(layout, disposition.id())), reason));
    }
    known.into_iter().map(|row| Id::of(row).into()).collect()
}

/// Finds the records that came to name a key between its check and its deletion.
async fn report_losses(
    pass: &Pass<'_>,
    layout: &Layout,
    tx: &dyn Transaction,
    claimed: &[Disposition],
    fates: &Fates,
    journal: &mut Journal,
) -> StoreResult<()> {
    let is_gone = |key: &&String| fates.get(*key).is_some_and(|fate| fate.outcome.is_gone());
    let keys = claimed.iter().flat_map(Disposition::unsettled_keys);
    let gone: BTreeSet<&str> = keys.filter(is_gone).map(String::as_str).collect();
    let leaving = claimed.iter().flat_map(|it| &it.versions).cloned().map(Id::new).collect();
    let needed = survivors::naming(pass, layout, tx, &gone, &leaving).await?;
    gone.into_iter()
        .filter(|key| needed.contains_key(*key))
        .for_each(|key| journal.log(tombstone::loss(key)));
    Ok(())
}
