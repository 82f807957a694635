//! How the last run ended, for `status` and the metrics.

use std::collections::BTreeMap;

use bson::{Bson, DateTime, doc};
use futures_util::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};

use super::approval::Purpose;
use super::batch::BATCH_RECORDS;
use super::pass::Pass;
use super::setup::META;
use super::{find, mark};
use crate::error::{Error, Result};
use crate::record::Id;
use crate::store::{FORMAT, Query, Read, StoreResult, Write, atomically, check_format};

const ROW: &str = "last run";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LastRun {
    pub run: String,
    pub started: DateTime,
    pub ended: DateTime,
    /// Why it could not finish.
    pub stopped: Option<String>,
    pub needs_a_person: bool,
    /// When a run last finished with nothing for a person to do.
    pub last_good: Option<DateTime>,
    /// By decision, the earliest due date among the records that it left unmarked.
    pub oldest_due: BTreeMap<String, DateTime>,
}

pub async fn read(reader: &dyn Read) -> StoreResult<Option<LastRun>> {
    let Some(row) = reader.find(META, &Query::by_id([ROW])).await?.pop() else { return Ok(None) };
    check_format(META, &row)?;
    Ok(Some(bson::deserialize_from_document(row)?))
}

pub async fn note(pass: &Pass<'_>, failure: Option<&Error>) -> StoreResult<()> {
    let tally = pass.tally.borrow().clone();
    atomically(&*pass.job.store, async |tx| {
        let (earlier, ended) = (read(tx).await?, pass.stamp().into());
        let is_good = failure.is_none() && !tally.needs_a_person();
        let mut last = LastRun {
            run: pass.author.run.clone(),
            started: pass.as_of.into(),
            ended,
            stopped: failure.map(|cause| cause.message.clone()),
            needs_a_person: tally.needs_a_person(),
            last_good: if is_good { Some(ended) } else { earlier.as_ref().and_then(|it| it.last_good) },
            oldest_due: tally
                .oldest_due
                .iter()
                .map(|(name, due)| (name.to_string(), (*due).into()))
                .collect(),
        };
        // This run has not seen what another one took, or what lay beyond its stop.
        let (started, overlaps) = (last.started, |it: &LastRun| it.ended > last.started);
        if let Some(earlier) = earlier.filter(|it| overlaps(it) || failure.is_some()) {
            if earlier.ended > started && earlier.needs_a_person {
                last.needs_a_person = true;
                last.last_good = earlier.last_good;
            }
            for (decision, due) in
                earlier.oldest_due.into_iter().filter(|(decision, _)| decision != "dispose")
            {
                last.oldest_due.entry(decision).and_modify(|own| *own = due.min(*own)).or_insert(due);
            }
        }
        let mut row = doc! { "_id": ROW, "format": FORMAT };
        row.extend(bson::serialize_to_document(&last)?);
        tx.write(META, Write::Put(vec![row])).await
    })
    .await
}

/// Notes the due dates of the first records that an unfinished run leaves behind, which are the oldest.
pub async fn look_at_the_backlog(pass: &Pass<'_>) -> Result<()> {
    for layout in &pass.job.layouts {
        let first = find::due(pass, layout).await?.take(BATCH_RECORDS);
        let ids: Vec<Bson> = first.map_ok(|row| Id::of(&row).into()).try_collect().await?;
        for case in mark::unmarked(pass, layout, &*pass.job.store, &ids, Purpose::Decide).await? {
            pass.tally.borrow_mut().note_overdue(&case.decision, pass.as_of);
        }
    }
    Ok(())
}
