//! Finding the records that need a decision, through indexes that leave out all others.

use bson::{Bson, Document};
use futures_util::{Stream, StreamExt, TryStreamExt};

use super::pass::Pass;
use super::record::Stage;
use crate::record::{Layout, Moment, field};
use crate::store::{Index, Query, Rows, StoreResult, Test};

pub fn document_indexes(layout: &Layout) -> Vec<Index> {
    // An index on a field holds the items of a list, so lists need one of their own to be found.
    let lists = candidates(layout).and(&layout.due, Test::IsList);
    let any_field = layout.lifecycle.as_ref().map_or(&layout.due, |lifecycle| &lifecycle.state);
    vec![
        Index::on("dispono_due", &layout.due).only(candidates(layout)),
        Index::on("dispono_due_lists", any_field).only(lists),
    ]
}

pub fn disposition_index() -> Index {
    Index::on("dispono_stage", "stage").only(Query::by("stage", [Stage::Marked, Stage::Claimed]))
}

fn candidates(layout: &Layout) -> Query {
    layout.lifecycle.as_ref().map_or_else(Query::all, |it| Query::by(&it.state, &it.candidates))
}

/// The candidates whose due date is anything but a date in the future: past, missing or unreadable.
pub async fn due<'a>(
    pass: &Pass<'a>,
    layout: &'a Layout,
) -> StoreResult<impl Stream<Item = StoreResult<Document>> + use<'a>> {
    let (store, now) = (&pass.job.store, pass.as_of);
    let not_later = candidates(layout).and(&layout.due, Test::After(now).negated()).ids_only();
    let lists = candidates(layout).and(&layout.due, Test::IsList).reading([&layout.due]);
    // The first query has the other lists.
    let has_later_date = move |row: &Document| {
        let later = |due: &&Bson| due.as_datetime().is_some_and(|due| Moment::from(*due) > now);
        std::future::ready(field::reach(row, &layout.due).iter().any(later))
    };
    let lists = store.scan(&layout.documents, lists).await?.try_filter(has_later_date);
    Ok(lists.chain(store.scan(&layout.documents, not_later).await?))
}

/// The disposition records at `stage`, with their `at` and `runId`.
pub async fn at_stage<'a>(pass: &Pass<'a>, layout: &Layout, stage: Stage) -> StoreResult<Rows<'a>> {
    let query = Query::by("stage", [stage]).and_by("collection", [&layout.documents]);
    pass.job.store.scan(&layout.dispositions, query.reading(["at", "runId"])).await
}
