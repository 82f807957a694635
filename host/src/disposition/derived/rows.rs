//! Derived rows, in other collections of the store.

use std::collections::{HashMap, HashSet};

use bson::Bson;
use futures_util::TryStreamExt;

use super::{Toll, survivors_among};
use crate::disposition::batch::{BATCH_RECORDS, Batch, Settled};
use crate::disposition::pass::Pass;
use crate::error::Result;
use crate::record::derived::{Derived, Kind, plain_text};
use crate::record::{Id, Layout};
use crate::store::{self, Query, Write};

pub async fn destroy(
    pass: &Pass<'_>,
    layout: &Layout,
    derived: &Derived,
    places: Vec<(Id, String)>,
    tolls: &mut HashMap<Id, Toll>,
) -> Result<()> {
    let Kind::Rows { collection, field, as_text } = &derived.kind else { return Ok(()) };
    tolls.extend(
        places.into_iter().filter(|(_, place)| place == collection).map(|(id, _)| (id, Toll::default())),
    );
    let values = |id: &Id| {
        plain_text(id.value()).filter(|_| *as_text).map(Bson::from).into_iter().chain([id.value().clone()])
    };
    let query = Query::by(field, tolls.keys().flat_map(values)).reading([field]);
    let ours: HashSet<Id> = tolls.keys().cloned().collect();

    // Returns each row's owners, and whether it was deleted.
    let attempt = async |ids: &[Bson]| {
        let deleting = store::attempt(&*pass.job.store, async |tx| {
            let rows = tx.find(collection, &Query::by_id(ids).reading([field])).await?;
            let mut rows: Vec<(Id, Vec<Id>)> =
                rows.iter().map(|row| (Id::of(row), derived.owners_of(row))).collect();
            // The store may have matched by a collation, or the row may have changed.
            rows.retain(|(_, owners)| owners.iter().any(|owner| ours.contains(owner)));
            let survivors =
                survivors_among(pass, layout, tx, rows.iter().flat_map(|row| row.1.clone()).collect())
                    .await?;
            let goes = |owners: &[Id]| !owners.iter().any(|owner| survivors.contains_key(owner));
            let doomed = rows.iter().filter(|(_, owners)| goes(owners)).map(|(id, _)| id.value().clone());
            tx.write(collection, Write::Delete(doomed.collect())).await?;
            Ok(rows.into_iter().map(|(_, owners)| (goes(&owners), owners)).collect::<Vec<_>>())
        });
        deleting.await
    };
    let mut pages = pass.job.store.scan(collection, query).await?.try_chunks(BATCH_RECORDS);
    while let Some(rows) = pages.try_next().await.map_err(|failure| failure.1)? {
        let mut batch = Batch::of(rows.iter().map(|row| Id::of(row).into()).collect());
        while let Some(settled) = batch.next(pass, &attempt).await? {
            let mut note = |owners: Vec<Id>, change: &dyn Fn(&mut Toll)| {
                for owner in HashSet::<Id>::from_iter(owners) {
                    tolls.entry(owner).and_modify(change);
                }
            };
            match settled {
                Settled::Done(fates) => fates.into_inner().into_iter().for_each(|(is_deleted, owners)| {
                    note(owners, &|toll| *if is_deleted { &mut toll.deleted } else { &mut toll.shared } += 1);
                }),
                Settled::Failed(id, cause) => {
                    let row = rows.iter().filter(|row| row.get("_id") == Some(&id));
                    note(row.flat_map(|row| derived.owners_of(row)).collect(), &|toll| {
                        toll.refusal = Some(cause.clone())
                    });
                }
            }
        }
    }
    Ok(())
}
