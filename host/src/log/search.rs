//! Reading entries back.

use std::collections::HashSet;
use std::ops::Range;

use bson::{Bson, Document};
use futures_util::{Stream, TryStreamExt, stream};
use serde_json::Value;

use super::Subject;
use super::pages::{self, COLLECTION, POSITION, RECORDS};
use crate::base::{Id, Moment};
use crate::store::{Query, Scan, StoreResult, Test};

const PAGES_AT_ONCE: usize = 16;

/// An entry as it was read.
pub struct Logged {
    /// None until it is sealed.
    pub position: Option<u64>,
    pub line: String,
    pub entry: Value,
}

/// Each part that is given must match.
#[derive(Clone, Default)]
pub struct Search {
    /// A collection, and some of its ids.
    pub records: Option<(String, HashSet<Id>)>,
    pub run: Option<String>,
    pub since: Option<Moment>,
    /// Not included.
    pub until: Option<Moment>,
    /// With these, entries come in the order of their positions.
    pub positions: Option<Range<u64>>,
    pub past_deadline: bool,
    pub has_a_request: bool,
    /// Only the entries that are not sealed yet.
    pub is_pending: bool,
    /// Fields of an entry, each with the values that it may have.
    pub fields: Vec<(&'static str, Vec<String>)>,
}

impl Logged {
    pub fn id(&self) -> Option<Id> {
        Bson::try_from(self.entry.get("id")?.clone()).ok().map(Id::new)
    }

    pub fn text(&self, field: &str) -> &str {
        self.entry[field].as_str().unwrap_or_default()
    }
}

impl Search {
    pub fn about(subject: &Subject) -> Self {
        Self::among(&subject.collection, [subject.id.clone()])
    }

    pub fn among(collection: &str, ids: impl IntoIterator<Item = Id>) -> Self {
        Self { records: Some((collection.to_owned(), ids.into_iter().collect())), ..Self::default() }
    }

    pub fn with(mut self, field: &'static str, values: impl IntoIterator<Item = impl ToString>) -> Self {
        let values: Vec<String> = values.into_iter().map(|value| value.to_string()).collect();
        self.fields.extend((!values.is_empty()).then_some((field, values)));
        self
    }

    /// Oldest first.
    pub async fn read(
        self,
        store: &dyn Scan,
    ) -> StoreResult<impl Stream<Item = StoreResult<Logged>> + Unpin> {
        let mut query = if self.is_pending { pages::pending() } else { Query::all() };
        if let Some((_, ids)) = &self.records {
            query = query.and_by(RECORDS, ids.iter().cloned());
        }
        if let Some(run) = &self.run {
            query = query.and_by("run", [run]);
        }
        let before = |at: Moment| Test::After(Moment::from_millis(at.millis() - 1));
        query.tests.extend(self.since.map(|at| ("at".into(), before(at))));
        query.tests.extend(self.until.map(|at| ("at".into(), before(at).negated())));
        if let Some(Range { start, end }) = self.positions {
            let first_page = start.saturating_sub(pages::MOST_ENTRIES);
            query = query.and(POSITION, Test::AtLeast(first_page as i64));
            query = query.and(POSITION, Test::UpTo(Bson::Int64(end as i64 - 1)));
        }
        let by_position = self.positions.is_some();
        // Sorted here, since the store would sort whole pages in its memory, or else read every one.
        let place = |page: Document| (pages::position(&page), Id::of(&page));
        let found = store.scan(COLLECTION, query.reading(by_position.then_some(POSITION))).await?;
        let mut found: Vec<(Option<u64>, Id)> = found.map_ok(place).try_collect().await?;
        found.sort_by(|a, b| (a.0, a.1.bytes()).cmp(&(b.0, b.1.bytes())));
        let order = if by_position { POSITION } else { "_id" };
        let queries: Vec<StoreResult<Query>> = (found.chunks(PAGES_AT_ONCE))
            .map(|pages| Ok(Query::by_id(pages.iter().map(|page| page.1.clone())).ordered_by(order)))
            .collect();
        let pages =
            stream::iter(queries).and_then(|query| store.scan(COLLECTION, query.reading(pages::WITH_LINES)));
        let entries = pages.try_flatten().and_then(move |page| std::future::ready(self.pick(&page)));
        Ok(entries.map_ok(|entries| stream::iter(entries.into_iter().map(Ok))).try_flatten())
    }

    fn pick(&self, page: &Document) -> StoreResult<Vec<Logged>> {
        let mut picked = Vec::new();
        // Most lines are ruled out without being parsed.
        let could_match = |line: &str| {
            self.fields.iter().all(|(_, values)| values.iter().any(|value| line.contains(value)))
                && (!self.has_a_request || line.contains("\"request\""))
        };
        let is_within = |position: Option<u64>| {
            self.positions.as_ref().is_none_or(|range| position.is_some_and(|it| range.contains(&it)))
        };
        let first = pages::position(page);
        let lines = (0..).map(|offset| first.map(|first| first + offset)).zip(pages::lines(page)?);
        for (position, line) in lines.filter(|(position, line)| is_within(*position) && could_match(line)) {
            let entry = serde_json::from_str(&line);

            let logged = Logged { position, line, entry: entry.map_err(pages::garbled)? };
            let is_about = |(collection, ids): &(String, HashSet<Id>)| {
                logged.text("collection") == collection && logged.id().is_some_and(|id| ids.contains(&id))
            };
            let has = |(field, values): &(&str, Vec<String>)| {
                values.iter().any(|value| value == logged.text(field))
            };
            if self.records.as_ref().is_none_or(is_about)
                && (!self.past_deadline || logged.entry["past_deadline"] == true)
                && (!self.has_a_request || logged.entry["request"].is_string())
                && self.fields.iter().all(has)
            {
                picked.push(logged);
            }
        }
        Ok(picked)
    }
}
