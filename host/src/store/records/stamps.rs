//! A stamp says what a document waits for, so that an index finds it when that has come. It is only
//! a cache: every decision computes the due date afresh.

use bson::{Document, doc};

use super::due;
use crate::base::{Id, Moment};
use crate::record::{Layout, field};
use crate::schedule::{Due, Schedules, Terms};
use crate::store::error::StoreResult;
use crate::store::query::{Change, Write};
use crate::store::{FORMAT, Index, Kind, Query, Test, Transaction};

const DATE: &str = "date";
/// The platform's own date, which is the later one. The platform may move it at any time.
const PLATFORM: &str = "platform";
const EVENT: &str = "event";
const NOTHING: &str = "nothing";
/// The field with the computed date, or null, where `due` has a deadline that comes sooner.
const ENDS: &str = "ends";

/// `None` for a record that must be found on every run, to be reported.
pub fn of(terms: &Terms) -> Option<Document> {
    let (mut stamp, computed) = (doc! { "format": FORMAT }, terms.computed.date());
    // A third event is noticed only when all stamps are checked.
    let other = terms.awaited.iter().find(|it| **it != terms.awaited[0]);
    stamp.extend(match (&terms.due, terms.awaited.first()) {
        (Due::Unset, _) => return None,
        (_, Some(event)) => doc! { "awaits": EVENT, "event": either(event, other.unwrap_or(event)) },
        _ if terms.deadline.is_some() => doc! { "awaits": DATE },
        (Due::On(_), _) if terms.due == terms.computed => doc! { "awaits": DATE },
        (Due::On(_), _) => doc! { "awaits": PLATFORM },
        _ => doc! { "awaits": NOTHING },
    });
    let next_look = terms.deadline.or(computed);
    stamp.extend(next_look.map(|due| ("due".to_owned(), due.into())));
    stamp.extend((next_look != computed).then(|| (ENDS.to_owned(), computed.into())));
    Some(stamp)
}

/// One text, since the index on events takes no list.
fn either(one: &str, other: &str) -> String {
    if one == other { one.to_owned() } else { format!("{}|{}", one.min(other), one.max(other)) }
}

pub fn on<'a>(layout: &Layout, document: &'a Document) -> Option<&'a Document> {
    field::get(document, layout.stamp()?).ok()??.as_document()
}

/// The date that a stamp has computed.
pub fn computed(stamp: &Document) -> Option<Moment> {
    stamp.get(ENDS).or(stamp.get("due"))?.as_datetime().map(|due| (*due).into())
}

/// Whether a stamp lets the record wait at `now`.
pub fn waits(terms: &Terms, now: Moment) -> bool {
    terms.due > Due::On(now) && terms.deadline.is_none_or(|deadline| deadline > now)
}

/// The paths of a layout's stamps.
pub struct Stamps<'a> {
    layout: &'a Layout,
    pub path: &'a str,
}

impl<'a> Stamps<'a> {
    /// `None` for a flat layout, whose documents Dispono never writes to.
    pub fn of(layout: &'a Layout) -> Option<Self> {
        Some(Self { layout, path: layout.stamp()? })
    }

    pub fn indexes(&self) -> Vec<Index> {
        let index =
            |name: &str, paths: [String; 2], only| Index { name: name.into(), paths: paths.into(), only };
        let awaits = self.field("awaits");
        let mut indexes = vec![
            index("dispono_stamps", [awaits.clone(), self.field("due")], self.among(Query::all())),
            index("dispono_stamps_platform", [awaits, self.layout.due().clone()], self.awaiting(PLATFORM)),
        ];
        // A wildcard, since a collection has at most 64 indexes and a schedule any number of events.
        let any_event = self.layout.events.iter().map(|path| [self.field("event"), format!("{path}.$**")]);
        indexes.extend(any_event.map(|paths| index("dispono_stamps_event", paths, self.awaiting(EVENT))));
        indexes
    }

    /// Together, the candidates that have no stamp, or whose wait is over.
    pub fn queries(&self, schedules: &Schedules, now: Moment) -> Vec<Query> {
        let any_stamp = Test::In([DATE, PLATFORM, EVENT, NOTHING].map(Into::into).into());
        let mut queries = vec![
            self.awaiting(DATE).and(&self.field("due"), Test::After(now).negated()),
            self.awaiting(EVENT).and(&self.field("due"), Test::UpTo(now.into())),
            self.awaiting(PLATFORM).and(self.layout.due(), Test::After(now).negated()),
        ];
        if let Some(events) = &self.layout.events {
            for name in &schedules.events {
                let own = name.to_lowercase();
                let others = schedules.awaited_beside(name).into_iter().chain([own.clone()]);
                let awaiting =
                    self.awaiting(EVENT).and_by(&self.field("event"), others.map(|it| either(&own, &it)));
                // One kind at a time is what a wildcard index serves. A null is no event.
                let arrived = |kind| awaiting.clone().and(&format!("{events}.{name}"), Test::Is(kind));
                queries.extend([Kind::Date, Kind::Text, Kind::Number].map(arrived));
            }
        }
        // Last, so that what is stamped meanwhile is not read twice.
        queries.push(self.among(Query::all().and(&self.field("awaits"), any_stamp.negated())));
        queries
    }

    /// Gives each document its new stamp, or takes its stamp off.
    pub async fn write(&self, tx: &dyn Transaction, stamps: Vec<(Id, Option<Document>)>) -> StoreResult<()> {
        let update = |(id, stamp): (Id, _)| match stamp {
            Some(stamp) => (vec![id.into()], Change::setting(doc! { self.path: stamp })),
            None => (vec![id.into()], Change { unset: vec![self.path.into()], ..Change::default() }),
        };
        tx.write(&self.layout.documents, Write::Update(stamps.into_iter().map(update).collect())).await
    }

    /// When the record was due by its `old` stamp.
    pub fn was_due(old: &Document, terms: &Terms) -> Due {
        let date = match old.get_str("awaits") {
            Ok(PLATFORM) => computed(old).max(terms.stored),
            Ok(DATE | EVENT) => computed(old).and_then(|due| Some(due).max(terms.stored)),
            _ => None,
        };
        date.map_or(Due::Never, Due::On)
    }

    fn field(&self, name: &str) -> String {
        format!("{}.{name}", self.path)
    }

    fn awaiting(&self, what: &str) -> Query {
        self.among(Query::by(&self.field("awaits"), [what]))
    }

    fn among(&self, mut query: Query) -> Query {
        query.tests.extend(due::candidates(self.layout).tests);
        query
    }
}
