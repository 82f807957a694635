//! A row above a record, which lends it holds, attributes and a period. A dossier is one.

use bson::{Bson, Document};

use super::date_field::DateField;
use super::link::{self, Link};
use super::{Unreadable, field};
use crate::base::{Id, Line, value};

#[derive(Clone, Debug)]
pub struct Parent {
    /// As the config and the bundle call it.
    pub name: String,
    /// From the record to the parent.
    pub link: Link,
    pub holds: Vec<String>,
    /// Whether a hold can be a plain `true`, and no hold `false`.
    pub has_hold_flags: bool,
    /// A record's period starts no earlier than this date.
    pub date: Option<DateField>,
    /// A record has one dossier at most, and rules can see its id.
    pub is_dossier: bool,
    pub line: Line,
}

/// The records of a collection that have those of another, or of the same, for parents.
#[derive(Clone, Debug)]
pub struct Children {
    pub collection: String,
    /// The path of their state, if they leave stubs.
    pub state: Option<String>,
    pub link: Link,
}

impl Parent {
    pub fn collection(&self) -> &String {
        &self.link.collection
    }

    /// The references in `document`. One that cannot be read is an error, since its parent may have a hold.
    pub fn references_in<'a>(&self, document: &'a Document) -> Result<Vec<&'a Bson>, Unreadable> {
        let path = &self.link.field;
        // `team: { _id: 7 }` names a team too, although the mapping says `team.id`.
        if let Some((outer, name)) = path.rsplit_once('.')
            && (field::every(document, outer)?.into_iter().filter_map(Bson::as_document))
                .any(|link| !link.is_empty() && !link.contains_key(name))
        {
            return Err(field::missing(path));
        }
        let mut references = match self.is_dossier {
            true => Vec::from_iter(field::get(document, path)?),
            false => field::every(document, path)?,
        };
        if let Some(odd) = references.iter().find(|it| !Id::allows(it)) {
            return Err(field::wrong_type(path, odd, "an id"));
        }
        references.retain(|it| self.is_dossier || link::can_be_one(it));
        match references.iter().find(|it| self.targets(it).is_empty()) {
            Some(odd) => Err(format!(
                "`{path}` is {}, and does not name its {} as the mapping says",
                value::kind(odd),
                self.name
            )),
            None => Ok(references),
        }
    }

    /// The values by which the parent of one `reference` could be known.
    pub fn targets(&self, reference: &Bson) -> Vec<Id> {
        if self.is_dossier { vec![Id::new(reference)] } else { self.link.targets(reference) }
    }

    /// Those of every reference in `document` that can be read.
    pub fn targets_in(&self, document: &Document) -> Vec<Id> {
        self.references_in(document).into_iter().flatten().flat_map(|it| self.targets(it)).collect()
    }
}
