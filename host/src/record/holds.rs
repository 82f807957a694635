//! The holds that the platform wrote on a document and on its dossier.

use std::collections::HashMap;

use bson::{Bson, Document};

use super::{Id, Layout, Unreadable, field};

pub type DossiersById = HashMap<Id, Document>;

#[derive(Debug, Default)]
pub struct Holds {
    pub names: Vec<String>,
    /// Set where a hold could not be ruled out.
    pub doubt: Option<Unreadable>,
}

impl Holds {
    pub fn on(layout: &Layout, document: &Document, dossiers: &DossiersById) -> Self {
        let own = layout.holds.iter().map(|path| named_at(layout, document, path));
        let mut holds = Self::default();
        for found in own.chain([on_dossier(layout, document, dossiers)]) {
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
    let dossier = dossiers.get(&id).ok_or_else(|| format!("its dossier `{id}` does not exist"))?;
    named_at(layout, dossier, &place.holds).map_err(|cause| format!("in its dossier `{id}`, {cause}"))
}

pub fn named_at(layout: &Layout, document: &Document, path: &str) -> Result<Vec<String>, Unreadable> {
    match field::get(document, path)? {
        Some(Bson::String(name)) if !name.is_empty() => Ok(vec![name.clone()]),
        Some(Bson::Boolean(is_set)) if layout.has_hold_flags => {
            Ok(Vec::from_iter(is_set.then(|| path.into())))
        }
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
