//! Finding a person's records. One index finds them, and those that spell the person otherwise too.

use std::collections::HashSet;

use bson::Document;
use futures_util::TryStreamExt;

use crate::base::Id;
use crate::record::Layout;
use crate::store::{Collation, Index, Query, Scan, StoreResult};

pub fn indexes(layout: &Layout) -> Vec<Index> {
    let paths = layout.subject_paths().filter(|path| *path != "_id");
    paths
        .map(|path| Index::on(&format!("dispono_subject_{path}"), path).compared_by(Collation::loose()))
        .collect()
}

/// Gives `visit` each record that has one of `subjects`, or nearly, with the fields that name its own.
pub async fn each_record(
    store: &dyn Scan,
    layout: &Layout,
    subjects: &[Id],
    mut visit: impl FnMut(Document),
) -> StoreResult<()> {
    // The index ignores the case of text, but an ObjectId is spelt in small letters alone.
    let lowered = subjects.iter().filter_map(|it| Some(Id::new(it.value().as_str()?.to_lowercase())));
    let other_types =
        subjects.iter().cloned().chain(lowered).flat_map(|it| it.other_forms(&layout.documents));
    let (values, mut seen) = (Vec::from_iter(subjects.iter().cloned().chain(other_types)), HashSet::new());
    for path in layout.subject_paths() {
        let query =
            Query::by(path, values.iter().cloned()).reading(layout.subject_paths().chain(layout.state()));
        let mut rows =
            store.scan(&layout.documents, query.compared_by((path != "_id").then(Collation::loose))).await?;
        while let Some(row) = rows.try_next().await? {
            if !layout.is_stub(&row) && seen.insert(Id::of(&row)) {
                visit(row);
            }
        }
    }
    Ok(())
}
