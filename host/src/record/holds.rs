//! The holds that the platform wrote on a document and on its dossier.

use std::collections::HashMap;

use bson::{Bson, Document};

use super::layout::Dossiers;
use super::{Layout, Unreadable, field, spelling};
use crate::base::{Id, is_off, value};

pub type DossiersById = HashMap<Id, Document>;

#[derive(Clone, Debug, Default)]
pub struct Holds {
    pub names: Vec<String>,
    /// Set where a hold could not be ruled out.
    pub doubt: Option<Unreadable>,
}

impl Holds {
    pub fn on(layout: &Layout, document: &Document, dossiers: &DossiersById) -> Self {
        let own = layout
            .holds
            .iter()
            .filter(|_| !is_off("holds on the record"))
            .map(|path| named_at(layout, document, path));
        Self::among(own.chain([on_dossier(layout, document, dossiers)]))
    }

    /// Those on a row that would go with a record: a version, or a derived row. `place` names it in a doubt.
    pub fn on_part(layout: &Layout, row: &Document, place: &str) -> Self {
        let names = paths_in_parts(layout).map(|path| spelt_rightly(layout, row, path, true));
        Self::among(names.map(|names| {
            names.map_err(|cause| format!("in the row `{}` of `{place}`, {cause}", Id::of(row)))
        }))
    }

    pub fn or_doubt(self, doubt: Option<Unreadable>) -> Self {
        Self { doubt: self.doubt.or(doubt), ..self }
    }

    pub fn add(&mut self, other: &Self) {
        self.names.extend(
            other.names.iter().filter(|name| !self.names.contains(name)).cloned().collect::<Vec<_>>(),
        );
        self.doubt = self.doubt.take().or_else(|| other.doubt.clone());
    }

    fn among(all: impl Iterator<Item = Result<Vec<String>, Unreadable>>) -> Self {
        let mut holds = Self::default();
        for found in all {
            match found {
                Ok(names) => holds.names.extend(names),
                Err(cause) => holds.doubt = holds.doubt.or(Some(cause)),
            }
        }
        holds.names.sort();
        holds.names.dedup();
        holds
    }

    pub fn are_ruled_out(&self) -> bool {
        self.names.is_empty() && self.doubt.is_none()
    }
}

pub fn dossier_id(layout: &Layout, document: &Document) -> Result<Option<Id>, Unreadable> {
    let Some(path) = layout.dossiers.as_ref().map(|dossiers| &dossiers.reference) else {
        return Ok(None);
    };
    // `dossier: { _id: 7 }` belongs to a dossier, whose holds would be missed.
    if let Some((parent, name)) = path.rsplit_once('.')
        && let Some(Bson::Document(link)) = field::get(document, parent)?
        && !link.is_empty()
        && !link.contains_key(name)
    {
        return Err(field::missing(path));
    }
    match field::get(document, path)? {
        Some(id) if !Id::allows(id) => Err(field::wrong_type(path, id, "an id")),
        id => Ok(id.cloned().map(Id::new)),
    }
}

/// Stands in for a document's dossier where there is none to look at.
pub fn none_on_dossier(layout: &Layout, document: &Document) -> DossiersById {
    dossier_id(layout, document).ok().flatten().map(|id| (id, Document::new())).into_iter().collect()
}

fn on_dossier(
    layout: &Layout,
    document: &Document,
    dossiers: &DossiersById,
) -> Result<Vec<String>, Unreadable> {
    let (Some(id), Some(place)) = (dossier_id(layout, document)?, &layout.dossiers) else {
        return Ok(Vec::new());
    };
    if is_off("holds on the dossier") {
        return Ok(Vec::new());
    }
    let dossier = dossiers.get(&id).ok_or_else(|| format!("its dossier `{id}` does not exist"))?;
    let names: Result<Vec<_>, _> =
        paths_in_dossiers(layout, place).map(|path| named_at(layout, dossier, path)).collect();
    Ok(names.map_err(|cause| format!("in its dossier `{id}`, {cause}"))?.concat())
}

/// Where a dossier has its holds. Unless the mapping says, that is also where it says that records have theirs.
pub fn paths_in_dossiers<'a>(layout: &'a Layout, place: &'a Dossiers) -> impl Iterator<Item = &'a String> {
    let is_like_its_records = layout.names("holds") && !layout.names("dossiers.holds");
    [&place.holds]
        .into_iter()
        .chain(layout.holds.iter().filter(move |path| is_like_its_records && **path != place.holds))
}

/// Where a version or a derived row has its holds: as its record does, or in `holds`.
pub fn paths_in_parts(layout: &Layout) -> impl Iterator<Item = &str> {
    layout.holds.iter().map(String::as_str).filter(|path| *path != "holds").chain(["holds"])
}

pub fn named_at(layout: &Layout, document: &Document, path: &str) -> Result<Vec<String>, Unreadable> {
    spelt_rightly(layout, document, path, layout.has_hold_flags)
}

/// A hold in a field that is nearly `path` was meant to count.
fn spelt_rightly(
    layout: &Layout,
    document: &Document,
    path: &str,
    has_flags: bool,
) -> Result<Vec<String>, Unreadable> {
    let names = names_at(document, path, has_flags)?;
    let could_hold = |(spelt, value): &(String, &Bson)| {
        let is_empty = matches!(value, Bson::Boolean(false))
            || value.as_str() == Some("")
            || value::items(value).is_empty();
        !is_empty && !layout.reads(spelt)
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
