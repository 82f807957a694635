//! Versions, their owners and their content.

use std::collections::{BTreeMap, HashSet};

use super::findings::{each_page_of, report};
use crate::base::{Id, Result, value};
use crate::ledger::{Stage, dispositions};
use crate::record::{Document, KeyPath, Layout, Version, Versions, field};
use crate::store::records::{self, objects};
use crate::store::{Query, StoreResult, by_id};
use crate::work::Context;

/// Whose a version is.
pub enum Owner {
    /// With its tenant.
    Living(Id, Option<Id>),
    /// Its references are released, and its content is going.
    Claimed,
    Gone(Id),
}

pub async fn owners(
    context: &Context<'_>,
    layout: &Layout,
    place: &Versions,
    rows: &[Document],
) -> StoreResult<Vec<Owner>> {
    let owner = |row| records::versions::owner(place, row);
    let (store, ids) = (&*context.job.store, Vec::from_iter(rows.iter().map(owner)));
    let documents = by_id(
        store,
        &layout.documents,
        Query::by_id(&ids).reading(layout.tenant.iter().chain(layout.state())),
    )
    .await?;
    let marks = dispositions::latest(store, layout, &ids).await?;
    let one = |row| {
        let id = owner(row);
        let claim = marks.get(&id).filter(|mark| mark.stage == Stage::Claimed);
        match documents.get(&id).filter(|it| !layout.is_stub(it)) {
            _ if claim.is_some_and(|claim| claim.versions.contains(&Id::of(row))) => Owner::Claimed,
            Some(document) => Owner::Living(id, layout.tenant_of(document).ok().flatten().map(Id::new)),
            None => Owner::Gone(id),
        }
    };
    Ok(rows.iter().map(one).collect())
}

pub async fn check(context: &Context<'_>, layout: &Layout, checks_content: bool) -> Result<()> {
    let (collection, entries) = layout.own_key_holders();
    let query = match &layout.versions {
        Some(place) => Query::all().reading(place.fields()),
        None if entries.is_empty() || !checks_content => return Ok(()),
        None => Query::all().reading(entries.iter().flat_map(KeyPath::paths)),
    };
    each_page_of(context, collection, query, async |rows| {
        let owners = match &layout.versions {
            Some(place) => check_rows(context, layout, place, &rows).await?,
            None => rows.iter().map(|row| Some(Id::of(row))).collect(),
        };
        let owned =
            rows.iter().zip(owners).filter_map(|(row, owner)| Some((row, owner?))).filter(|_| checks_content);
        for (key, owner) in missing_files(context, &entries, owned).await? {
            let reason = format!("`{key}` is missing, or is no plain file under that key");
            report(context, "missing_content", Some((layout, owner)), reason);
        }
        Ok(())
    })
    .await
}

/// The keys of `rows` that lead to no file, each with the id that came with its row.
pub async fn missing_files<'a>(
    context: &Context<'_>,
    entries: &[KeyPath],
    rows: impl Iterator<Item = (&'a Document, Id)>,
) -> Result<Vec<(String, Id)>> {
    let mut needed = BTreeMap::new();
    for (row, id) in rows {
        needed.extend(entries.iter().flat_map(|entry| entry.found_in(row)).map(|key| (key, id.clone())));
    }
    let are_there = context.job.content.contain(&Vec::from_iter(needed.keys().map(String::as_str))).await?;
    Ok(needed.into_iter().zip(are_there).filter(|(_, is_there)| !is_there).map(|it| it.0).collect())
}

/// Returns each row's owner, where that still needs its content.
async fn check_rows(
    context: &Context<'_>,
    layout: &Layout,
    place: &Versions,
    rows: &[Document],
) -> Result<Vec<Option<Id>>> {
    let keys = rows.iter().filter_map(|row| field::text(row, &place.key).ok()?).collect();
    let objects = objects::read(&*context.job.store, layout, &keys).await?;
    let one = |(row, owner): (&Document, Owner)| {
        let (id, tenant) = match owner {
            Owner::Living(id, tenant) => (id, tenant),
            Owner::Claimed => return None,
            Owner::Gone(id) => {
                let reason = format!(
                    "Version `{}` names it as {}, but there is no such record",
                    Id::of(row),
                    value::kind(id.value())
                );
                report(context, "orphaned_version", Some((layout, id)), reason);
                return None;
            }
        };
        let about = Some((layout, id.clone()));
        match Version::of(place, row) {
            Err(cause) => report(context, "unreadable", about, format!("version `{}`: {cause}", Id::of(row))),
            Ok(version) if layout.objects.is_some() => {
                let rows = objects.get(&version.key).into_iter().flatten();
                if !rows
                    .filter(|object| object.tenant == tenant)
                    .any(|object| object.has_the_digest_of(&version))
                {
                    report(
                        context,
                        "missing_object",
                        about,
                        format!("`{}` has no row that counts its references", version.key),
                    );
                }
            }
            Ok(_) => {}
        }
        Some(id)
    };
    Ok(rows.iter().zip(owners(context, layout, place, rows).await?).map(one).collect())
}

/// Sharing is judged by versions alone, so content that only a document names has no protection.
pub async fn check_pointers(context: &Context<'_>, layout: &Layout) -> Result<()> {
    let Some(place) = &layout.versions else { return Ok(()) };
    let paths = || layout.keys.iter().map(|entry| &entry.path);
    each_page_of(context, &layout.documents, Query::all().reading(paths()), async |documents| {
        let pointing = documents.iter().filter(|it| paths().any(|path| !field::reach(it, path).is_empty()));
        let ids = pointing.map(Id::of);
        let mut named = HashSet::new();
        each_page_of(
            context,
            &place.collection,
            Query::by(&place.document, ids).reading(place.fields()),
            async |rows| {
                for row in &rows {
                    let owner = Id::new(field::get(row, &place.document).ok().flatten().cloned());
                    let keys = [&place.key, &place.rendition_keys]
                        .into_iter()
                        .flat_map(|path| field::reach(row, path));
                    named.extend(keys.map(|key| (owner.clone(), Id::new(key))));
                }
                Ok(())
            },
        )
        .await?;
        for document in &documents {
            let keys = paths().flat_map(|path| field::texts(document, path));
            for key in keys.filter(|key| !named.contains(&(Id::of(document), Id::new(*key)))) {
                let reason = format!(
                    "It points to `{key}`, which none of its versions names, so nothing keeps that for it"
                );
                report(context, "unversioned", Some((layout, Id::of(document))), reason);
            }
        }
        Ok(())
    })
    .await
}
