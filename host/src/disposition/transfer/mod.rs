//! Transfer: a record goes to the archive after its grace, and is claimed only as it was bagged.

mod bag;

use std::collections::{HashMap, HashSet};

use bson::Bson;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::batch::{Batch, Settled};
use super::case::Case;
use super::pass::Pass;
use super::{claim, pairing, whole};
use crate::content::Shelf;
use crate::error::{Error, Remedy, Result};
use crate::log::Bag;
use crate::record::{Id, Layout};
use crate::store::{FORMAT, Read, StoreError, StoreResult};

/// In a folder that is not mounted, bags would land on the wrong disk.
pub const MARKER: &str = ".dispono-archive";
/// Each holds a part of an upload in memory.
const BAGS_AT_ONCE: usize = 8;

/// For each record, or why it has no bag.
pub type Receipts = HashMap<Id, Result<Receipt, String>>;

/// A bag, with digests of what went into it.
#[derive(Clone)]
pub struct Receipt {
    pub bag: Bag,
    metadata: String,
    pub revisions: Vec<String>,
}

pub fn is_wanted(case: &Case) -> bool {
    case.goes() && case.reading.facts.as_ref().is_ok_and(|facts| facts.action == "transfer")
}

pub async fn prepare(archive: &dyn Shelf) -> Result<()> {
    if archive.get_bytes(MARKER).await?.is_none() {
        archive.put_bytes(MARKER, format!("{{\"format\":{FORMAT}}}\n").into_bytes()).await?;
    }
    Ok(())
}

pub async fn require_marker(archive: &dyn Shelf) -> Result<()> {
    archive.get_bytes(MARKER).await?.map(drop).ok_or_else(|| {
        Error::unfinished(format!("the archive `{}` has no marker `{MARKER}`", archive.place("")))
            .hint("mount it or, if it is new, run `dispono init`")
    })
}

/// Bags those of the marks `keys` that would be claimed now.
pub async fn write_bags(pass: &Pass<'_>, layout: &Layout, keys: &[Bson]) -> Result<Receipts> {
    let (job, mut receipts) = (pass.job, Receipts::new());
    let Some(archive) = job.archive.as_deref() else { return Ok(receipts) };
    pairing::check(job).await?;
    require_marker(archive).await?;
    let look = async |keys: &[Bson]| {
        let mut cases = claim::review(pass, layout, &*job.store, keys, false, None).await?.claimed;
        cases.retain(is_wanted);
        Ok((whole::read(layout, &*job.store, &Vec::from_iter(&cases)).await?, cases))
    };
    let mut batch = Batch::of(keys.to_vec());
    while let Some(settled) = batch.next(pass, &look).await? {
        let (records, cases) = match settled {
            Settled::Done(read) => read,
            Settled::Failed(key, cause) => {
                receipts.insert(super::record::id_in_key(layout, &key), Err(cause));
                continue;
            }
        };
        let one = async |(case, record): (&Case, &whole::Whole)| {
            let receipt =
                match bag::write((&*job.content, archive), &case.subject(layout), record, &case.inventory)
                    .await
                {
                    Ok(receipt) => Ok(receipt),
                    Err(cause) if cause.remedy == Remedy::FixInput => Err(cause.message),
                    Err(cause) => return Err(cause),
                };
            Ok((case.id.clone(), receipt))
        };
        let pairs = cases.iter().filter_map(|case| Some((case, records.get(&case.id)?)));
        let pairs = pairs.take_while(|_| pass.may_go_on().is_ok());
        receipts.extend(
            stream::iter(pairs).map(one).buffer_unordered(BAGS_AT_ONCE).try_collect::<Vec<_>>().await?,
        );
    }
    // Content that looked missing, or a bag that looked whole, may have been in the wrong place.
    pairing::check(job).await?;
    require_marker(archive).await.map(|()| receipts)
}

/// Gives each case that is to be transferred its bag, or keeps it.
pub async fn attach(
    pass: &Pass<'_>,
    layout: &Layout,
    reader: &dyn Read,
    cases: &mut [Case],
    receipts: &Receipts,
) -> StoreResult<()> {
    let is_bagged = |case: &&Case| is_wanted(case) && receipts.get(&case.id).is_some_and(Result::is_ok);
    let records = whole::read(layout, reader, &Vec::from_iter(cases.iter().filter(is_bagged))).await?;
    for case in cases.iter_mut().filter(|case| is_wanted(case)) {
        match receipts.get(&case.id) {
            Some(Ok(receipt))
                if records.get(&case.id).map(bag::digest_of).as_ref() == Some(&receipt.metadata)
                    && not_in_bag(pass, &case.inventory.keys, &receipt.revisions).await?.is_empty() =>
            {
                case.receipt = Some(receipt.clone());
            }
            Some(Err(cause)) => case.decision.fail("bag", format!("It could not be transferred: {cause}")),
            _ => case
                .decision
                .keep("bag", "It changed while it was being transferred, so it must be marked afresh"),
        }
    }
    Ok(())
}

/// Those of `keys` that have been written since the `bagged` revisions were.
async fn not_in_bag<'a>(
    pass: &Pass<'_>,
    keys: impl IntoIterator<Item = &'a String>,
    bagged: &[String],
) -> StoreResult<Vec<&'a str>> {
    let (bagged, mut written): (HashSet<&String>, _) = (bagged.iter().collect(), Vec::new());
    for key in keys {
        match pass.job.content.revisions(key).await {
            Ok(revisions) if revisions.iter().all(|revision| bagged.contains(&revision.digest(key))) => {}
            Err(cause) if cause.remedy == Remedy::RunAgain => {
                return Err(StoreError::Unavailable(cause.message));
            }
            _ => written.push(key.as_str()),
        }
    }
    Ok(written)
}
