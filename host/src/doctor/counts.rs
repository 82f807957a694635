//! Reference counts that have drifted from the versions that name their objects.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use super::findings::{each_page_of, report};
use super::versions::{self, Owner};
use crate::base::{Id, Result};
use crate::log::Event;
use crate::record::{Document, Layout, Objects, Version, Versions, field};
use crate::store::records::objects::{self, Object};
use crate::store::{Query, StoreError, Write, atomically};
use crate::work::{Context, Editor, Journal};

struct Drift {
    key: String,
    object: Object,
    /// The nearest count that the versions allow.
    right: i32,
}

pub async fn check(context: &Context<'_>, layout: &Layout, editor: Option<&Editor<'_>>) -> Result<()> {
    let Some((place, versions)) = layout.objects.as_ref().zip(layout.versions.as_ref()) else {
        return Ok(());
    };
    let paths = place.fields();
    each_page_of(context, &place.collection, Query::all().reading(paths), async |rows| {
        let first = drifts(context, layout, (place, versions), &rows).await?;
        // A second look, since an upload or a claim may have come between the two reads.
        let query = Query::by_id(first.keys().cloned()).reading(paths);
        let mut again = drifts(
            context,
            layout,
            (place, versions),
            &context.job.store.find(&place.collection, &query).await?,
        )
        .await?;
        again.retain(|id, it| {
            first.get(id).is_some_and(|was| (was.object.refs, was.right) == (it.object.refs, it.right))
        });
        let mut drifts = Vec::from_iter(again.into_values());
        if let Some(editor) = editor {
            drifts = mend(editor, place, drifts).await?;
        }
        for Drift { key, object, right } in drifts {
            let refs = object.refs.map_or("no whole number".into(), |refs| refs.to_string());
            report(
                context,
                "count_drift",
                None,
                format!("The count of `{key}` is {refs}, but its versions make it {right}"),
            );
        }
        Ok(())
    })
    .await
}

async fn drifts(
    context: &Context<'_>,
    layout: &Layout,
    (place, versions): (&Objects, &Versions),
    rows: &[Document],
) -> Result<HashMap<Id, Drift>> {
    // With every row of their keys, since it is among those that a version finds its own.
    let keys = rows.iter().filter_map(|row| field::text(row, &place.key).ok()?).collect();
    let uncounted = |(key, objects): (String, Vec<Object>)| {
        (key, Vec::from_iter(objects.into_iter().map(|it| (it, 0..=0))))
    };
    let mut by_key: HashMap<_, _> =
        objects::read(&*context.job.store, layout, &keys).await?.into_iter().map(uncounted).collect();
    let own: HashSet<Id> = rows.iter().map(Id::of).collect();
    for path in [&versions.key, &versions.rendition_keys] {
        let query = Query::by(path, by_key.keys()).reading(versions.fields());
        each_page_of(context, &versions.collection, query, async |rows| {
            for (row, owner) in rows.iter().zip(versions::owners(context, layout, versions, &rows).await?) {
                let version = Version::of(versions, row).ok().filter(|_| *path == versions.key);
                let keys: HashSet<&str> = field::texts(row, path).collect();
                for key in keys {
                    by_key
                        .get_mut(key)
                        .into_iter()
                        .for_each(|objects| count(objects, &owner, version.as_ref()));
                }
            }
            Ok(())
        })
        .await?;
    }
    let drift = |key: &str, (object, allowed): (Object, RangeInclusive<i32>)| {
        let right = object.refs.unwrap_or(i32::MAX).clamp(*allowed.start(), *allowed.end());
        (object.refs != Some(right) && own.contains(&object.id))
            .then(|| (object.id.clone(), Drift { key: key.to_owned(), object, right }))
    };
    Ok(by_key
        .into_iter()
        .flat_map(|(key, objects)| objects.into_iter().filter_map(move |it| drift(&key, it)))
        .collect())
}

/// A version's object must be counted. A rendition may be, and so may a version that has no document, or
/// that fits none of its key's rows.
fn count(objects: &mut [(Object, RangeInclusive<i32>)], owner: &Owner, version: Option<&Version>) {
    let fits = |object: &Object| {
        let is_theirs = matches!(owner, Owner::Living(_, tenant) if *tenant == object.tenant);
        is_theirs && version.is_none_or(|version| object.has_the_digest_of(version))
    };
    let fits_none = !objects.iter().any(|(object, _)| fits(object));
    let may_be_any = match owner {
        Owner::Claimed => return,
        Owner::Gone(_) => true,
        Owner::Living(..) => fits_none && version.is_some(),
    };
    for (object, allowed) in objects.iter_mut().filter(|(object, _)| may_be_any || fits(object)) {
        *allowed = allowed.start() + i32::from(version.is_some() && fits(object))..=allowed.end() + 1;
    }
}

/// Returns those that it could not mend: the count has moved since, or the guard refuses it.
async fn mend(editor: &Editor<'_>, place: &Objects, drifts: Vec<Drift>) -> Result<Vec<Drift>> {
    let mut left = Vec::new();
    for drift in drifts {
        let Drift { key, object, right } = &drift;
        let mending = atomically(&*editor.job.store, async |tx| {
            let row = tx.find(&place.collection, &Query::by_id([object.id.clone()])).await?.pop();
            if row.is_none_or(|row| Object::of(place, &row).refs != object.refs) {
                return Ok(None);
            }
            tx.write(
                &place.collection,
                Write::update([&object.id], objects::setting_the_count(place, *right)),
            )
            .await?;
            let mut journal = Journal::default();
            journal.log(Event::Recounted {
                key: key.clone(),
                object: object.id.clone(),
                from: object.refs,
                to: *right,
            });
            journal.written(editor, tx).await.map(Some)
        });
        match mending.await {
            Ok(Some(journal)) => journal.tell(editor),
            Ok(None) | Err(StoreError::Refused(_)) => left.push(drift),
            Err(cause) => return Err(cause.into()),
        }
    }
    Ok(left)
}
