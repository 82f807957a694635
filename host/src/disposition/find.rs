//! Finding the records that need a decision, through indexes that leave out all others.

use bson::{Bson, Document};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::pass::Pass;
use super::record::Stage;
use super::stamp::Stamps;
use crate::record::Layout;
use crate::record::dating::{Absent, Lists, Wanted};
use crate::store::{Index, Kind, Query, Rows, Selection, StoreResult, Test};

pub fn document_indexes(layout: &Layout) -> Vec<Index> {
    // An index on a field holds the items of a list, so lists need one of their own to be found.
    let lists = candidates(layout).and(&layout.due, Test::Is(Kind::List));
    let any_field = layout.lifecycle.as_ref().map_or(&layout.due, |lifecycle| &lifecycle.state);
    let mut indexes = vec![Index::on("dispono_due", &layout.due).only(candidates(layout))];
    indexes.extend(
        (layout.dating.lists == Lists::Error).then(|| Index::on("dispono_due_lists", any_field).only(lists)),
    );
    indexes.retain(|index| index.paths != ["_id"]);
    indexes
}

pub fn disposition_index() -> Index {
    Index::on("dispono_stage", "stage").only(Query::by("stage", [Stage::Marked, Stage::Claimed]))
}

pub fn candidates(layout: &Layout) -> Query {
    let mut query =
        layout.lifecycle.as_ref().map_or_else(Query::all, |it| Query::by(&it.state, &it.candidates));
    for (path, wanted) in &layout.dating.only {
        query = match wanted {
            Wanted::Exists | Wanted::NotNull => query.and(path, Test::Exists),
            Wanted::OneOf(values) => query.and_by(path, values),
        };
    }
    if layout.dating.absent == Absent::Never { query.and(&layout.due, Test::Exists) } else { query }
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
        return Ok(ids_of_all(pass, layout, queries));
    }
    let (path, dating) = (&layout.due, &layout.dating);
    // No partial index can leave nulls out.
    let not_null = |query: Query, path: &str| query.and(path, Test::In(vec![Bson::Null]).negated());
    let filled = dating.only.iter().filter(|(_, wanted)| matches!(wanted, Wanted::NotNull));
    let among = filled.fold(candidates(layout), |query, (path, _)| not_null(query, path));
    let (later, past) = (Test::Over(dating.cutoff(now)), Test::UpTo(dating.cutoff(now)));
    let mut not_later = among.clone().and(path, later.clone().negated());
    let with_a_past_date = match dating.lists {
        Lists::Error => None,
        Lists::Earliest => Some(among.clone().and(path, past.clone())),
        Lists::Latest => Some(not_later.clone().and(path, past.clone())),
    };
    if with_a_past_date.is_some() {
        not_later = not_later.and(path, past.clone().negated());
    }
    if dating.absent == Absent::Never {
        not_later = not_null(not_later, path);
    }
    let too_large = dating.greatest_number().map(|most| among.clone().and(path, Test::Over(most)));
    let queries = Vec::from_iter(with_a_past_date.into_iter().chain([not_later]).chain(too_large));
    if dating.lists != Lists::Error || path == "_id" {
        return Ok(ids_of_all(pass, layout, queries));
    }
    let others = Vec::from_iter(queries.iter().map(Selection::of));
    let is_left_out = move |row: &Document| std::future::ready(!others.iter().any(|it| it.passes(row)));
    let paths = layout.fields([]);
    let lists = among.clone().and(path, Test::Is(Kind::List)).reading(paths);
    let lists = store.scan(&layout.documents, lists).await?.try_filter(is_left_out);
    Ok(lists.chain(ids_of_all(pass, layout, queries)).boxed())
}

fn ids_of_all<'a>(pass: &Pass<'a>, layout: &'a Layout, queries: Vec<Query>) -> Rows<'a> {
    let store = &pass.job.store;
    stream::iter(queries).then(|query| store.scan(&layout.documents, query.ids_only())).try_flatten().boxed()
}

/// The disposition records at `stage`, with their `at` and `runId`.
pub async fn at_stage<'a>(pass: &Pass<'a>, layout: &Layout, stage: Stage) -> StoreResult<Rows<'a>> {
    let query = Query::by("stage", [stage]).and_by("collection", [&layout.documents]);
    pass.job.store.scan(&layout.dispositions, query.reading(["at", "runId"])).await
}
