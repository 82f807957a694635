//! Records with every field, as the platform has them: without anything that Dispono wrote.

use std::collections::HashMap;

use super::case::Case;
use crate::base::Id;
use crate::record::{Document, field};
use crate::store::records::versions;
use crate::store::{Query, StoreResult, by_id};
use crate::work::View;

pub struct WholeRecord {
    pub document: Document,
    /// In the order of their ids.
    pub versions: Vec<Document>,
}

pub async fn read(view: View<'_>, cases: &[&Case]) -> StoreResult<HashMap<Id, WholeRecord>> {
    let (layout, ids) = (view.layout, Case::ids(cases.iter().copied()));
    let mut documents = by_id(view.reader, &layout.documents, Query::by_id(&ids)).await?;
    let mut versions = versions::read(view.reader, layout, &ids, |query, _| query).await?;
    let whole = |case: &&Case| {
        let mut document = documents.remove(&case.id)?;
        if let Some(mark) = &case.disposition {
            mark.undo(layout, &mut document);
        }
        for path in layout.lifecycle().into_iter().flat_map(|it| [&it.record_version, &it.stamp]) {
            field::unset(&mut document, path);
        }
        let mut versions = versions.remove(&case.id).unwrap_or_default();
        versions.sort_by_cached_key(|row| Id::of(row).bytes().to_vec());
        Some((case.id.clone(), WholeRecord { document, versions }))
    };
    Ok(cases.iter().filter_map(whole).collect())
}
