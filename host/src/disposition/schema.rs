//! The collections and indexes that Dispono needs.

use super::journal::LAST_DECISIONS;
use super::lease::roster::LEASES;
use super::record::RECORD_ID;
use super::setup::META;
use super::sharing::KEPT_KEYS;
use super::stamp::Stamps;
use super::{Job, approval, fence, find, register, tombstone, unmarked};
use crate::log::{bundles, pages, tree};
use crate::record::Layout;
use crate::record::derived::Derived;
use crate::store::{Index, Store, StoreResult};

/// A collection is listed even with no index: on a sharded cluster, a transaction cannot create one.
pub type Schema = Vec<(String, Vec<Index>)>;

pub async fn create(store: &dyn Store, schema: Schema) -> StoreResult<()> {
    for (collection, indexes) in schema {
        store.prepare(&collection, &indexes).await?;
    }
    Ok(())
}

pub async fn of_job(job: &Job) -> StoreResult<Schema> {
    let mut schema = of_store(&*job.store, &job.layouts).await?;
    schema.extend(for_schedules(job));
    for (collection, index) in job.content.collections() {
        // A driver makes its own with the first upload.
        if job.store.describe(&collection).await?.is_some() {
            schema.push((collection, vec![index]));
        }
    }
    Ok(schema)
}

pub async fn of_store(store: &dyn Store, layouts: &[Layout]) -> StoreResult<Schema> {
    let mut schema: Schema = layouts.iter().flat_map(of_layout).collect();
    for (collection, path) in layouts.iter().flat_map(|layout| &layout.derived).filter_map(Derived::rows) {
        // To create a misspelt one would hide the mistake.
        if path != "_id" && store.describe(collection).await?.is_some_and(|it| it.unfit.is_none()) {
            schema.push((collection.clone(), vec![Index::on(&format!("dispono_{path}"), path)]));
        }
    }
    for layout in layouts {
        schema.extend(for_its_collation(store, layout).await?);
    }
    let plain = [META, LAST_DECISIONS, KEPT_KEYS, fence::REGISTER, bundles::BUNDLES, bundles::PARTS];
    schema.extend(plain.map(|collection| (collection.to_owned(), Vec::new())));
    schema.extend(since_format_2());
    Ok(schema)
}

/// Rows that name a record are looked up by its collection's collation, and an index serves only its own.
async fn for_its_collation(store: &dyn Store, layout: &Layout) -> StoreResult<Schema> {
    let mut schema = Schema::new();
    let Some(collation) = store.collation(&layout.documents).await? else { return Ok(schema) };
    let versions = layout.versions.iter().map(|place| (place.collection.as_str(), place.document.as_str()));
    let derived = layout.derived.iter().filter_map(Derived::rows).map(|(name, path)| (&**name, &**path));
    let own = [(register::HOLDS, "on"), (approval::REVIEWS, "_id")];
    for (collection, path) in versions.chain(derived).chain(own) {
        let is_fit = match store.describe(collection).await? {
            Some(constraints) => constraints.unfit.is_none(),
            None => own.contains(&(collection, path)),
        };
        if is_fit && store.collation(collection).await?.as_ref() != Some(&collation) {
            let index = Index::on(&format!("dispono_{path}"), path).compared_by(collation.clone());
            schema.push((collection.to_owned(), vec![index]));
        }
    }
    Ok(schema)
}

pub fn since_format_2() -> Schema {
    vec![
        (register::HOLDS.into(), register::indexes().into()),
        (approval::REVIEWS.into(), Vec::new()),
        (pages::COLLECTION.into(), pages::indexes()),
        (tree::COLLECTION.into(), Vec::new()),
        (LEASES.into(), Vec::new()),
    ]
}

/// Only a bundle that has schedules pays for the upkeep of these indexes.
pub fn for_schedules(job: &Job) -> Schema {
    let layouts = job.layouts.iter().filter(|_| job.bundle.vocabulary.schedules.is_some());
    layouts.filter_map(|layout| Some((layout.documents.clone(), Stamps::of(layout)?.indexes()))).collect()
}

fn of_layout(layout: &Layout) -> Schema {
    let mut documents = find::document_indexes(layout);
    documents.extend(unmarked::index(layout));
    documents.extend(layout.registration_number.iter().map(|path| Index::on("dispono_number", path)));
    if layout.mapping.is_some() {
        documents.iter_mut().for_each(Index::name_by_its_terms);
    }

    let mut dispositions = vec![find::disposition_index()];
    dispositions.extend(layout.lifecycle.is_none().then(|| Index::on("dispono_record", RECORD_ID)));

    let (holders, paths) = layout.key_holders();
    let mut keys: Vec<Index> = paths.iter().map(|path| Index::on(&format!("dispono_{path}"), path)).collect();
    keys.extend(layout.versions.iter().map(|place| Index::on("dispono_document", &place.document)));

    let objects = (layout.objects.iter()).map(|place| {
        (place.collection.clone(), vec![Index::on("dispono_key", &place.key), tombstone::index(place)])
    });
    [
        (layout.documents.clone(), documents),
        (layout.dispositions.clone(), dispositions),
        (holders.to_owned(), keys),
    ]
    .into_iter()
    .chain(objects)
    .collect()
}
