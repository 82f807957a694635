//! Versions, their owners and their content.

use std::collections::{BTreeSet, HashMap, HashSet};

use bson::{Bson, Document};

use super::{each_page, report};
use crate::content;
use crate::disposition::pass::Pass;
use crate::disposition::record::{self, Stage};
use crate::disposition::{case, objects};
use crate::error::Result;
use crate::record::{DISPOSED, Id, Layout, Version, Versions, field};
use crate::store::{Query, StoreResult};

/// Whose a version is.
pub enum Owner {
    /// With its tenant.
    Living(Id, Option<Id>),
    /// Its references are released, and its content is going.
    Claimed,
    Gone(Id),
}

pub fn fields(place: &Versions) -> [&String; 4] {
    [&place.document, &place.key, &place.digest, &place.rendition_keys]
}

pub async fn owners(
    pass: &Pass<'_>,
    layout: &Layout,
    place: &Versions,
    rows: &[Document],
) -> StoreResult<Vec<Owner>> {
    let owner =
        |row| Id::new(field::get(row, &place.document).ok().flatten().filter(|id| Id::allows(id)).cloned());
    let (store, ids) = (&*pass.job.store, Vec::from_iter(rows.iter().map(|row| Bson::from(owner(row)))));
    let paths = layout.tenant.iter().chain(layout.lifecycle.iter().map(|it| &it.state));
    let documents = case::by_id(store.find(&layout.documents, &Query::by_id(&ids).reading(paths)).await?);
    let marks = record::latest_about(store, layout, &ids).await?;
    let is_living = |document: &&Document| {
        layout.lifecycle.as_ref().is_none_or(|it| it.state_of(document) != Some(DISPOSED))
    };
    let one = |row| {
        let id = owner(row);
        let claim = marks.get(&id).filter(|mark| mark.stage == Stage::Claimed);
        match documents.get(&id).filter(is_living) {
            _ if claim.is_some_and(|claim| claim.versions.contains(Id::of(row).value())) => Owner::Claimed,
            Some(document) => Owner::Living(id, layout.tenant_of(document).ok().flatten().map(Id::new)),
            None => Owner::Gone(id),
        }
    };
    Ok(rows.iter().map(one).collect())
}

pub async fn check(pass: &Pass<'_>, layout: &Layout, checks_content: bool) -> Result<()> {
    let (collection, paths) = layout.key_holders();
    let query = match &layout.versions {
        Some(place) => Query::all().reading(fields(place)),
        None if paths.is_empty() || !checks_content => return Ok(()),
        None => Query::all().reading(&paths),
    };
    each_page(pass, collection, query, async |rows| {
        let owners = match &layout.versions {
            Some(place) => check_rows(pass, layout, place, &rows).await?,
            None => rows.iter().map(|row| Some(Id::of(row))).collect(),
        };
        let mut needed: HashMap<&str, (&Document, Id)> = HashMap::new();
        for (row, owner) in rows.iter().zip(owners).filter_map(|(row, owner)| Some((row, owner?))) {
            let keys = paths.iter().flat_map(|path| field::reach(row, path)).filter_map(Bson::as_str);
            needed.extend(keys.filter(|_| checks_content).map(|key| (key, (row, owner.clone()))));
        }
        let keys = Vec::from_iter(BTreeSet::from_iter(needed.keys().copied()));
        for (key, _) in
            keys.iter().zip(content::presence(&*pass.job.content, &keys).await?).filter(|it| !it.1)
        {
            let reason = format!("`{key}` is missing, or is no plain file under that key");
            report(pass, "missing_content", Some((layout, needed[key].1.clone())), reason);
        }
        Ok(())
    })
    .await
}

/// Returns each row's owner, where that still needs its content.
async fn check_rows(
    pass: &Pass<'_>,
    layout: &Layout,
    place: &Versions,
    rows: &[Document],
) -> Result<Vec<Option<Id>>> {
    let keys = rows.iter().filter_map(|row| field::text(row, &place.key).ok()?).collect();
    let objects = objects::read(layout, &*pass.job.store, &keys).await?;
    let one = |(row, owner): (&Document, Owner)| {
        let (id, tenant) = match owner {
            Owner::Living(id, tenant) => (id, tenant),
            Owner::Claimed => return None,
            Owner::Gone(id) => {
                let reason = format!(
                    "Version `{}` names it as {}, but there is no such record",
                    Id::of(row),
                    field::kind(id.value())
                );
                report(pass, "orphaned_version", Some((layout, id)), reason);
                return None;
            }
        };
        let about = Some((layout, id.clone()));
        match Version::of(place, row) {
            Err(cause) => report(pass, "unreadable", about, format!("version `{}`: {cause}", Id::of(row))),
            Ok(version) if layout.objects.is_some() => {
                let rows = objects.get(&version.key).into_iter().flatten();
                if !rows.filter(|object| object.tenant == tenant).any(|object| object.holds(&version)) {
                    report(
                        pass,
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
    Ok(rows.iter().zip(owners(pass, layout, place, rows).await?).map(one).collect())
}

/// Sharing is judged by versions alone, so content that only a document names has no protection.
pub async fn check_pointers(pass: &Pass<'_>, layout: &Layout) -> Result<()> {
    let Some(place) = &layout.versions else { return Ok(()) };
    each_page(pass, &layout.documents, Query::all().reading(&layout.keys), async |documents| {
        let pointing =
            documents.iter().filter(|it| layout.keys.iter().any(|path| !field::reach(it, path).is_empty()));
        let ids = pointing.map(|document| Bson::from(Id::of(document)));
        let mut named = HashSet::new();
        each_page(
            pass,
            &place.collection,
            Query::by(&place.document, ids).reading(fields(place)),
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
            let keys =
                layout.keys.iter().flat_map(|path| field::reach(document, path)).filter_map(Bson::as_str);
            for key in keys.filter(|key| !named.contains(&(Id::of(document), Id::new(*key)))) {
                let reason = format!(
                    "It points to `{key}`, which none of its versions names, so nothing keeps that for it"
                );
                report(pass, "unversioned", Some((layout, Id::of(document))), reason);
            }
        }
        Ok(())
    })
    .await
}
