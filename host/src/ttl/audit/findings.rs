//! Counting what is wrong, in memory that does not grow with the count.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::base::{Id, Moment};

/// Enough to see a pattern, and to fit on a line or two.
const MOST_IDS: usize = 5;

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Kind {
    /// Programs rely on this name, so it must not change.
    #[serde(rename = "finding")]
    pub name: &'static str,
    pub reason: &'static str,
    pub remedy: &'static str,
}

#[derive(Default, Serialize)]
pub struct Occurrences {
    pub count: u64,
    pub ids: Vec<Id>,
    /// The first expiry among them, if they expire.
    pub earliest: Option<Moment>,
}

impl Occurrences {
    pub fn add(&mut self, id: impl FnOnce() -> Id, expiry: Option<Moment>) {
        self.count += 1;
        if self.ids.len() < MOST_IDS {
            self.ids.push(id());
        }
        self.earliest = self.earliest.into_iter().chain(expiry).min();
    }
}

pub struct Finding {
    pub kind: &'static Kind,
    pub occurrences: Occurrences,
}

impl Finding {
    /// One that is about the set-up, and no record in particular.
    pub fn of_set_up(kind: &'static Kind) -> Self {
        Self { kind, occurrences: Occurrences { count: 1, ..Occurrences::default() } }
    }
}

#[derive(Default)]
pub struct Findings(BTreeMap<&'static Kind, Occurrences>);

impl Findings {
    pub fn add(&mut self, kind: &'static Kind, id: impl FnOnce() -> Id, expiry: Option<Moment>) {
        self.0.entry(kind).or_default().add(id, expiry);
    }

    pub fn into_list(self) -> Vec<Finding> {
        self.0.into_iter().map(|(kind, occurrences)| Finding { kind, occurrences }).collect()
    }
}
