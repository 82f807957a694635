//! The records, dossiers and parents that a hold names, as people give them: typed, or many in a table.

use super::event_list::{DOSSIER_COLUMNS, RECORD_COLUMNS};
use crate::base::table::{Table, TableFile};
use crate::base::{Error, Id, Remedy, Result};
use crate::ledger::holds::HoldScope;
use crate::ledger::lookup;
use crate::record::Layout;
use crate::store::Scan;

const PARENT_COLUMNS: [&str; 2] = ["parent", "parent id"];
/// Listing the holds reads them all at once. A condition or a dossier covers any number.
const MOST_ROWS: usize = 100_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Record,
    Dossier,
    Parent,
}

pub struct Target {
    /// In the table, if it came from one.
    pub line: Option<usize>,
    pub kind: Kind,
    /// As typed.
    pub id: String,
}

/// What a target could mean.
pub struct Meant {
    pub scopes: Vec<HoldScope>,
    /// Why it will not do: it names nothing, or is ambiguous.
    pub fault: Option<Error>,
}

/// A line, and why it cannot be used.
pub type BadRow = (usize, Error);

pub fn read(file: &TableFile, layouts: &[Layout]) -> Result<(Vec<Target>, Vec<BadRow>)> {
    let table = Table::open(file, &[&RECORD_COLUMNS[..], &DOSSIER_COLUMNS, &PARENT_COLUMNS].concat())?;
    if !(1..=MOST_ROWS).contains(&table.rows.len()) {
        return Err(Error::file(&file.path, format!("a hold's file has from 1 to {MOST_ROWS} rows")));
    }
    let columns = [
        (Kind::Record, table.only_one_of(&RECORD_COLUMNS)?),
        (Kind::Dossier, table.only_one_of(&DOSSIER_COLUMNS)?),
        (Kind::Parent, table.only_one_of(&PARENT_COLUMNS)?),
    ];
    let collections = table.column("collection")?.filter(|_| layouts.len() > 1);
    let (mut targets, mut bad_rows) = (Vec::new(), Vec::new());
    for row in &table.rows {
        // Beside a record, a dossier only says where that record is.
        let named = columns.iter().find(|(_, column)| !row.under(*column).is_empty());
        let target = named.ok_or_else(|| Error::input("the row has no id")).and_then(|(kind, column)| {
            table.check_width(row).and_then(|()| table.check_id(row, *column))?;
            let id = match (kind, row.under(collections)) {
                (Kind::Dossier, _) | (_, "") => row.under(*column).to_owned(),
                (_, collection) => format!("{collection}/{}", row.under(*column)),
            };
            Ok(Target { line: Some(row.line), kind: *kind, id })
        });
        target.map_or_else(|cause| bad_rows.push((row.line, cause)), |target| targets.push(target));
    }
    Ok((targets, bad_rows))
}

/// One for each of `targets`.
pub async fn look_up(store: &dyn Scan, layouts: &[Layout], targets: &[Target]) -> Result<Vec<Meant>> {
    let texts = Vec::from_iter(targets.iter().filter(|it| it.kind == Kind::Record).map(|it| it.id.as_str()));
    let mut records = lookup::matches(store, layouts, &texts).await?.into_iter();
    let mut all = Vec::new();
    for Target { kind, id, .. } in targets {
        all.push(if *kind == Kind::Record {
            let found = records.next().unwrap_or_default();
            let scope = |(at, id): &lookup::Found| HoldScope::Record {
                collection: layouts[*at].documents.clone(),
                id: id.clone(),
            };
            Meant {
                scopes: found.iter().map(scope).collect(),
                fault: lookup::only_record(layouts, id, found).err(),
            }
        } else {
            match lookup::parent(store, layouts, id, *kind == Kind::Dossier).await {
                Ok(scope) => Meant { scopes: vec![scope], fault: None },
                Err(cause) if cause.remedy == Remedy::FixInput => {
                    Meant { scopes: Vec::new(), fault: Some(cause) }
                }
                Err(outage) => return Err(outage),
            }
        });
    }
    Ok(all)
}

impl Target {
    /// The ids that its text spells, each with the collection that it names, if any. The row need not be there.
    pub fn spellings(&self) -> Vec<(Option<&str>, Id)> {
        let named = self.id.split_once('/').map(|(collection, id)| (Some(collection), id));
        let texts = [(None, self.id.as_str())].into_iter().chain(named);
        texts
            .flat_map(|(collection, text)| Id::readings(text).into_iter().map(move |id| (collection, id)))
            .collect()
    }
}
