//! Checking the log in the store.

use std::borrow::Cow;
use std::time::Duration;

use bson::{Bson, Document};
use futures_util::TryStreamExt;
use serde::Deserialize;
use serde_json::Value;

use super::fault::MOST_FAULTS;
use super::{Check, Fault, Verification, folder};
use crate::base::{Error, Id, Moment, Result, extended_json};
use crate::log::hashes::BLOCK;
use crate::log::keyring::Keyring;
use crate::log::notary::LogSettings;
use crate::log::tree::Head;
use crate::log::{export, pages};
use crate::record::field;
use crate::store::{Scan, Test};

/// No transaction commits this long after it has dated its entries.
const LONGEST_DELAY: Duration = Duration::from_hours(1);

/// What of an entry its page repeats, for searches.
#[derive(Deserialize)]
struct Outline<'a> {
    #[serde(borrow)]
    kind: Cow<'a, str>,
    #[serde(borrow)]
    run: Cow<'a, str>,
    #[serde(borrow)]
    at: Cow<'a, str>,
    #[serde(default, deserialize_with = "present")]
    id: Option<Value>,
}

fn present<'de, D: serde::Deserializer<'de>>(field: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(field).map(Some)
}

/// Gives `disposals` each page's entries of the kind `disposed`. Also returns how many entries await a seal.
pub async fn verify(
    store: &dyn Scan,
    settings: &LogSettings,
    key: &str,
    mut others: Vec<(String, String)>,
    mut disposals: impl AsyncFnMut(u64, Vec<&str>) -> Result<()>,
) -> Result<(Verification, u64)> {
    // The published ones first, so that none is newer than the head.
    let published = settings.published(Head::read(store).await?.as_ref())?;
    others.extend(folder::placed(&published).await?);
    let mut faults = Vec::new();
    if others.is_empty() {
        let reason = format!(
            "`{}` has no checkpoint, so a log that was cut short would not show",
            published.0.place("")
        );
        faults.push(Fault::new("unpublished", None, reason));
    }
    let head = Head::read(store).await?;
    let size = head.as_ref().map_or(i64::MAX, |head| head.size() as i64);
    let keyring = Keyring::new(key, head.as_ref().map_or(&[], |head| &head.handovers));
    let mut check = Check::start(
        &keyring,
        head.clone().map(|head| ("in the store".to_owned(), head.checkpoint)),
        others,
    )?;

    let (mut misfiled, mut newest) = (Vec::new(), None);
    let mut rows = store
        .scan(pages::COLLECTION, pages::sealed().and(pages::POSITION, Test::AtLeast(size).negated()))
        .await?;
    while let Some(page) = rows.try_next().await? {
        let (first, lines) = (check.entries(), pages::lines_as_found(&page));
        lines.iter().try_for_each(|line| check.add(line.as_bytes()))?;
        let outlines: Vec<Option<Outline>> =
            lines.iter().map(|line| serde_json::from_str(line).ok()).collect();
        if misfiled.len() < MOST_FAULTS && !is_filed_rightly(&page, first, &lines, &outlines) {
            let reason = format!(
                "The page `{}` is not filed under its entries, so searches would miss them",
                Id::of(&page)
            );
            misfiled.push(Fault::new("misfiled", Some(first), reason));
        }
        newest = newest.max(time_of(&page));
        let disposed =
            lines.iter().zip(&outlines).filter(|(_, it)| it.as_ref().is_some_and(|it| it.kind == "disposed"));
        disposals(check.entries(), disposed.map(|(line, _)| line.as_str()).collect()).await?;
    }
    let mut damaged_block = None;
    let signed_leaves = async || {
        let Some(head) = &head else { return Ok(None) };
        let file = tempfile::tempfile().map_err(Error::unfinished)?;
        damaged_block = export::copy_leaves(store, head, &file).await?;
        Ok(Some(file))
    };
    let mut verdict = check.finish(signed_leaves).await?;
    // Without its leaves, a block is as near as a fault can be placed. Entries after it show that it is no cut.
    let (entries, first_fault) =
        (verdict.entries, verdict.faults.iter_mut().find(|it| it.position.is_some()));
    if let Some((first, fault)) = damaged_block.zip(first_fault)
        && (fault.finding == "changed" || fault.finding == "cut_off" && first + BLOCK <= entries)
    {
        let reason =
            format!("Something among entries {first} to {} was changed, removed or moved", first + BLOCK - 1);
        *fault = Fault::new("changed", Some(first), reason);
    }
    // Any other fault puts the pages after it out of place.
    if verdict.faults.is_empty() {
        verdict.faults = misfiled;
    }
    let pending = outside_the_tree(store, size, newest, &mut faults).await?;
    verdict.faults.extend(faults);
    Ok((verdict, pending))
}

fn time_of(page: &Document) -> Option<Moment> {
    page.get_datetime("at").ok().map(|at| (*at).into())
}

fn is_filed_rightly(page: &Document, position: u64, lines: &[String], outlines: &[Option<Outline>]) -> bool {
    let (run, at) =
        (page.get_str("run").unwrap_or_default(), time_of(page).map(|at| at.to_string()).unwrap_or_default());
    let records = page.get_array(pages::RECORDS).map_or(&[][..], Vec::as_slice);
    let logged = Vec::from_iter(outlines.iter().filter_map(|it| it.as_ref()?.id.as_ref()));
    let is_filed_under = |spell: fn(&Bson) -> Value| {
        // A page need not repeat an id for entries that follow each other.
        let (mut records, mut logged) = (Vec::from_iter(records.iter().map(spell)), logged.clone());
        records.dedup();
        logged.dedup();
        records.iter().eq(logged)
    };
    pages::position(page) == Some(position)
        && pages::check_lines(page, lines).is_ok()
        && outlines.iter().all(|it| it.as_ref().is_some_and(|it| it.run == run && it.at == at))
        // Older entries have an id that is a date after 9999 as the last moment of that year.
        && (is_filed_under(extended_json::relaxed) || is_filed_under(|id| id.clone().into_relaxed_extjson()))
}

/// Returns the number of entries that rightly await a seal.
async fn outside_the_tree(
    store: &dyn Scan,
    size: i64,
    newest: Option<Moment>,
    faults: &mut Vec<Fault>,
) -> Result<u64> {
    let later = pages::sealed().and(pages::POSITION, Test::AtLeast(size)).reading([pages::POSITION]);
    let mut strays: Vec<Document> = store.scan(pages::COLLECTION, later).await?.try_collect().await?;
    // A run may have sealed them since.
    let size_now = Head::read(store).await?.map_or(0, |head| head.size());
    strays.retain(|page| pages::position(page).is_none_or(|position| position >= size_now));
    strays.extend(store.find(pages::COLLECTION, &pages::adrift().ids_only().at_most(MOST_FAULTS)).await?);

    let (mut rows, mut pending) = (store.scan(pages::COLLECTION, pages::pending()).await?, 0);
    while let Some(page) = rows.try_next().await? {
        if page.contains_key(pages::POSITION) || time_of(&page).map(|at| at.plus(LONGEST_DELAY)) < newest {
            strays.push(field::project(&page, &["_id", pages::POSITION]));
        } else {
            pending += pages::lines_as_found(&page).len() as u64;
        }
    }
    let fault = |page: &Document| {
        let reason =
            format!("The page `{}` was added or altered: no checkpoint covers it as it is", Id::of(page));
        Fault::new("added", pages::position(page), reason)
    };
    faults.extend(strays.iter().take(MOST_FAULTS).map(fault));
    Ok(pending)
}
