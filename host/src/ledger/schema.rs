//! The collections and indexes that Dispono needs.

use super::dispositions;
use super::fences::FENCES;
use super::holds::{self, HOLDS, ON};
use super::kept_keys::KEPT_KEYS;
use super::last_decisions::LAST_DECISIONS;
use super::leases::LEASES;
use super::reviews::REVIEWS;
use crate::content::ContentStore;
use crate::log::{bundles, pages, tree};
use crate::policy::Vocabulary;
use crate::record::derived::Derived;
use crate::record::{DISPOSING, Layout};
use crate::store::records::stamps::Stamps;
use crate::store::records::{due, objects};
use crate::store::{self, Index, META, Query, Scan, Store, StoreResult, collation_of};

/// A collection is listed even with no index: on a sharded cluster, a transaction cannot create one.
pub type Schema = Vec<(String, Vec<Index>)>;

pub async fn create(store: &dyn Store, schema: Schema) -> StoreResult<()> {
    for (collection, indexes) in schema {
        store.prepare(&collection, &indexes).await?;
    }
    Ok(())
}

pub async fn of_content(store: &dyn Scan, content: &dyn ContentStore) -> StoreResult<Schema> {
    let mut schema = Schema::new();
    for (collection, index) in content.collections() {
        // A driver makes its own with the first upload.
        if store.describe(&collection).await?.is_some() {
            schema.push((collection, vec![index]));
        }
    }
    Ok(schema)
}

pub async fn of_store(store: &dyn Scan, layouts: &[Layout]) -> StoreResult<Schema> {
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
    let plain = [META, LAST_DECISIONS, KEPT_KEYS, FENCES, bundles::BUNDLES, bundles::PARTS];
    schema.extend(plain.map(|collection| (collection.to_owned(), Vec::new())));
    schema.extend(since_format_2());
    Ok(schema)
}

/// Rows that name a record are looked up by its collection's collation, and an index serves only its own.
async fn for_its_collation(store: &dyn Scan, layout: &Layout) -> StoreResult<Schema> {
    let mut schema = Schema::new();
    let Some(collation) = collation_of(store, &layout.documents).await? else { return Ok(schema) };
    let versions = layout.versions.iter().map(|place| (place.collection.as_str(), place.document.as_str()));
    let derived = layout.derived.iter().filter_map(Derived::rows).map(|(name, path)| (&**name, &**path));
    let own = [(HOLDS, ON), (REVIEWS, "_id")];
    for (collection, path) in versions.chain(derived).chain(own) {
        let is_fit = match store.describe(collection).await? {
            Some(constraints) => constraints.unfit.is_none(),
            None => own.contains(&(collection, path)),
        };
        if is_fit && collation_of(store, collection).await?.as_ref() != Some(&collation) {
            let index = Index::on(&format!("dispono_{path}"), path).compared_by(collation.clone());
            schema.push((collection.to_owned(), vec![index]));
        }
    }
    Ok(schema)
}

pub fn since_format_2() -> Schema {
    vec![
        (HOLDS.into(), holds::indexes()),
        (REVIEWS.into(), Vec::new()),
        (pages::COLLECTION.into(), pages::indexes()),
        (tree::COLLECTION.into(), Vec::new()),
        (LEASES.into(), Vec::new()),
    ]
}

/// Only a bundle that has schedules pays for the upkeep of these indexes.
pub fn for_schedules(layouts: &[Layout], vocabulary: &Vocabulary) -> Schema {
    let layouts = layouts.iter().filter(|_| vocabulary.schedules.is_some());
    layouts.filter_map(|layout| Some((layout.documents.clone(), Stamps::of(layout)?.indexes()))).collect()
}

fn of_layout(layout: &Layout) -> Schema {
    let mut documents = due::indexes(layout);
    documents.extend(
        layout.state().map(|state| Index::on("dispono_disposing", state).only(Query::by(state, [DISPOSING]))),
    );
    documents.extend(layout.registration_number.iter().map(|path| Index::on("dispono_number", path)));
    if layout.mapping.is_some() {
        documents.iter_mut().for_each(store::name_by_its_terms);
    }

    let (holders, paths) = layout.key_holders();
    let mut keys: Vec<Index> = paths.iter().map(|path| Index::on(&format!("dispono_{path}"), path)).collect();
    keys.extend(layout.versions.iter().map(|place| Index::on("dispono_document", &place.document)));

    let objects = (layout.objects.iter()).map(|place| (place.collection.clone(), objects::indexes(place)));
    [
        (layout.documents.clone(), documents),
        (layout.dispositions.clone(), dispositions::indexes(layout)),
        (holders.to_owned(), keys),
    ]
    .into_iter()
    .chain(objects)
    .collect()
}
