//! Which schedules the stamps in the store came from, and when all were last checked.

use bson::{Bson, doc};

use crate::base::Moment;
use crate::store::{FORMAT, META, Query, Read, Store, StoreResult, Write};

const ROW: &str = "stamps";

#[derive(Default)]
pub struct StampSources {
    /// Digests of versions of the schedules.
    pub schedules: Vec<String>,
    pub checked_at: Option<Moment>,
}

pub async fn read(reader: &dyn Read) -> StoreResult<Option<StampSources>> {
    let text = |source: &Bson| source.as_str().unwrap_or_default().to_owned();
    Ok(reader.find(META, &Query::by_id([ROW])).await?.pop().map(|row| StampSources {
        schedules: row.get_array("schedules").into_iter().flatten().map(text).collect(),
        checked_at: row.get_datetime("checkedAt").ok().map(|at| (*at).into()),
    }))
}

pub async fn put(store: &dyn Store, schedules: &[String], checked_at: Option<Moment>) -> StoreResult<()> {
    let row = doc! { "_id": ROW, "format": FORMAT, "schedules": schedules, "checkedAt": checked_at };
    store.write_alone(vec![(META.into(), Write::Put(vec![row]))]).await
}
