//! Finding the rows that other collections derive from records.

use std::collections::{HashMap, HashSet};

use bson::Document;

use crate::base::{Id, is_off};
use crate::record::Layout;
use crate::record::derived::Derived;
use crate::record::holds::{self, Holds};
use crate::store::equality::{Equality, collation_of};
use crate::store::error::{StoreError, StoreResult};
use crate::store::query::Query;
use crate::store::{self, Read, Scan};

/// Each page of a record's derived rows is deleted in a transaction of its own.
const ROWS_AT_ONCE: usize = 500;

/// One kind of derived row, of some records.
pub struct RowSearch<'a> {
    layout: &'a Layout,
    derived: &'a Derived,
    pub collection: &'a String,
    field: &'a String,
    records: HashSet<Id>,
}

pub struct DerivedRow {
    pub id: Id,
    /// Every record that it could be derived from. Those of the search are spelt as the search has them.
    pub owners: HashSet<Id>,
    /// Those that it names in the fields of the layout's other kinds of derived row, as a message names its
    /// sender and its recipient.
    pub co_owners: Vec<Id>,
    pub holds: Holds,
}

impl DerivedRow {
    /// Every record that could still need it.
    pub fn all_owners(&self) -> impl Iterator<Item = &Id> {
        self.owners.iter().chain(self.co_owners.iter().filter(|_| !is_off("a row's owners by another field")))
    }
}

impl<'a> RowSearch<'a> {
    /// `None` where there is nothing to look for.
    pub fn new(layout: &'a Layout, derived: &'a Derived, records: HashSet<Id>) -> Option<Self> {
        let (collection, field) = derived.rows().filter(|_| !records.is_empty())?;
        Some(Self { layout, derived, collection, field, records })
    }

    /// Outside any transaction, since a record can have any number.
    pub async fn each_page<E: From<StoreError>>(
        &self,
        store: &dyn Scan,
        mut visit: impl AsyncFnMut(Vec<DerivedRow>) -> Result<(), E>,
    ) -> Result<(), E> {
        let query = Query::by(self.field, self.records.iter().flat_map(|id| self.derived.references_to(id)));
        let query = self.reading(query).compared_by(collation_of(store, &self.layout.documents).await?);
        let rows = store.scan(self.collection, query).await?;
        store::each_page(rows, ROWS_AT_ONCE, async |rows| visit(self.own_among(store, &rows).await?).await)
            .await
    }

    /// Those of the rows `ids` that still belong to the search, as they are now.
    pub async fn read_again(&self, reader: &dyn Read, ids: &[Id]) -> StoreResult<Vec<DerivedRow>> {
        self.own_among(reader, &reader.find(self.collection, &self.reading(Query::by_id(ids))).await?).await
    }

    fn reading(&self, query: Query) -> Query {
        let holds = holds::paths_in_parts(self.layout).into_iter();
        query.reading_alike(holds.chain(self.in_its_collection().flat_map(Derived::paths)))
    }

    fn in_its_collection(&self) -> impl Iterator<Item = &Derived> {
        self.layout.derived.iter().filter(|other| other.may_overlap(self.derived))
    }

    /// Ids are equal as the records' collection has it, whatever the rows' own collation has matched.
    async fn own_among(&self, reader: &dyn Read, rows: &[Document]) -> StoreResult<Vec<DerivedRow>> {
        let owners = Vec::from_iter(rows.iter().map(|row| self.derived.owners_of(row)));
        let ids = owners.iter().flatten().chain(&self.records).cloned();
        let equality = Equality::among(reader, &self.layout.documents, ids).await?;
        let own: HashMap<&Id, &Id> = self.records.iter().map(|id| (equality.common(id), id)).collect();
        let as_in_the_search = |id| own.get(equality.common(id)).copied().unwrap_or(id).clone();
        let hold_paths = holds::paths_in_parts(self.layout);
        let found = rows.iter().zip(&owners).map(|(row, owners)| DerivedRow {
            id: Id::of(row),
            owners: owners.iter().map(as_in_the_search).collect(),
            co_owners: self
                .in_its_collection()
                .filter(|it| it.name != self.derived.name)
                .flat_map(|it| it.owners_of(row))
                .collect(),
            holds: Holds::on_row(row, &hold_paths, self.collection)
                .or_doubt(self.derived.doubt_about(row, &self.layout.documents)),
        });
        Ok(found
            .filter(|row| !row.owners.is_disjoint(&self.records) || is_off("a match by collation"))
            .collect())
    }
}

/// The holds on the derived rows of those of `ids` that have any, or on which one cannot be ruled out.
pub async fn holds_on(
    store: &dyn Scan,
    layout: &Layout,
    ids: impl Iterator<Item = Id>,
) -> StoreResult<HashMap<Id, Holds>> {
    let mut held: HashMap<Id, Holds> = HashMap::new();
    let records: HashSet<Id> = if layout.derived.is_empty() { HashSet::new() } else { ids.collect() };
    for search in layout.derived.iter().filter_map(|derived| RowSearch::new(layout, derived, records.clone()))
    {
        let note = async |rows: Vec<DerivedRow>| {
            for row in rows.iter().filter(|row| !row.holds.are_ruled_out()) {
                row.owners
                    .intersection(&records)
                    .for_each(|id| held.entry(id.clone()).or_default().add(&row.holds));
            }
            StoreResult::Ok(())
        };
        search.each_page(store, note).await?;
    }
    Ok(held)
}
