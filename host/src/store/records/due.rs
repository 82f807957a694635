//! The queries for due records, and the indexes that leave out all others.

use bson::{Bson, Document};
use futures_util::{StreamExt, TryStreamExt, stream};

use crate::base::{Id, Moment, is_off};
use crate::record::conditions::{Conditions, Wanted};
use crate::record::date_field::{Absent, DateField, Lists, Pick, Unit};
use crate::record::dating::{After, Dating, latest_start};
use crate::record::{Layout, field};
use crate::store::error::StoreResult;
use crate::store::query::{Index, Kind, Query, Test};
use crate::store::reading::{Ids, scan_ids};
use crate::store::{Scan, Selection};

pub fn indexes(layout: &Layout) -> Vec<Index> {
    let mut indexes = Vec::new();
    for path in layout.dating.date.paths() {
        indexes.push(Index::on("dispono_due", path).only(candidates(layout)));
        // An index on a field holds the items of a list, so lists need one of their own to be found.
        let lists = candidates(layout).and(path, Test::Is(Kind::List));
        let any_field = layout.state().unwrap_or(path);
        indexes.extend(
            reports_lists(layout, path).then(|| Index::on("dispono_due_lists", any_field).only(lists)),
        );
    }
    indexes.retain(|index| index.paths != ["_id"]);
    // With the id in it, a record whose stages are done is passed over without being read.
    let staged = layout.redactions.iter().find_map(|stage| stage.dating.as_ref()).map(|it| &it.date.path);
    indexes.extend(staged.filter(|path| *path != "_id").map(|path| Index {
        paths: vec![path.clone(), "_id".into()],
        ..Index::on("dispono_stages", path).only(candidates(layout))
    }));
    indexes
}

fn reports_lists(layout: &Layout, path: &str) -> bool {
    layout.dating.date.lists == Lists::Error && layout.dating.date.unit != Unit::Ticks && path != "_id"
}

pub fn candidates(layout: &Layout) -> Query {
    let query = layout.lifecycle().map_or_else(Query::all, |it| Query::by(&it.state, &it.candidates));
    let query = meeting(query, &layout.dating.only);
    if needs_its_date(layout) { query.and(layout.due(), Test::Exists) } else { query }
}

/// Whether a document that lacks its one date field is never due.
pub fn needs_its_date(layout: &Layout) -> bool {
    layout.dating.absent == Absent::Never && layout.dating.date.others.is_empty()
}

/// It also finds a null that the `conditions` do not want, which no partial index could leave out.
pub fn meeting(query: Query, conditions: &Conditions) -> Query {
    conditions.iter().fold(query, |query, (path, wanted)| match wanted {
        Wanted::Exists | Wanted::NotNull => query.and(path, Test::Exists),
        Wanted::OneOf(values) => query.and_by(path, values),
    })
}

/// The candidates whose own date is anything but one that is too recent at `now`: past, missing or unreadable.
pub async fn by_their_dates<'a>(
    store: &'a dyn Scan,
    layout: &'a Layout,
    now: Moment,
) -> StoreResult<Ids<'a>> {
    let (path, date) = (layout.due(), &layout.dating.date);
    let without = |query: Query, path: &str, values: Vec<Bson>| query.and(path, Test::In(values).negated());
    let filled = layout.dating.only.iter().filter(|(_, wanted)| matches!(wanted, Wanted::NotNull));
    let among = filled.fold(candidates(layout), |query, (path, _)| without(query, path, vec![Bson::Null]));
    let cutoff = date.stored(latest_due_date(store, layout, now).await?);
    let (later, past) = (Test::Over(cutoff.clone()), Test::UpTo(cutoff));
    let narrowed = |mut query: Query| {
        if is_off("finding unreadable dates") {
            query = query.and(path, past.clone());
        }
        if date.lists != Lists::Error {
            query = query.and(path, past.clone().negated());
        }
        let mut never = if reports_lists(layout, path) { date.zeros() } else { Vec::new() };
        never.extend(needs_its_date(layout).then_some(Bson::Null));
        if never.is_empty() { query } else { without(query, path, never) }
    };
    let mut queries = Vec::from_iter(match date.lists {
        Lists::Error => None,
        Lists::Earliest => Some(among.clone().and(path, past.clone())),
        Lists::Latest => Some(among.clone().and(path, later.clone().negated()).and(path, past.clone())),
    });
    queries.extend(passing_in_no_field(&among, date, &later).into_iter().map(narrowed));
    for path in date.paths() {
        queries.extend(date.greatest_number().map(|most| among.clone().and(path, Test::Over(most))));
    }
    let (mut lists, mut earlier) = (stream::empty().boxed_local(), queries.clone());
    for path in date.paths().filter(|path| reports_lists(layout, path)) {
        let others = Vec::from_iter(earlier.iter().map(Selection::of));
        let is_left_out = move |row: &Document| std::future::ready(!others.iter().any(|it| it.passes(row)));
        let query = among.clone().and(path, Test::Is(Kind::List)).reading(layout.fields([]));
        let rows = store.scan(&layout.documents, query.clone()).await?;
        lists = lists.chain(rows.try_filter(is_left_out).map_ok(|row| Id::of(&row))).boxed_local();
        earlier.push(query);
    }
    Ok(lists.chain(matching_any(store, layout, queries)).boxed_local())
}

