//! The stages that are due for one record, and what they do to its rows.

use std::collections::BTreeSet;

use bson::{Bson, Document};

use super::derived::{DerivedCopy, OfParts};
use super::parts::Parts;
use super::stage::{RedactedField, RedactionStage, short_digest};
use super::{KeyPath, Layout, Unreadable, field, spelling};
use crate::base::{Id, Moment};

/// The action that policies are asked about.
pub const REDACT: &str = "redact";

#[derive(Clone, Default)]
pub struct Redaction {
    /// Their positions in the layout.
    pub stages: Vec<usize>,
    pub is_on_request: bool,
    /// When the rest of the record is due, unless that is private.
    pub own_due: Option<Moment>,
    /// Worked out only where the decision is `dispose`.
    pub edits: Edits,
}

#[derive(Clone, Default)]
pub struct Edits {
    pub rows: Vec<Edit>,
    /// The names of the fields that have a value to take, in rows that are not shared.
    pub fields: BTreeSet<String>,
    /// It changes when one of those values does.
    pub digest: String,
    /// The keys in those values, and those that the record's rows go on naming.
    pub going_keys: BTreeSet<String>,
    pub kept_keys: BTreeSet<String>,
}

/// What changes in one row.
#[derive(Clone)]
pub struct Edit {
    pub collection: String,
    pub id: Id,
    /// Whole top-level fields. The transaction that writes them has read them too.
    pub set: Document,
    pub unset: Vec<String>,
    /// The names of the fields that it takes a value from.
    fields: Vec<String>,
}

