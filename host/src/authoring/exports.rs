//! Exported records with their dossiers, a page at a time.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use bson::{Bson, Document};

use crate::base::{Error, Id, Result};
use crate::policy::{Reading, Vocabulary};
use crate::record::export::{Export, Exported};
use crate::record::{Family, Layout};

/// Enough to keep every thread busy, in memory that does not grow with the file.
const RECORDS_AT_ONCE: usize = 500;

type Dossiers = HashMap<Id, Vec<Arc<Document>>>;

pub struct Pages<'a> {
    layout: &'a Layout,
    export: Export,
    /// By id, if they have an export. Any other parent is taken to be there, with no field.
    dossiers: Option<Dossiers>,
    /// Whether any record so far has a dossier that was taken to have no hold.
    pub assumed_no_holds: bool,
}

pub struct Page {
    rows: Vec<Exported>,
    pub families: Vec<Family>,
}

impl<'a> Pages<'a> {
    pub fn open(layout: &'a Layout, file: &Path, dossier_file: Option<&Path>) -> Result<Self> {
        if dossier_file.is_some() && layout.dossiers.is_none() {
            let message =
                format!("`{}` has no dossiers, so `--dossiers` would not be read", layout.documents);
            return Err(Error::input(message).hint("give its mapping `dossiers`, or leave the flag out"));
        }
        let dossiers = dossier_file.map(read_dossiers).transpose()?;
        Ok(Self { layout, export: Export::open(file)?, dossiers, assumed_no_holds: false })
    }

    pub fn next_page(&mut self) -> Result<Option<Page>> {
        let rows = std::iter::from_fn(|| self.export.next_document().transpose());
        let rows: Vec<Exported> = rows.take(RECORDS_AT_ONCE).collect::<Result<_>>()?;
        let (parents, empty) = (&self.layout.parents, vec![Arc::default()]);
        let rows_of =
            |number: usize, id: &Id| match self.dossiers.as_ref().filter(|_| parents[number].is_dossier) {
                Some(dossiers) => dossiers.get(id),
                None => Some(&empty),
            };
        let family = |row: &Exported| {
            row.document.as_ref().map(|it| Family::under(parents, it, rows_of)).unwrap_or_default()
        };
        let families = Vec::from_iter(rows.iter().map(family));
        let has_a_dossier = |family: &Family| {
            parents.iter().zip(&family.parents).any(|(it, found)| it.is_dossier && !found.rows.is_empty())
        };
        self.assumed_no_holds |= self.dossiers.is_none() && families.iter().any(has_a_dossier);
        Ok((!rows.is_empty()).then_some(Page { rows, families }))
    }
}

impl Page {
    /// A row that is no document gets a null id, and a reading that has failed.
    pub fn readings(self, vocabulary: &Vocabulary, layout: &Layout) -> (Vec<Id>, Vec<Reading>) {
        let read = |(Exported { line, document }, family)| match document {
            Ok(document) => (Id::of(&document), vocabulary.read(&document, layout, family)),
            Err(cause) => (Id::new(Bson::Null), Reading::failed(format!("line {line}: {cause}"))),
        };
        self.rows.into_iter().zip(&self.families).map(read).unzip()
    }

    /// A row that is no document is an error in `file`.
    pub fn documents(self, file: &Path) -> Result<(Vec<Document>, Vec<Family>)> {
        let readable = |Exported { line, document }| {
            document.map_err(|cause| Error::file(file, format!("line {line}: {cause}")))
        };
        Ok((self.rows.into_iter().map(readable).collect::<Result<_>>()?, self.families))
    }
}

fn read_dossiers(path: &Path) -> Result<Dossiers> {
    let (mut export, mut dossiers) = (Export::open(path)?, Dossiers::new());
    while let Some(row) = export.next_row()? {
        dossiers.insert(Id::of(&row), vec![Arc::new(row)]);
    }
    Ok(dossiers)
}
