//! Which records awaited approval or were to go at one time, in order, so that a page of them can be found without
//! deciding them all. It only says where to look: each page is decided afresh.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound;

use super::queue_filter::{Filter, admits};
use crate::base::{Id, Moment};
use crate::decide::Case;
use crate::ledger::lookup::Found;
use crate::policy::{Outcome, sha256};

/// Where a record stands in the order. It stays the same from one index to the next, so an address can hold it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    due: i64,
    digest: u64,
}

/// What the filters ask about. Many records have the same.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Kind {
    /// `None` once it neither waits nor is to go. Empty if it is to go.
    roles: Option<Vec<String>>,
    class: String,
    schedules: Vec<String>,
}

#[derive(Default)]
pub struct QueueIndex {
    records: BTreeMap<Place, (Found, usize)>,
    /// Each with how many records have it.
    kinds: Vec<(Kind, u64)>,
    positions: HashMap<Kind, usize>,
}

/// Which records of the index are wanted.
#[derive(Clone, Copy)]
pub enum Wanted<'a> {
    Waiting(&'a Filter),
    Going,
}

impl Place {
    pub fn parse(text: &str) -> Option<Self> {
        let (due, digest) = text.split_once('.')?;
        Some(Self { due: due.parse().ok()?, digest: u64::from_str_radix(digest, 16).ok()? })
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{:x}", self.due, self.digest)
    }
}

impl Wanted<'_> {
    fn admits(self, kind: &Kind) -> bool {
        match (self, &kind.roles) {
            (_, None) => false,
            (Self::Going, Some(roles)) => roles.is_empty(),
            (Self::Waiting(filter), Some(roles)) => {
                roles.iter().any(|role| admits(&filter.roles, role))
                    && admits(&filter.classes, &kind.class)
                    && (filter.schedules.is_empty()
                        || kind.schedules.iter().any(|id| admits(&filter.schedules, id)))
            }
        }
    }
}

impl QueueIndex {
    /// `layout` is the position of its layout.
    pub fn add(&mut self, layout: usize, case: &Case) {
        let Some(kind) = kind_of(case).filter(|it| it.roles.is_some()) else { return };
        let digest = sha256(&[&layout.to_be_bytes(), case.id.bytes()].concat());
        // An address holds it, and a due date could betray a private one.
        let due = case.decision.due.filter(|_| case.reading.terms.as_ref().is_some_and(|it| !it.is_private));
        let place = Place {
            due: due.map_or(0, Moment::millis),
            digest: u64::from_str_radix(&digest[..16], 16).unwrap_or(0),
        };
        let kind = self.count_one(kind);
        if let Some((_, earlier)) = self.records.insert(place, ((layout, case.id.clone()), kind)) {
            self.kinds[earlier].1 -= 1;
        }
    }

    /// Notes how the record at `place` stands now. Without a `case`, it is no longer due.
    pub fn correct(&mut self, place: Place, case: Option<&Case>) {
        let Some(old) = self.records.get(&place).map(|it| it.1) else { return };
        self.kinds[old].1 -= 1;
        let new = self
            .count_one(case.and_then(kind_of).unwrap_or(Kind { roles: None, ..self.kinds[old].0.clone() }));
        self.records.entry(place).and_modify(|it| it.1 = new);
    }

    pub fn next(&self, wanted: Wanted, after: Option<Place>, most: usize) -> Vec<(Place, usize, Id)> {
        let is_wanted =
            Vec::from_iter(self.kinds.iter().map(|(kind, count)| *count > 0 && wanted.admits(kind)));
        let start = after.map_or(Bound::Unbounded, Bound::Excluded);
        let all = self.records.range((start, Bound::Unbounded)).take(if is_wanted.contains(&true) {
            usize::MAX
        } else {
            0
        });
        all.filter(|(_, it)| is_wanted[it.1])
            .take(most)
            .map(|(place, ((layout, id), _))| (*place, *layout, id.clone()))
            .collect()
    }

    pub fn count(&self, wanted: Wanted) -> u64 {
        self.kinds.iter().filter(|(kind, _)| wanted.admits(kind)).map(|it| it.1).sum()
    }

    /// The roles, the classes and the schedules of those that are `wanted`.
    pub fn names(&self, wanted: Wanted) -> Filter {
        let kinds =
            || self.kinds.iter().filter(|(kind, count)| *count > 0 && wanted.admits(kind)).map(|it| &it.0);
        Filter {
            roles: kinds().flat_map(|it| it.roles.iter().flatten()).cloned().collect(),
            classes: kinds().map(|it| it.class.clone()).collect(),
            schedules: BTreeSet::from_iter(kinds().flat_map(|it| &it.schedules).cloned()),
        }
    }

    /// Changes whenever those that are `wanted` do.
    pub fn fingerprint(&self, wanted: Wanted) -> u64 {
        self.next(wanted, None, usize::MAX).iter().fold(0, |all, (place, ..)| all ^ place.digest)
    }

    fn count_one(&mut self, kind: Kind) -> usize {
        let position = *self.positions.entry(kind.clone()).or_insert(self.kinds.len());
        self.kinds.extend((position == self.kinds.len()).then_some((kind, 0)));
        self.kinds[position].1 += 1;
        position
    }
}

fn kind_of(case: &Case) -> Option<Kind> {
    let facts = case.reading.facts.as_ref().ok()?;
    let roles = (case.decision.outcome <= Outcome::NeedsApproval).then(|| case.decision.roles.clone());
    Some(Kind { roles, class: facts.class.clone(), schedules: facts.schedules.clone() })
}
