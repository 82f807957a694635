//! Finding the records that need a decision, through indexes that leave out all others.

use bson::{Bson, Document};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::pass::Pass;
use super::record::Stage;
use super::stamp::Stamps;
use crate::record::{Layout, Moment, field};
use crate::store::{Index, Kind, Query, Rows, StoreResult, Test};

pub fn document_indexes(layout: &Layout) -> Vec<Index> {
    // An index on a field holds the items of a list, so lists need one of their own to be found.
    let lists = candidates(layout).and(&layout.due, Test::Is(Kind::List));
    let any_field = layout.lifecycle.as_ref().map_or(&layout.due, |lifecycle| &lifecycle.state);
    vec![
        Index::on("dispono_due", &layout.due).only(candidates(layout)),
        Index::on("dispono_due_lists", any_field).only(lists),
    ]
}

pub fn disposition_index() -> Index {
    Index::on("dispono_stage", "stage").only(Query::by("stage", [Stage::Marked, Stage::Claimed]))
}

pub fn candidates(layout: &Layout) -> Query {
    layout.lifecycle.as_ref().map_or_else(Query::all, |it| Query::by(&it.state, &it.candidates))
}

/// The candidates whose due date is anything but a date in the future: past, missing or unreadable.
/// Where the bundle computes the dates, their stamps tell.
pub async fn due<'a>(pass: &Pass<'a>, layout: &'a Layout) -> StoreResult<Rows<'a>> {
    let (store, now) = (&pass.job.store, pass.as_of);
    if let Some((schedules, stamps)) = pass.job.bundle.vocabulary.schedules.as_ref().zip(Stamps::of(layout)) {
        let queries = if pass.stamps_are_stale.get() {
            vec![candidates(layout)]
        } else {
            stamps.queries(schedules, now)
        };
        let scans = stream::iter(queries).then(|query| store.scan(&layout.documents, query.ids_only()));
        return Ok(scans.try_flatten().boxed());
    }
    let not_later = candidates(layout).and(&layout.due, Test::After(now).negated()).ids_only();
    let lists = candidates(layout).and(&layout.due, Test::Is(Kind::List)).reading([&layout.due]);
    // The first query has the other lists.
    let has_later_date = move |row: &Document| {
        let later = |due: &&Bson| due.as_datetime().is_some_and(|due| Moment::from(*due) > now);
        std::future::ready(field::reach(row, &layout.due).iter().any(later))
    };
    let lists = store.scan(&layout.documents, lists).await?.try_filter(has_later_date);
    Ok(lists.chain(store.scan(&layout.documents, not_later).await?).boxed())
}

/// The disposition records at `stage`, with their `at` and `runId`.
pub async fn at_stage<'a>(pass: &Pass<'a>, layout: &Layout, stage: Stage) -> StoreResult<Rows<'a>> {
    let query = Query::by("stage", [stage]).and_by("collection", [&layout.documents]);
    pass.job.store.scan(&layout.dispositions, query.reading(["at", "runId"])).await
}
