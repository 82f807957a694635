//! Rows of a collection that serves several kinds of record, as `commentable_type` tells beside `commentable_id`.

use bson::{Bson, Document};

use super::{field, spelling};
use crate::base::names::nearly_same;

/// Whether `row` has the text that `only` wants at each path, or nearly.
pub fn admits(only: &[(String, String)], row: &Document) -> bool {
    only.iter().all(|(path, wanted)| field::texts(row, path).any(|text| nearly_same(text, wanted)))
}

/// The paths that tell whose a row is, where it names its record in `reference`.
pub fn paths(only: &[(String, String)], reference: &str) -> Vec<String> {
    let wanted = only.iter().map(|(path, _)| path.clone());
    [reference.to_owned()].into_iter().chain(wanted).chain(type_paths(reference)).collect()
}

/// A field of `row`, with its text, by which the row may belong to no record of the collection `records`.
pub fn other_kind<'a>(
    only: &[(String, String)],
    row: &'a Document,
    reference: &str,
    records: &str,
) -> Option<(String, &'a str)> {
    if !only.is_empty() {
        let (path, _) = only.iter().find(|(path, wanted)| !field::texts(row, path).any(|it| it == wanted))?;
        return Some((path.clone(), field::texts(row, path).next()?));
    }
    field::reach(row, reference).iter().find(|id| !matches!(id, Bson::ObjectId(_) | Bson::Binary(_)))?;
    let (name, kind) = type_paths(reference).into_iter().find_map(|path| {
        let exact = field::reach(row, &path).pop().map(|value| (path.clone(), value));
        exact.or_else(|| spelling::near_misses(row, &path).pop())
    })?;
    Some((name, kind.as_str().filter(|kind| !nearly_same(kind, records))?))
}

/// Where frameworks note the kind of record that `reference` names.
fn type_paths(reference: &str) -> Vec<String> {
    let start = reference.strip_suffix("_id").or_else(|| reference.strip_suffix("Id"));
    let start = start.or(Some(reference)).filter(|it| !it.is_empty());
    start.into_iter().flat_map(|start| ["Type", "Model"].map(|end| format!("{start}{end}"))).collect()
}
