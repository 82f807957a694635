//! Finding the rows that are parts of records, with queries for each level of the family and none for each record.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::Arc;

use bson::Document;
use jiff::tz::TimeZone;

use crate::base::Id;
use crate::record::{Gathering, Layout, Part};
use crate::store::{self, Equality, Query, Read, Scan, StoreError, StoreResult, collation_of};

/// Of a scan. With their own parts, they usually fit in one transaction.
const ROWS_AT_ONCE: usize = 1000;
/// Keeps each query far below the largest command.
const REFERENCES_AT_ONCE: usize = 20_000;

/// A row of a family, with the positions of the records that it belongs to.
pub type Member<'a> = (&'a Document, &'a [usize]);

pub struct Found {
    pub row: Arc<Document>,
    pub records: Vec<usize>,
}

pub enum Source<'a> {
    /// It may be a transaction. Past the `room` in rows, a read fails as [`StoreError::TooLarge`].
    Bounded { reader: &'a dyn Read, room: Cell<usize> },
    /// Any number of rows, a page at a time.
    Whole(&'a dyn Scan),
}

/// The rows of one part under some owners.
pub struct Search<'a> {
    part: &'a Part,
    /// For each reference to one of the owners, the records that those belong to.
    records: HashMap<Id, Vec<usize>>,
}

impl<'a> Search<'a> {
    pub fn under(part: &'a Part, owners: &[Member]) -> Self {
        let mut records = HashMap::<_, Vec<_>>::new();
        for (owner, own) in owners {
            part.link
                .references_to(owner)
                .into_iter()
                .for_each(|it| records.entry(it).or_default().extend(*own));
        }
        Self { part, records }
    }

    pub async fn each_page<E: From<StoreError>>(
        &self,
        source: &Source<'_>,
        mut visit: impl AsyncFnMut(Vec<Found>) -> Result<(), E>,
    ) -> Result<(), E> {
        let Part { collection, link, paths, .. } = self.part;
        let reader = match source {
            Source::Bounded { reader, .. } => *reader,
            Source::Whole(store) => *store,
        };
        for references in Vec::from_iter(self.records.keys()).chunks(REFERENCES_AT_ONCE) {
            let query = Query::by(&link.path(), references.iter().copied()).reading_alike(paths);
            let query = query.compared_by(collation_of(reader, &link.collection).await?);
            let mut visit = async |rows| visit(self.own_among(reader, rows).await?).await;
            match source {
                Source::Whole(store) => {
                    store::each_page(store.scan(collection, query).await?, ROWS_AT_ONCE, visit).await?
                }
                Source::Bounded { room, .. } => {
                    let rows = reader.find(collection, &query.at_most(room.get() + 1)).await?;
                    room.set(room.get().checked_sub(rows.len()).ok_or(StoreError::TooLarge)?);
                    visit(rows).await?;
                }
            }
        }
        Ok(())
    }

    /// Those of the rows `ids` that still belong to the owners, as they are now.
    pub async fn read_again(&self, reader: &dyn Read, ids: &[Id]) -> StoreResult<Vec<Found>> {
        let query = Query::by_id(ids).reading_alike(&self.part.paths);
        self.own_among(reader, reader.find(&self.part.collection, &query).await?).await
    }

    /// References are equal as the owners' collection has it, whatever the rows' own collation has matched.
    async fn own_among(&self, reader: &dyn Read, mut rows: Vec<Document>) -> StoreResult<Vec<Found>> {
        rows.retain(|row| self.part.admits(row));
        let references = Vec::from_iter(rows.iter().map(|row| self.part.link.references_in(row)));
        let all = references.iter().flatten().chain(self.records.keys()).cloned();
        let (equality, mut records) =
            (Equality::among(reader, &self.part.link.collection, all).await?, HashMap::<_, Vec<_>>::new());
        self.records.iter().for_each(|(it, own)| {
            records.entry(equality.common(it)).or_default().extend(own.iter().copied())
        });
        let found = |(row, references): (Document, &Vec<Id>)| {
            let mut own = Vec::from_iter(
                references.iter().filter_map(|it| records.get(equality.common(it))).flatten().copied(),
            );
            own.sort_unstable();
            own.dedup();
            (!own.is_empty()).then(|| Found { row: Arc::new(row), records: own })
        };
        Ok(rows.into_iter().zip(&references).filter_map(found).collect())
    }
}

/// Gives `visit` all rows under `owners`, each page before its own parts, with the position of their part in the
/// layout. The owners are rows of the part at `level`, or else records.
pub async fn walk<E: From<StoreError>>(
    source: &Source<'_>,
    layout: &Layout,
    (level, owners): (Option<usize>, &[Member<'_>]),
    visit: &mut impl AsyncFnMut(usize, &[Found]) -> Result<(), E>,
) -> Result<(), E> {
    for (number, part) in layout.parts_of(level) {
        let descend = async |found: Vec<Found>| {
            visit(number, &found).await?;
            let owners = Vec::from_iter(found.iter().map(|it| (&*it.row, &*it.records)));
            Box::pin(walk(source, layout, (Some(number), &owners), &mut *visit)).await
        };
        Search::under(part, owners).each_page(source, descend).await?;
    }
    Ok(())
}

/// The parts of each of `documents`. More than `room` rows in all are [`StoreError::TooLarge`].
pub async fn read(
    reader: &dyn Read,
    layout: &Layout,
    documents: &[&Document],
    (zone, room): (&TimeZone, usize),
) -> StoreResult<Vec<Gathering>> {
    gather(Source::Bounded { reader, room: Cell::new(room) }, layout, documents, zone).await
}

/// What the parts of each of `documents` come to, without their rows.
pub async fn summed_up(
    store: &dyn Scan,
    layout: &Layout,
    documents: &[&Document],
    zone: &TimeZone,
) -> StoreResult<Vec<Gathering>> {
    gather(Source::Whole(store), layout, documents, zone).await
}

async fn gather(
    source: Source<'_>,
    layout: &Layout,
    documents: &[&Document],
    zone: &TimeZone,
) -> StoreResult<Vec<Gathering>> {
    let mut all = Vec::from_iter(documents.iter().map(|_| Gathering::default()));
    let positions = Vec::from_iter(0..documents.len());
    let records = Vec::from_iter(documents.iter().copied().zip(positions.chunks(1)));
    let mut add = async |number: usize, found: &[Found]| {
        for (row, record) in found.iter().flat_map(|it| it.records.iter().map(|record| (&it.row, *record))) {
            all[record].add(layout, number, row, zone);
            if let Source::Whole(_) = source {
                all[record].parts.rows.clear();
            }
        }
        StoreResult::Ok(())
    };
    walk(&source, layout, (None, &records), &mut add).await?;
    Ok(all)
}
