//! Derived rows, in other collections of the store.

use std::collections::{HashMap, HashSet};

use bson::{Bson, Document};
use futures_util::TryStreamExt;

use super::{Foreseen, Toll, survivors_among};
use crate::disposition::batch::{BATCH_RECORDS, Batch, Settled};
use crate::disposition::pass::Pass;
use crate::error::Result;
use crate::record::derived::Derived;
use crate::record::holds::{self, Holds};
use crate::record::{Id, Layout};
use crate::store::{self, Equality, Query, Read, StoreError, StoreResult, Write};

/// One kind of derived row, of some records.
struct Search<'a> {
    layout: &'a Layout,
    derived: &'a Derived,
    collection: &'a String,
    field: &'a String,
    records: HashSet<Id>,
}

struct Row {
    id: Id,
    /// Every record that it could be derived from. Those of the search are spelt as the search has them.
    owners: HashSet<Id>,
    holds: Holds,
}

impl<'a> Search<'a> {
    fn new(layout: &'a Layout, derived: &'a Derived, records: HashSet<Id>) -> Option<Self> {
        let (collection, field) = derived.rows().filter(|_| !records.is_empty())?;
        Some(Self { layout, derived, collection, field, records })
    }

    fn reading(&self, query: Query) -> Query {
        query.reading_alike(holds::paths_in_parts(self.layout).chain([self.field.as_str()]))
    }

    /// Outside any transaction, since a record can have any number.
    async fn each_page<E: From<StoreError>>(
        &self,
        pass: &Pass<'_>,
        mut visit: impl AsyncFnMut(Vec<Row>) -> Result<(), E>,
    ) -> Result<(), E> {
        let store = &*pass.job.store;
        let query = Query::by(self.field, self.records.iter().flat_map(|id| self.derived.references_to(id)));
        let query = self.reading(query).compared_by(store.collation(&self.layout.documents).await?);
        let mut pages = store.scan(self.collection, query).await?.try_chunks(BATCH_RECORDS);
        while let Some(rows) = pages.try_next().await.map_err(|failure| failure.1)? {
            visit(self.own_among(store, &rows).await?).await?;
        }
        Ok(())
    }

    /// Ids are equal as the records' collection has it, whatever the rows' own collation has matched.
    async fn own_among(&self, reader: &dyn Read, rows: &[Document]) -> StoreResult<Vec<Row>> {
        let owners = Vec::from_iter(rows.iter().map(|row| self.derived.owners_of(row)));
        let ids = owners.iter().flatten().chain(&self.records).cloned();
        let equality = Equality::among(reader, &self.layout.documents, ids).await?;
        let own: HashMap<&Id, &Id> = self.records.iter().map(|id| (equality.common(id), id)).collect();
        let row = |(row, owners): (&Document, &Vec<Id>)| Row {
            id: Id::of(row),
            owners: owners
                .iter()
                .map(|id| own.get(equality.common(id)).copied().unwrap_or(id).clone())
                .collect(),
            holds: Holds::on_part(self.layout, row, self.collection),
        };
        Ok(rows.iter().zip(&owners).map(row).filter(|row| !row.owners.is_disjoint(&self.records)).collect())
    }
}

/// The holds on the derived rows of those of `ids` that have any, or on which one cannot be ruled out.
pub async fn holds(
    pass: &Pass<'_>,
    layout: &Layout,
    ids: impl Iterator<Item = Id>,
) -> StoreResult<HashMap<Id, Holds>> {
    let mut held: HashMap<Id, Holds> = HashMap::new();
    let records: HashSet<Id> = ids.take(if layout.derived.is_empty() { 0 } else { usize::MAX }).collect();
    for search in layout.derived.iter().filter_map(|derived| Search::new(layout, derived, records.clone())) {
        let note = async |rows: Vec<Row>| {
            for row in rows.iter().filter(|row| !row.holds.are_ruled_out()) {
                row.owners
                    .intersection(&records)
                    .for_each(|id| held.entry(id.clone()).or_default().add(&row.holds));
            }
            StoreResult::Ok(())
        };
        search.each_page(pass, note).await?;
    }
    Ok(held)
}

pub async fn foresee(
    pass: &Pass<'_>,
    layout: &Layout,
    derived: &Derived,
    leaving: &HashSet<Id>,
) -> Result<Foreseen> {
    let (mut found, mut without) = (Foreseen::default(), leaving.clone());
    let Some(search) = Search::new(layout, derived, leaving.clone()) else { return Ok(found) };
    let count = async |rows: Vec<Row>| {
        let others = rows.iter().flat_map(|row| row.owners.difference(leaving)).cloned().collect();
        let survivors = survivors_among(pass, layout, &*pass.job.store, others).await?;
        for row in rows {
            *if row.owners.iter().any(|id| survivors.contains_key(id)) {
                &mut found.shared
            } else {
                &mut found.going
            } += 1;
            row.owners.iter().for_each(|id| _ = without.remove(id));
        }
        StoreResult::Ok(())
    };
    search.each_page(pass, count).await?;
    Ok(Foreseen { records_without: without.len() as u64, ..found })
}

pub async fn destroy(
    pass: &Pass<'_>,
    layout: &Layout,
    derived: &Derived,
    mut places: Vec<(Id, String)>,
    tolls: &mut HashMap<Id, Toll>,
) -> Result<()> {
    places.retain(|(_, place)| derived.rows().is_some_and(|(collection, _)| place == collection));
    tolls.extend(places.into_iter().map(|(id, _)| (id, Toll::default())));
    let Some(search) = Search::new(layout, derived, tolls.keys().cloned().collect()) else { return Ok(()) };
    // Returns the rows as they are now, each with whether another record needs it.
    let attempt = async |ids: &[Bson]| {
        let deleting = store::attempt(&*pass.job.store, async |tx| {
            let rows = tx.find(search.collection, &search.reading(Query::by_id(ids))).await?;
            let rows = search.own_among(tx, &rows).await?;
            let survivors =
                survivors_among(pass, layout, tx, rows.iter().flat_map(|row| row.owners.clone()).collect())
                    .await?;
            let goes = |owners: &HashSet<Id>| !owners.iter().any(|owner| survivors.contains_key(owner));
            let doomed = rows.iter().filter(|row| goes(&row.owners) && row.holds.are_ruled_out());
            tx.write(search.collection, Write::Delete(doomed.map(|row| row.id.value().clone()).collect()))
                .await?;
            Ok(Vec::from_iter(rows.into_iter().map(|row| (!goes(&row.owners), row))))
        });
        deleting.await
    };
    let delete = async |rows: Vec<Row>| {
        let mut note = |row: &Row, change: &dyn Fn(&mut Toll)| {
            row.owners.iter().for_each(|owner| _ = tolls.get_mut(owner).map(change));
        };
        let mut batch = Batch::of(rows.iter().map(|row| row.id.value().clone()).collect());
        while let Some(settled) = batch.next(pass, &attempt).await? {
            match settled {
                Settled::Done(rows) => rows.iter().for_each(|(is_shared, row)| {
                    note(row, &|toll| match is_shared {
                        _ if !row.holds.are_ruled_out() => {
                            toll.refusal = Some(format!("the row `{}` has come under a hold", row.id))
                        }
                        true => toll.shared += 1,
                        false => toll.deleted += 1,
                    });
                }),
                Settled::Failed(id, cause) => {
                    let failed = rows.iter().filter(|row| *row.id.value() == id);
                    failed.for_each(|row| note(row, &|toll| toll.refusal = Some(cause.clone())));
                }
            }
        }
        Ok(())
    };
    search.each_page(pass, delete).await
}
