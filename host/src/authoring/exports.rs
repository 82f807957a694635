//! Records from an export or a spreadsheet, with their dossiers, a page at a time.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use bson::{Bson, Document};

use super::record_sheet::{self, RecordSheet};
use crate::base::table::{Table, TableFile, is_a_table};
use crate::base::{Error, Id, Result};
use crate::policy::{Reading, Vocabulary};
use crate::record::export::{Export, Exported};
use crate::record::{Family, Layout};

/// Enough to keep every thread busy, in memory that does not grow with the file.
const RECORDS_AT_ONCE: usize = 500;
/// A spreadsheet is read whole, and each of its records takes a kilobyte or two.
const MOST_ROWS: usize = 100_000;

type Dossiers = HashMap<Id, Vec<Arc<Document>>>;

pub struct Pages<'a> {
    layout: &'a Layout,
    source: Rows,
    /// By id, if they have an export. Any other parent is taken to be there, with no field.
    dossiers: Option<Dossiers>,
    /// Whether any record so far has a dossier that was taken to have no hold.
    pub assumed_no_holds: bool,
}

enum Rows {
    Export(Export),
    /// Each with the parents that have some of its attributes.
    Sheet(std::vec::IntoIter<(Exported, Lent)>),
}

type Lent = BTreeMap<String, Document>;

pub struct Page {
    rows: Vec<Exported>,
    pub families: Vec<Family>,
}

impl<'a> Pages<'a> {
    /// `warn` hears of each column of a spreadsheet that is not read.
    pub fn open(
        layout: &'a Layout,
        file: &TableFile,
        dossier_file: Option<&Path>,
        vocabulary: &Vocabulary,
        warn: &dyn Fn(&Error),
    ) -> Result<Self> {
        if dossier_file.is_some() && layout.dossiers.is_none() {
            let message =
                format!("`{}` has no dossiers, so `--dossiers` would not be read", layout.documents);
            return Err(Error::input(message).hint("give its mapping `dossiers`, or leave the flag out"));
        }
        let dossiers = dossier_file.map(read_dossiers).transpose()?;
        let is_a_sheet = is_a_table(&file.path) || file.sheet.is_some() || file.encoding.is_some();
        if is_a_sheet && layout.mapping.is_some() {
            return Err(Error::file(
                &file.path,
                "a spreadsheet has facts and no documents, so no mapping applies to it",
            )
            .hint("leave out `--collection`, or give an export of that collection"));
        }
        let source = if is_a_sheet {
            Rows::of_a_sheet(file, vocabulary, warn)?
        } else {
            Rows::Export(Export::open(&file.path)?)
        };
        Ok(Self { layout, source, dossiers, assumed_no_holds: false })
    }

    pub fn next_page(&mut self) -> Result<Option<Page>> {
        let rows = std::iter::from_fn(|| self.source.next_row().transpose());
        let (rows, lent): (Vec<Exported>, Vec<Lent>) = rows.take(RECORDS_AT_ONCE).collect::<Result<_>>()?;
        let (parents, empty) = (&self.layout.parents, vec![Arc::default()]);
        let rows_of =
            |number: usize, id: &Id| match self.dossiers.as_ref().filter(|_| parents[number].is_dossier) {
                Some(dossiers) => dossiers.get(id),
                None => Some(&empty),
            };
        let family = |row: &Exported| {
            row.document.as_ref().map(|it| Family::under(parents, it, rows_of)).unwrap_or_default()
        };
        let mut families = Vec::from_iter(rows.iter().map(family));
        for (family, lent) in families.iter_mut().zip(lent) {
            lent.into_iter().for_each(|(name, row)| family.set_parent(&name, vec![row]));
        }
        let has_a_dossier = |family: &Family| {
            parents.iter().zip(&family.parents).any(|(it, found)| it.is_dossier && !found.rows.is_empty())
        };
        self.assumed_no_holds |= self.dossiers.is_none() && families.iter().any(has_a_dossier);
        Ok((!rows.is_empty()).then_some(Page { rows, families }))
    }
}

impl Rows {
    fn of_a_sheet(file: &TableFile, vocabulary: &Vocabulary, warn: &dyn Fn(&Error)) -> Result<Self> {
        let table = Table::open(file, &record_sheet::headings(vocabulary))?;
        if table.rows.len() > MOST_ROWS {
            return Err(Error::file(
                &file.path,
                format!("a spreadsheet may have at most {MOST_ROWS} records"),
            )
            .hint("split it, or give an export"));
        }
        let sheet = RecordSheet::new(&table, vocabulary, &[])?;
        sheet.unread.iter().for_each(warn);
        let rows = table.rows.iter().map(|row| match sheet.record(row) {
            Ok((document, lent)) => (Exported { line: row.line, document: Ok(document) }, lent),
            Err(cause) => (Exported { line: row.line, document: Err(cause.message) }, Lent::new()),
        });
        Ok(Self::Sheet(Vec::from_iter(rows).into_iter()))
    }

    fn next_row(&mut self) -> Result<Option<(Exported, Lent)>> {
        match self {
            Self::Export(export) => Ok(export.next_document()?.map(|it| (it, Lent::new()))),
            Self::Sheet(rows) => Ok(rows.next()),
        }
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
