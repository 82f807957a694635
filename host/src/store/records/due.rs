//! The queries for due records, and the indexes that leave out all others.

use bson::{Bson, Document};
use futures_util::{StreamExt, TryStreamExt, stream};

use crate::base::{Id, Moment, is_off};
use crate::record::Layout;
use crate::record::dating::{Absent, Lists, Wanted};
use crate::store::error::StoreResult;
use crate::store::query::{Index, Kind, Query, Test};
use crate::store::reading::{Ids, scan_ids};
use crate::store::{Scan, Selection};

pub fn indexes(layout: &Layout) -> Vec<Index> {
    // An index on a field holds the items of a list, so lists need one of their own to be found.
    let lists = candidates(layout).and(&layout.due, Test::Is(Kind::List));
    let any_field = layout.state().unwrap_or(&layout.due);
    let mut indexes = vec![Index::on("dispono_due", &layout.due).only(candidates(layout))];
    indexes.extend(
        (layout.dating.lists == Lists::Error).then(|| Index::on("dispono_due_lists", any_field).only(lists)),
    );
    indexes.retain(|index| index.paths != ["_id"]);
    indexes
}

pub fn candidates(layout: &Layout) -> Query {
    let mut query = layout.lifecycle().map_or_else(Query::all, |it| Query::by(&it.state, &it.candidates));
    for (path, wanted) in &layout.dating.only {
        query = match wanted {
            Wanted::Exists | Wanted::NotNull => query.and(path, Test::Exists),
            Wanted::OneOf(values) => query.and_by(path, values),
        };
    }
    if layout.dating.absent == Absent::Never { query.and(&layout.due, Test::Exists) } else { query }
}

/// The candidates whose own date is anything but a date after `now`: past, missing or unreadable.
pub async fn by_their_dates<'a>(
    store: &'a dyn Scan,
    layout: &'a Layout,
    now: Moment,
) -> StoreResult<Ids<'a>> {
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
    if is_off("finding unreadable dates") {
        not_later = not_later.and(path, past.clone());
    }
    if with_a_past_date.is_some() {
        not_later = not_later.and(path, past.clone().negated());
    }
    if dating.absent == Absent::Never {
        not_later = not_null(not_later, path);
    }
    let too_large = dating.greatest_number().map(|most| among.clone().and(path, Test::Over(most)));
    let queries = Vec::from_iter(with_a_past_date.into_iter().chain([not_later]).chain(too_large));
    if dating.lists != Lists::Error || path == "_id" {
        return Ok(matching_any(store, layout, queries));
    }
    let others = Vec::from_iter(queries.iter().map(Selection::of));
    let is_left_out = move |row: &Document| std::future::ready(!others.iter().any(|it| it.passes(row)));
    let paths = layout.fields([]);
    let lists = among.clone().and(path, Test::Is(Kind::List)).reading(paths);
    let lists = store.scan(&layout.documents, lists).await?.try_filter(is_left_out);
    Ok(lists.map_ok(|row| Id::of(&row)).chain(matching_any(store, layout, queries)).boxed_local())
}

pub fn matching_any<'a>(store: &'a dyn Scan, layout: &'a Layout, queries: Vec<Query>) -> Ids<'a> {
    stream::iter(queries)
        .then(move |query| scan_ids(store, &layout.documents, query))
        .try_flatten()
        .boxed_local()
}