impl Redaction {
    pub fn stages_in<'a>(&self, layout: &'a Layout) -> impl Iterator<Item = &'a RedactionStage> {
        self.stages.iter().map(|number| &layout.redactions[*number])
    }

    pub fn fields_in<'a>(
        &self,
        layout: &'a Layout,
        collection: &str,
    ) -> impl Iterator<Item = &'a RedactedField> {
        let fields = self.stages_in(layout).flat_map(|stage| &stage.fields);
        fields.filter(move |it| it.at.of.as_ref().unwrap_or(&layout.documents) == collection)
    }

    pub fn field_names(&self, layout: &Layout) -> Vec<String> {
        let names = self.stages_in(layout).flat_map(|stage| &stage.fields).map(|it| it.at.to_string());
        BTreeSet::from_iter(names).into_iter().collect()
    }

    /// `holders` are all the places at which the job's rows name content.
    pub fn work_out(
        &mut self,
        layout: &Layout,
        holders: &[(&str, KeyPath)],
        document: &Document,
        parts: &Parts,
    ) -> Result<(), Unreadable> {
        let touches_a_key =
            |entry: &KeyPath| self.fields_in(layout, &layout.documents).any(|it| it.at.overlaps(&entry.path));
        let own_keys = if layout.keys.iter().any(touches_a_key) {
            layout.keys_in(&layout.keys, document)?
        } else {
            Vec::new()
        };
        let rows = parts.distinct().into_iter().map(|row| (&row.collection, &*row.fields, &row.keys));
        let (mut edits, mut values) = (Edits::default(), Vec::new());
        for (collection, row, keys) in [(&layout.documents, document, &own_keys)].into_iter().chain(rows) {
            let (mut after, mut fields) = (row.clone(), Vec::new());
            for it in self.fields_in(layout, collection) {
                let taken = check_spelling(layout, row, it).and_then(|()| it.apply(&mut after));
                let taken = taken
                    .map_err(|cause| format!("in the row `{}` of `{collection}`, {cause}", Id::of(row)))?;
                fields.extend(taken.first().map(|_| it.at.to_string()));
                values.extend(taken);
            }
            let entries = holders.iter().filter(|it| it.0 == collection);
            let kept = Vec::from_iter(entries.flat_map(|(_, entry)| entry.found_in(&after)));
            edits.going_keys.extend(keys.iter().filter(|key| !kept.contains(key)).cloned());
            edits.kept_keys.extend(kept);
            edits.rows.extend((!fields.is_empty()).then(|| self.edit(layout, collection, after, fields)));
        }
        self.edits = Edits { digest: short_digest(&Id::new(Bson::Array(values))), ..edits };
        Ok(())
    }

    fn edit(&self, layout: &Layout, collection: &str, after: Document, fields: Vec<String>) -> Edit {
        let roots =
            BTreeSet::from_iter(self.fields_in(layout, collection).map(|it| field::root(&it.at.path)));
        let unset = roots.iter().filter(|root| !after.contains_key(root)).map(ToString::to_string).collect();
        let id = Id::of(&after);
        Edit {
            collection: collection.into(),
            id,
            set: after.into_iter().filter(|it| roots.contains(&*it.0)).collect(),
            unset,
            fields,
        }
    }

    /// The record's own `document` as it will be.
    pub fn applied_to(&self, layout: &Layout, document: &Document) -> Document {
        let own = self.edits.rows.iter().filter(|it| it.collection == layout.documents);
        own.fold(document.clone(), |row, edit| edit.applied_to(row))
    }

    pub fn takes_a_subject(&self, layout: &Layout) -> bool {
        self.fields_in(layout, &layout.documents)
            .any(|it| layout.subject_paths().any(|path| it.at.overlaps(path)))
    }

    /// Once it is known which of the `parts` are shared.
    pub fn note_its_own_fields(&mut self, parts: &Parts) {
        self.edits.fields = self.own_edits(parts).into_iter().flat_map(|it| it.fields.clone()).collect();
    }

    /// Its edits, but for those of parts that have another owner.
    pub fn own_edits(&self, parts: &Parts) -> Vec<&Edit> {
        let shared = parts.rows.iter().filter(|row| row.is_shared).map(|row| (&row.collection, &row.id));
        let shared = std::collections::HashSet::<_>::from_iter(shared);
        self.edits.rows.iter().filter(|it| !shared.contains(&(&it.collection, &it.id))).collect()
    }

    /// For each collection of parts that it names, how many rows it changes, and how many it leaves to another owner.
    pub fn accounts(&self, layout: &Layout, parts: &Parts) -> Vec<DerivedCopy> {
        let own = self.own_edits(parts);
        let account = |collection: &String| {
            let all = self.edits.rows.iter().filter(|it| it.collection == *collection).count() as u64;
            let changed = own.iter().filter(|it| it.collection == *collection).count() as u64;
            let mut account = DerivedCopy::pending(collection, collection, Some(OfParts::Rows));
            account.settle(changed, all - changed);
            account
        };
        let named =
            layout.part_collections().into_iter().filter(|it| self.fields_in(layout, it).next().is_some());
        named.map(account).collect()
    }
}

impl Edit {
    /// `row` as it will be.
    pub fn applied_to(&self, mut row: Document) -> Document {
        self.unset.iter().for_each(|name| _ = row.remove(name));
        row.extend(self.set.clone());
        row
    }
}

/// A value in a field that is nearly the one named would stay.
fn check_spelling(layout: &Layout, row: &Document, it: &RedactedField) -> Result<(), Unreadable> {
    let (path, is_own) = (it.at.fixed_path(), it.at.of.is_none());
    let has_a_use = |spelt: &String| {
        layout
            .redacted_fields()
            .any(|other| other.at.of == it.at.of && field::overlap(other.at.fixed_path(), spelt))
            || is_own && layout.reads(spelt)
            || layout
                .parts
                .iter()
                .any(|part| Some(&part.collection) == it.at.of.as_ref() && part.paths.contains(spelt))
    };
    let near = spelling::near_misses(row, path).into_iter().find(|(spelt, _)| !has_a_use(spelt));
    near.map_or(Ok(()), |(spelt, _)| {
        Err(format!("`{spelt:.80}` is nearly `{path}`, and would stay: add it to `fields`, or rename it"))
    })
}
