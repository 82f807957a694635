//! Exported records with their dossiers, a page at a time.

use std::path::Path;

use bson::{Bson, Document};

use crate::base::{Error, Id, Result};
use crate::policy::{Reading, Vocabulary};
use crate::record::Layout;
use crate::record::export::{Export, Exported};
use crate::record::holds::{self, DossiersById};

/// Enough to keep every thread busy, in memory that does not grow with the file.
const RECORDS_AT_ONCE: usize = 500;

pub struct Pages<'a> {
    layout: &'a Layout,
    export: Export,
    has_dossier_export: bool,
    /// Those of their export or, without one, a dossier with no hold for each that the latest page names.
    dossiers: DossiersById,
    /// Whether any record so far has a dossier that was taken to have no hold.
    pub assumed_no_holds: bool,
}

pub struct Page<'a> {
    rows: Vec<Exported>,
    pub dossiers: &'a DossiersById,
}

impl<'a> Pages<'a> {
    pub fn open(layout: &'a Layout, file: &Path, dossier_file: Option<&Path>) -> Result<Self> {
        let has_dossier_export = dossier_file.is_some();
        if has_dossier_export && layout.dossiers.is_none() {
            let message =
                format!("`{}` has no dossiers, so `--dossiers` would not be read", layout.documents);
            return Err(Error::input(message).hint("give its mapping `dossiers`, or leave the flag out"));
        }
        let dossiers = dossier_file.map(read_dossiers).transpose()?.unwrap_or_default();
        Ok(Self {
            layout,
            export: Export::open(file)?,
            has_dossier_export,
            dossiers,
            assumed_no_holds: false,
        })
    }

    pub fn next_page(&mut self) -> Result<Option<Page<'_>>> {
        let rows = std::iter::from_fn(|| self.export.next_document().transpose());
        let rows: Vec<Exported> = rows.take(RECORDS_AT_ONCE).collect::<Result<_>>()?;
        if !self.has_dossier_export {
            let documents = rows.iter().flat_map(|row| &row.document);
            self.dossiers = documents.flat_map(|it| holds::none_on_dossier(self.layout, it)).collect();
            self.assumed_no_holds |= !self.dossiers.is_empty();
        }
        Ok((!rows.is_empty()).then_some(Page { rows, dossiers: &self.dossiers }))
    }
}

impl Page<'_> {
    /// A row that is no document gets a null id, and a reading that has failed.
    pub fn readings(self, vocabulary: &Vocabulary, layout: &Layout) -> (Vec<Id>, Vec<Reading>) {
        let read = |Exported { line, document }| match document {
            Ok(document) => (Id::of(&document), vocabulary.read(&document, layout, self.dossiers)),
            Err(cause) => (Id::new(Bson::Null), Reading::failed(format!("line {line}: {cause}"))),
        };
        self.rows.into_iter().map(read).unzip()
    }

    /// A row that is no document is an error in `file`.
    pub fn documents(self, file: &Path) -> Result<Vec<Document>> {
        let readable = |Exported { line, document }| {
            document.map_err(|cause| Error::file(file, format!("line {line}: {cause}")))
        };
        self.rows.into_iter().map(readable).collect()
    }
}

fn read_dossiers(path: &Path) -> Result<DossiersById> {
    let (mut export, mut dossiers) = (Export::open(path)?, DossiersById::new());
    while let Some(row) = export.next_row()? {
        dossiers.insert(Id::of(&row), row);
    }
    Ok(dossiers)
}