/// Together they find the candidates for which a stage with this `dating` may be due, each with its dates.
pub fn for_a_stage(layout: &Layout, dating: &Dating, now: Moment) -> Vec<Query> {
    let After::Fixed(period) = dating.after else { return Vec::new() };
    let (date, among) = (&dating.date, candidates(layout));
    let (path, cutoff) = (&date.path, date.stored(latest_start(period, now)));
    let (later, past) = (Test::Over(cutoff.clone()), Test::UpTo(cutoff));
    if !date.others.is_empty() {
        return passing_in_no_field(&among, date, &later)
            .into_iter()
            .map(|it| it.reading(date.paths()))
            .collect();
    }
    let mut unreadable = among.clone().and(path, past.clone().negated()).and(path, later.negated());
    unreadable
        .tests
        .extend(needs_its_date(layout).then(|| (path.clone(), Test::In(vec![Bson::Null]).negated())));
    // An index can answer by itself only for the very path that it has.
    let read = if field::root(path) == "_id" { "_id" } else { path };
    [among.and(path, past), unreadable].map(|query| Query { fields: Some(vec![read.into()]), ..query }).into()
}

/// Together, the documents in which no field that counts passes `test`.
fn passing_in_no_field(among: &Query, date: &DateField, test: &Test) -> Vec<Query> {
    let (mut rest, mut queries) = (among.clone(), Vec::new());
    for (number, path) in date.paths().enumerate() {
        if date.pick == Pick::FirstPresent && number < date.others.len() {
            queries.push(rest.clone().and(path, Test::Exists).and(path, test.clone().negated()));
            rest = rest.and(path, Test::Exists.negated());
        } else {
            rest = rest.and(path, test.clone().negated());
        }
    }
    queries.into_iter().chain([rest]).collect()
}

/// No record with a later date is due at `now`, even under the shortest period that any parent sets.
async fn latest_due_date(store: &dyn Scan, layout: &Layout, now: Moment) -> StoreResult<Moment> {
    let lent = match &layout.dating.after {
        After::Fixed(period) => return Ok(latest_start(*period, now)),
        After::OfParent(lent) => lent,
    };
    let mut latest = lent.default.map(|period| latest_start(period, now));
    for parent in layout.parents.iter().filter(|it| it.name == lent.parent) {
        let query = Query::all().and(&lent.path, Test::Exists).reading(lent.paths());
        let mut rows = store.scan(parent.collection(), query).await?;
        while let Some(row) = rows.try_next().await? {
            latest = latest.max(lent.set_by(&row).ok().flatten().map(|period| latest_start(period, now)));
        }
    }
    Ok(latest.unwrap_or(now))
}

pub fn matching_any<'a>(store: &'a dyn Scan, layout: &'a Layout, queries: Vec<Query>) -> Ids<'a> {
    stream::iter(queries)
        .then(move |query| scan_ids(store, &layout.documents, query))
        .try_flatten()
        .boxed_local()
}
