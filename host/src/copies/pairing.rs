//! Pairing ties a content location to one store. In a wrong or unmounted location everything looks
//! absent, and a run would certify destructions that never happened.

use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};

use crate::base::{Error, Result, is_off};
use crate::content::{self, AbsentKeys, MARKER, forms};
use crate::ledger::identity;
use crate::record::{DISPOSED, field};
use crate::store::records::documents;
use crate::store::{FORMAT, Kind, Query, Test};
use crate::work::{Job, ReadOnlyJob};

/// How many rows are searched for one file that is there. A wrong location is refused in seconds.
const MAX_ROWS_TRIED: usize = 100_000;
const ROWS_AT_ONCE: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Pairing {
    Paired,
    /// The store names no content yet, so there is nothing to know the location by.
    Deferred,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Marker {
    format: i32,
    store: String,
    /// A copy of a database has the same id, and stale holds.
    database: String,
}

/// Whether the location could be paired with the store `id`, which may be yet to be made. Writes nothing.
pub async fn examine(job: &ReadOnlyJob, id: &str) -> Result<Pairing> {
    if has_own_marker(job, id).await? {
        return Ok(Pairing::Paired);
    }
    let mut example = None;
    let holders = job.layouts.iter().map(|layout| layout.key_holders());
    for (collection, path) in
        holders.flat_map(|(rows, paths)| paths.into_iter().map(move |path| (rows, path)))
    {
        let query = Query::all().and(path, Test::Is(Kind::Text)).reading([path]).at_most(MAX_ROWS_TRIED);
        let mut pages = job.store.scan(collection, query).await?.try_chunks(ROWS_AT_ONCE);
        while let Some(rows) = pages.try_next().await.map_err(|failure| failure.1)? {
            let keys = Vec::from_iter(rows.iter().flat_map(|row| field::texts(row, path)));
            if content::presence(&*job.content, &keys).await?.contains(&true) {
                return Ok(Pairing::Paired);
            }
            example = example.or(keys.first().map(ToString::to_string));
        }
    }
    let (has_derived_files, prefix) =
        if example.is_none() { derived_files(job).await? } else { (false, None) };
    // Another worker may have made the pairing meanwhile, and destroyed what was to be found.
    if has_derived_files || has_own_marker(job, id).await? {
        return Ok(Pairing::Paired);
    }
    let (location, hint) =
        (job.content.location(), "check that it is mounted and readable, and `url` under `[content]`");
    let (lack, hint) = match (example, prefix) {
        (Some(key), _) => match forms::meant_by(&*job.content, &[&key]).await?.pop().flatten() {
            Some(meant) => {
                (format!("no `{key}`"), format!("it is there as `{meant}`: store keys in that form"))
            }
            None => (format!("no `{key}`"), hint.to_owned()),
        },
        // Records need not have derived files, so the user's word will do.
        (None, Some(_)) if job.settings.content.absent == Some(AbsentKeys::Accept) => {
            return Ok(Pairing::Paired);
        }
        (None, Some(prefix)) => (
            format!("nothing under `{prefix}`"),
            format!("{hint}. If no record has a file yet, set `absent = \"accept\"` there"),
        ),
        (None, None) => return Ok(Pairing::Deferred),
    };
    Err(Error::input(format!("none of the store's content is in `{location}`: there is {lack}, for one"))
        .hint(hint))
}

/// Whether any record has a file under its prefix, and one such prefix.
async fn derived_files(job: &ReadOnlyJob) -> Result<(bool, Option<String>)> {
    let mut example = None;
    for layout in &job.layouts {
        for derived in layout.derived.iter().filter(|it| it.template().is_some()) {
            let query =
                documents::not_in(layout, &[DISPOSED]).reading(&layout.tenant).at_most(MAX_ROWS_TRIED);
            let mut pages = job.store.scan(&layout.documents, query).await?.try_chunks(ROWS_AT_ONCE);
            while let Some(rows) = pages.try_next().await.map_err(|failure| failure.1)? {
                let prefixes = Vec::from_iter(
                    rows.iter().filter_map(|row| Some(layout.copy_of(derived, row).ok()?.place)),
                );
                if job.content.under(&prefixes).await?.iter().flatten().any(|keys| !keys.is_empty()) {
                    return Ok((true, None));
                }
                example = example.or(prefixes.into_iter().next());
            }
        }
    }
    Ok((false, example))
}

/// Only after [`examine`] has said that the location can be paired.
pub async fn pair(job: &Job, id: &str) -> Result<()> {
    if !has_own_marker(job, id).await? {
        let marker = serde_json::to_string(&Marker::of(job, id)).map_err(Error::unfinished)?;
        // It is refused where another worker has just left the same one.
        if let Err(cause) = job.content.leave_marker(&format!("{marker}\n")).await
            && !is_off("a marker that could not be left")
            && !has_own_marker(job, id).await?
        {
            return Err(cause);
        }
    }
    if identity::require(&*job.store).await?.paired {
        return Ok(());
    }
    Ok(identity::set_paired(&*job.store).await?)
}

/// Passes a store that is paired with this location, or that names no content at all. A pairing
/// that `init` had to defer is made here, on the same evidence.
pub async fn check(job: &Job) -> Result<Pairing> {
    let identity = identity::require(&*job.store).await?;
    if !identity.paired {
        let pairing = examine(job, &identity.id).await?;
        if pairing == Pairing::Paired {
            pair(job, &identity.id).await?;
        }
        return Ok(pairing);
    }
    if has_own_marker(job, &identity.id).await? { Ok(Pairing::Paired) } else { Err(unpaired(job)) }
}

/// Fails where a store that is paired would fail [`check`]. Writes nothing.
pub async fn foresee(job: &ReadOnlyJob) -> Result<()> {
    match identity::read(&*job.store).await? {
        Some(identity) if identity.paired && !has_own_marker(job, &identity.id).await? => Err(unpaired(job)),
        _ => Ok(()),
    }
}

/// Like [`foresee`], but also where the pairing is yet to be made and could not be.
pub async fn diagnose(job: &ReadOnlyJob) -> Result<()> {
    match identity::read(&*job.store).await? {
        Some(identity) if identity.paired => foresee(job).await,
        identity => examine(job, &identity.map(|it| it.id).unwrap_or_default()).await.map(drop),
    }
}

/// Passes only a store that is paired with this location.
pub async fn require(job: &Job) -> Result<()> {
    if check(job).await? == Pairing::Paired { Ok(()) } else { Err(unpaired(job)) }
}

fn unpaired(job: &ReadOnlyJob) -> Error {
    Error::unfinished(format!("`{}` has no marker `{MARKER}`: it is the wrong place, or not mounted", job.content.location()))
        .hint("mount it, or correct `url` under `[content]`. If the content has moved, `dispono init` pairs the new place")
}

pub async fn has_own_marker(job: &ReadOnlyJob, id: &str) -> Result<bool> {
    let Some(text) = job.content.marker().await? else {
        return Ok(is_off("the pairing") && identity::read(&*job.store).await?.is_some_and(|it| it.paired));
    };
    if serde_json::from_str(&text).is_ok_and(|marker: Marker| marker == Marker::of(job, id)) {
        return Ok(true);
    }
    Err(Error::input(format!("`{}` is paired with another store", job.content.location())).hint(format!(
        "only that store knows the holds on this content. If it is no longer in use, or this is a \
         copy of the content, remove `{MARKER}` there and run `dispono init`"
    )))
}

impl Marker {
    fn of(job: &ReadOnlyJob, id: &str) -> Self {
        Self { format: FORMAT, store: id.to_owned(), database: job.store_name.clone() }
    }
}
