//! Records with every field, as the platform has them: without anything that Dispono wrote.

use std::collections::HashMap;

use bson::Document;

use super::case::{self, Case};
use super::{restore, vet};
use crate::record::{Id, Layout, field};
use crate::store::{Query, Read, StoreResult};

pub struct Whole {
    pub document: Document,
    /// In the order of their ids.
    pub versions: Vec<Document>,
}

pub async fn read(layout: &Layout, reader: &dyn Read, cases: &[&Case]) -> StoreResult<HashMap<Id, Whole>> {
    let ids = case::ids(cases.iter().copied());
    let mut documents = case::by_id(reader.find(&layout.documents, &Query::by_id(&ids)).await?);
    let mut versions = match &layout.versions {
        Some(place) => vet::by_document(
            place,
            &ids,
            reader.find(&place.collection, &Query::by(&place.document, &ids)).await?,
        )?,
        None => HashMap::new(),
    };
    let whole = |case: &&Case| {
        let mut document = documents.remove(&case.id)?;
        if let Some(mark) = &case.disposition {
            restore::undo_mark(layout, &mut document, mark);
        }
        for path in layout.lifecycle.iter().flat_map(|it| [&it.record_version, &it.stamp]) {
            field::unset(&mut document, path);
        }
        let mut versions = versions.remove(&case.id).unwrap_or_default();
        versions.sort_by_cached_key(|row| Id::of(row).bytes().to_vec());
        Some((case.id.clone(), Whole { document, versions }))
    };
    Ok(cases.iter().filter_map(whole).collect())
}
