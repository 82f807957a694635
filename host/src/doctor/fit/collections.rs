//! The collections of a record's family. With a wrong one, every record would seem to have no content.

use futures_util::TryStreamExt;

use crate::base::{Error, Id, Result};
use crate::ledger::dispositions;
use crate::log::Event;
use crate::record::{Layout, Versions, field};
use crate::store::{Query, Scan, has_any};
use crate::work::ReadOnlyJob;

/// Versions that have lost their documents may come first, but hardly this many.
const MOST_VERSIONS_TRIED: usize = 10_000;
const VERSIONS_AT_ONCE: usize = 100;

pub async fn require_named_collections(job: &ReadOnlyJob) -> Result<()> {
    for layout in &job.layouts {
        named_fault(&*job.store, layout).await?.map_or(Ok(()), Err)?;
    }
    Ok(())
}

pub async fn check(store: &dyn Scan, layout: &Layout) -> Result<Option<Event>> {
    if let Some(fault) = named_fault(store, layout).await? {
        let place = fault.place.as_ref().map(|place| format!("{place}: ")).unwrap_or_default();
        let reason =
            format!("A run would stop: {place}{fault}: {}", fault.hint.as_deref().unwrap_or_default());
        return Ok(Some(Event::finding("missing_collection", None, reason)));
    }
    // Records in the default layout need have no content, so this stops no run.
    let Some(place) = layout.versions.as_ref().filter(|_| !layout.names("versions")) else {
        return Ok(None);
    };
    let fault = without_versions(store, layout, place).await?;
    Ok(fault.map(|fault| Event::warning("no_versions", &fault, fault.hint.as_deref().unwrap_or_default())))
}

async fn named_fault(store: &dyn Scan, layout: &Layout) -> Result<Option<Error>> {
    let parts = [
        ("dossiers", layout.dossiers.as_ref().map(|place| &place.collection)),
        ("versions", layout.versions.as_ref().map(|place| &place.collection)),
        ("objects", layout.objects.as_ref().map(|place| &place.collection)),
    ];
    for (key, collection) in parts {
        let Some(collection) = collection.filter(|_| layout.names(key)) else { continue };
        // An application that has stored nothing yet has made none of its collections.
        if store.describe(collection).await?.is_none()
            && has_any(store, &layout.documents, Query::all()).await?
        {
            let message = format!(
                "the {key} of `{}` are mapped to `{collection}`, which does not exist",
                layout.documents
            );
            return Ok(Some(Error::input(message).hint(format!("correct `{key}.collection`, or create it"))));
        }
    }
    let of_parts = layout.parts.iter().map(|it| ("parts", &it.collection, &it.line));
    let of_parents =
        layout.parents.iter().filter(|it| !it.is_dossier).map(|it| ("parents", it.collection(), &it.line));
    for (what, collection, line) in of_parts.chain(of_parents) {
        // The embedded store is set up before it is filled.
        if store.describe(collection).await?.is_none()
            && (store.catalog().is_some() || has_any(store, &layout.documents, Query::all()).await?)
        {
            let message = format!(
                "{what} of `{}` are mapped to `{collection}`, which does not exist",
                layout.documents
            );
            return Ok(Some(line.point(Error::input(message).hint("correct `collection`, or create it"))));
        }
    }
    match layout.versions.as_ref().filter(|_| layout.names("versions")) {
        Some(place) => without_versions(store, layout, place).await,
        None => Ok(None),
    }
}

/// A fault if there are documents, and none of them has, or has ever had, a version.
async fn without_versions(store: &dyn Scan, layout: &Layout, place: &Versions) -> Result<Option<Error>> {
    let query = Query::all().reading([&place.document]).at_most(MOST_VERSIONS_TRIED);
    let mut pages = store.scan(&place.collection, query).await?.try_chunks(VERSIONS_AT_ONCE);
    while let Some(rows) = pages.try_next().await.map_err(|failure| failure.1)? {
        let ids = rows.iter().flat_map(|row| field::reach(row, &place.document)).filter(|id| Id::allows(id));
        if has_any(store, &layout.documents, Query::by_id(ids)).await? {
            return Ok(None);
        }
    }
    let with_content = dispositions::with_content(layout);
    if !has_any(store, &layout.documents, Query::all()).await?
        || has_any(store, &layout.dispositions, with_content).await?
    {
        return Ok(None);
    }
    let message = format!(
        "no row of `{}` has the id of one of `{}` in `{}`, so no record seems to have content",
        place.collection, layout.documents, place.document
    );
    Ok(Some(Error::input(message).hint(
        "correct `versions.collection` or `versions.document` or, if there are no versions, map the collection \
         with `without = [\"versions\"]`",
    )))
}
