//! Records with every field, as the platform has them: without anything that Dispono wrote.

use std::collections::HashMap;

use super::case::Case;
use crate::base::Id;
use crate::record::{Document, field};
use crate::store::records::versions;
use crate::store::{Query, StoreError, StoreResult, by_id, bytes_in_memory};
use crate::work::View;

/// In memory. A bag has them all in one file, which takes several times as much to make.
const MAX_VERSIONS_BYTES: usize = 64 << 20;

pub struct WholeRecord<V = Document> {
    pub document: Document,
    /// In the order of their ids.
    pub versions: Vec<V>,
}

pub async fn read(view: View<'_>, cases: &[&Case]) -> StoreResult<HashMap<Id, WholeRecord>> {
    let mut bytes = 0;
    let keep = |row: Document| {
        bytes += bytes_in_memory(&row);
        if bytes > MAX_VERSIONS_BYTES { Err(StoreError::TooLarge) } else { Ok(row) }
    };
    read_with(view, cases, keep).await
}

/// Holds of each version only what `keep` makes of it.
pub async fn read_with<V>(
    view: View<'_>,
    cases: &[&Case],
    mut keep: impl FnMut(Document) -> StoreResult<V>,
) -> StoreResult<HashMap<Id, WholeRecord<V>>> {
    let (layout, ids) = (view.layout, Case::ids(cases.iter().copied()));
    let mut documents = by_id(view.reader, &layout.documents, Query::by_id(&ids)).await?;
    let mut versions: HashMap<Id, Vec<(Id, V)>> = HashMap::new();
    let note = |owner, row| {
        versions.entry(owner).or_default().push((Id::of(&row), keep(row)?));
        Ok(())
    };
    versions::each_whole(view.reader, layout, &ids, note).await?;
    let whole = |case: &&Case| {
        let mut document = documents.remove(&case.id)?;
        if let Some(mark) = &case.disposition {
            mark.undo(layout, &mut document);
        }
        for path in layout.lifecycle().into_iter().flat_map(|it| [&it.record_version, &it.stamp]) {
            field::unset(&mut document, path);
        }
        let mut versions = versions.remove(&case.id).unwrap_or_default();
        versions.sort_by(|a, b| a.0.bytes().cmp(b.0.bytes()));
        Some((
            case.id.clone(),
            WholeRecord { document, versions: versions.into_iter().map(|it| it.1).collect() },
        ))
    };
    Ok(cases.iter().filter_map(whole).collect())
}
