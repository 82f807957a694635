//! The rows besides a record's own document on which its decision rests.

use std::sync::Arc;

use bson::Document;

use super::parts::Parts;
use super::{Parent, Unreadable};
use crate::base::Id;

#[derive(Clone, Default)]
pub struct Family {
    pub parents: Vec<ParentRows>,
    pub parts: Parts,
}

/// The rows that a record has for one of its parents.
#[derive(Clone)]
pub struct ParentRows {
    pub name: String,
    pub collection: String,
    pub rows: Vec<Arc<Document>>,
    /// Why the record may have others.
    pub doubt: Option<Unreadable>,
}

impl Family {
    /// With each of the `parents` that `document` names. `rows_of` gives those that have a value at `to`.
    pub fn under<'a>(
        parents: &[Parent],
        document: &Document,
        rows_of: impl Fn(usize, &Id) -> Option<&'a Vec<Arc<Document>>>,
    ) -> Self {
        let one = |(number, parent): (usize, &Parent)| {
            let (name, collection) = (parent.name.clone(), parent.collection().clone());
            let (references, mut rows) = (parent.references_in(document), Vec::new());
            let mut doubt = references.as_ref().err().cloned();
            for reference in references.into_iter().flatten() {
                let before = rows.len();
                rows.extend(
                    parent.targets(reference).iter().filter_map(|it| rows_of(number, it)).flatten().cloned(),
                );
                if rows.len() == before {
                    doubt = Some(format!("its {name} `{}` does not exist", Id::new(reference)));
                }
            }
            ParentRows { name, collection, rows, doubt }
        };
        Self { parents: parents.iter().enumerate().map(one).collect(), parts: Parts::default() }
    }

    /// Where there is no store to ask: each parent that `document` names is there, and has no field.
    pub fn assumed(parents: &[Parent], document: &Document) -> Self {
        let empty = vec![Arc::new(Document::new())];
        Self::under(parents, document, |_, _| Some(&empty))
    }

    /// Gives the record these rows for its parent `name`, in place of any others.
    pub fn set_parent(&mut self, name: &str, rows: Vec<Document>) {
        let earlier = self.parents.extract_if(.., |it| it.name == name).next();
        let (collection, rows) =
            (earlier.map(|it| it.collection).unwrap_or_default(), rows.into_iter().map(Arc::new));
        self.parents.push(ParentRows { name: name.into(), collection, rows: rows.collect(), doubt: None });
    }

    /// Empty where the record has no such parent.
    pub fn parent(&self, name: &str) -> Result<&[Arc<Document>], Unreadable> {
        let Some(parent) = self.parents.iter().find(|it| it.name == name) else { return Ok(&[]) };
        parent.doubt.clone().map_or(Ok(&parent.rows), Err)
    }

    /// The collection and the id of every row that was read as a parent.
    pub fn parent_ids(&self) -> impl Iterator<Item = (&str, Id)> {
        self.parents.iter().flat_map(|it| it.rows.iter().map(|row| (it.collection.as_str(), Id::of(row))))
    }
}
