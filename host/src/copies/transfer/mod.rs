//! Transfer: a record goes to the archive after its grace, and is claimed only as it was bagged.

mod bag;

use std::collections::{HashMap, HashSet};

use futures_util::{StreamExt, TryStreamExt, stream};

use self::bag::Receipt;
use super::pairing;
use crate::base::{Error, Id, Remedy, Result, is_off};
use crate::content::FileWriter;
use crate::decide::Case;
use crate::decide::whole::{self, WholeRecord};
use crate::ledger::dispositions;
use crate::record::Layout;
use crate::store::{FORMAT, StoreError, StoreResult};
use crate::work::{Context, Run, Settled, View, batch};

/// In a folder that is not mounted, bags would land on the wrong disk.
pub const MARKER: &str = ".dispono-archive";
/// Each holds a part of an upload in memory.
const BAGS_AT_ONCE: usize = 8;

/// For each record, or why it has no bag.
pub type Receipts = HashMap<Id, Result<Receipt, String>>;

pub fn is_wanted(case: &Case) -> bool {
    case.goes() && case.reading.facts.as_ref().is_ok_and(|facts| facts.action == "transfer")
}

pub async fn prepare(archive: &dyn FileWriter) -> Result<()> {
    if archive.get_bytes(MARKER).await?.is_none() {
        archive.put_bytes(MARKER, format!("{{\"format\":{FORMAT}}}\n").into_bytes()).await?;
    }
    Ok(())
}

pub async fn require_marker(archive: &dyn FileWriter) -> Result<()> {
    archive.get_bytes(MARKER).await?.map(drop).or(is_off("the archive's marker").then_some(())).ok_or_else(
        || {
            Error::unfinished(format!("the archive `{}` has no marker `{MARKER}`", archive.place("")))
                .hint("mount it or, if it is new, run `dispono init`")
        },
    )
}

/// Bags the records that `claimable` gives for some of the marks `keys`.
pub async fn write_bags(
    run: &Run<'_>,
    layout: &Layout,
    keys: &[Id],
    claimable: impl AsyncFn(&[Id]) -> StoreResult<Vec<Case>>,
) -> Result<Receipts> {
    let (job, mut receipts) = (run.job, Receipts::new());
    let Some(archive) = job.archive.as_deref() else { return Ok(receipts) };
    pairing::check(job).await?;
    require_marker(archive).await?;
    let look = async |keys: &[Id]| {
        let mut cases = claimable(keys).await?;
        cases.retain(is_wanted);
        Ok((whole::read(run.view(layout), &Vec::from_iter(&cases)).await?, cases))
    };
    let bag_one = async |(case, record): (&Case, &WholeRecord)| match bag::write(
        (&*job.content, archive),
        &case.subject(layout),
        record,
        &case.inventory,
    )
    .await
    {
        Err(cause) if cause.remedy != Remedy::FixInput => Err(cause),
        receipt => Ok((case.id.clone(), receipt.map_err(|cause| cause.message))),
    };
    batch::settle(run, keys.to_vec(), look, async |settled| {
        match settled {
            Settled::Done((records, cases)) => {
                let pairs = cases.iter().filter_map(|case| Some((case, records.get(&case.id)?)));
                let bags = stream::iter(pairs.take_while(|_| run.pace.may_go_on().is_ok())).map(bag_one);
                receipts.extend(bags.buffer_unordered(BAGS_AT_ONCE).try_collect::<Vec<_>>().await?);
            }
            Settled::Refused(key, cause) => {
                drop(receipts.insert(dispositions::id_in_key(layout, &key), Err(cause)))
            }
        }
        Ok(())
    })
    .await?;
    // Content that looked missing, or a bag that looked whole, may have been in the wrong place.
    pairing::check(job).await?;
    require_marker(archive).await.map(|()| receipts)
}

/// Gives each case that is to be transferred its bag, or keeps it.
pub async fn attach(view: View<'_>, cases: &mut [Case], receipts: &Receipts) -> StoreResult<()> {
    let is_bagged = |case: &&Case| is_wanted(case) && receipts.get(&case.id).is_some_and(Result::is_ok);
    let records = whole::read(view, &Vec::from_iter(cases.iter().filter(is_bagged))).await?;
    for case in cases.iter_mut().filter(|case| is_wanted(case)) {
        match receipts.get(&case.id) {
            Some(Ok(receipt))
                if (is_off("metadata after the bag")
                    || records.get(&case.id).map(bag::digest_of).as_ref() == Some(&receipt.metadata))
                    && (is_off("content after the bag")
                        || not_in_bag(&view, &case.inventory.keys, &receipt.revisions).await?.is_empty()) =>
            {
                (case.bag, case.revisions) = (Some(receipt.bag.clone()), receipt.revisions.clone());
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
    context: &Context<'_>,
    keys: impl IntoIterator<Item = &'a String>,
    bagged: &[String],
) -> StoreResult<Vec<&'a str>> {
    let (bagged, mut written): (HashSet<&String>, _) = (bagged.iter().collect(), Vec::new());
    for key in keys {
        match context.job.content.revisions(key).await {
            Ok(revisions) if revisions.iter().all(|revision| bagged.contains(&revision.digest(key))) => {}
            Err(cause) if cause.remedy == Remedy::RunAgain => {
                return Err(StoreError::Unavailable(cause.message));
            }
            _ => written.push(key.as_str()),
        }
    }
    Ok(written)
}
