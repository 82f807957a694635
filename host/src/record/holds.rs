//! The holds that the platform wrote on a document and on the rest of its family.

use bson::{Bson, Document};

use super::dating::in_parent;
pub use super::found_holds::Holds;
use super::{Family, Layout, Parent, Unreadable, field, spelling};
use crate::base::{Id, is_off, value};

impl Holds {
    pub fn on(layout: &Layout, document: &Document, family: &Family) -> Self {
        let own = layout
            .holds
            .iter()
            .filter(|_| !is_off("holds on the record"))
            .map(|path| named_at(layout, document, path));
        let parents = layout.parents.iter().filter(|_| !is_off("holds on the dossier"));
        let Self { names, doubt } = family.parts.holds.clone();
        let on_parts = [Ok(names)].into_iter().chain(doubt.map(Err));
        Self::among(own.chain(parents.flat_map(|parent| on_parent(parent, family))).chain(on_parts))
    }

    /// Those at `paths` of a row that would go with a record, such as a version. `place` names it in a doubt.
    pub fn on_row(row: &Document, paths: &[String], place: &str) -> Self {
        let names = paths.iter().map(|path| among_paths(row, path, paths, true));
        Self::among(names.map(|names| {
            names.map_err(|cause| format!("in the row `{}` of `{place}`, {cause}", Id::of(row)))
        }))
    }
}

pub fn dossier_id(layout: &Layout, document: &Document) -> Result<Option<Id>, Unreadable> {
    let Some(dossier) = layout.parents.iter().find(|it| it.is_dossier) else { return Ok(None) };
    Ok(dossier.references_in(document)?.pop().map(Id::new))
}

fn on_parent(parent: &Parent, family: &Family) -> Vec<Result<Vec<String>, Unreadable>> {
    let Some(found) = family.parents.iter().find(|it| it.name == parent.name) else { return Vec::new() };
    let on_rows = found.rows.iter().flat_map(|row| {
        let named = |path: &String| {
            named_in_parent(parent, row, path).map_err(|cause| in_parent(&parent.name, row, cause))
        };
        Vec::from_iter(parent.holds.iter().map(named))
    });
    found.doubt.clone().map(Err).into_iter().chain(on_rows).collect()
}

/// Where a version, a derived row or a part has its holds: as its record does, or in `holds`.
pub fn paths_in_parts(layout: &Layout) -> Vec<String> {
    layout.holds.iter().filter(|path| *path != "holds").cloned().chain(["holds".into()]).collect()
}

pub fn named_at(layout: &Layout, document: &Document, path: &str) -> Result<Vec<String>, Unreadable> {
    spelt_rightly(document, path, layout.has_hold_flags, |spelt| layout.reads(spelt))
}

pub fn named_in_parent(parent: &Parent, row: &Document, path: &str) -> Result<Vec<String>, Unreadable> {
    among_paths(row, path, &parent.holds, parent.has_hold_flags)
}

/// The holds at `path`, which is one of the `paths` at which `row` can have some.
pub fn among_paths(
    row: &Document,
    path: &str,
    paths: &[String],
    has_flags: bool,
) -> Result<Vec<String>, Unreadable> {
    spelt_rightly(row, path, has_flags, |spelt| paths.iter().any(|it| it == spelt))
}

/// A hold in a field that is nearly `path` was meant to count.
fn spelt_rightly(
    document: &Document,
    path: &str,
    has_flags: bool,
    is_read: impl Fn(&str) -> bool,
) -> Result<Vec<String>, Unreadable> {
    let names = names_at(document, path, has_flags)?;
    let could_hold = |(spelt, value): &(String, &Bson)| {
        let is_empty = matches!(value, Bson::Boolean(false))
            || value.as_str() == Some("")
            || value::items(value).is_empty();
        !is_empty && !is_read(spelt)
    };
    match spelling::near_misses(document, path).into_iter().find(could_hold) {
        Some((spelt, _)) if names.is_empty() => Err(format!(
            "`{spelt}` may be a hold, but holds are read from `{path}`: correct the field, or add it to `holds` in the mapping"
        )),
        _ => Ok(names),
    }
}

fn names_at(document: &Document, path: &str, has_flags: bool) -> Result<Vec<String>, Unreadable> {
    match field::get(document, path)? {
        Some(Bson::String(name)) if !name.is_empty() => Ok(vec![name.clone()]),
        Some(Bson::Boolean(is_set)) if has_flags => Ok(Vec::from_iter(is_set.then(|| path.into()))),
        _ => Ok(field::list(document, path)?.iter().map(name_of).collect()),
    }
}

/// Only a hold's name is taken: its other fields can be personal data.
fn name_of(hold: &Bson) -> String {
    let name = match hold {
        Bson::Document(fields) => ["name", "id", "holdId", "_id"].iter().find_map(|name| fields.get(name)),
        other => Some(other),
    };
    name.map_or_else(|| "unnamed".to_owned(), |name| Id::new(name.clone()).to_string())
}
