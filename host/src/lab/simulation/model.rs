//! What is true of each record, by the platform's own account. It shares no code with the phases.

use std::collections::BTreeSet;

pub const CLASSES: [&str; 3] = ["invoice", "memo", "deed"];
/// Each with the classes that it lets go. The last one fails on memos.
pub const POLICIES: [(&str, &[&str]); 3] = [
    (r#"permit (principal, action, resource) when { resource.class != "deed" };"#, &["invoice", "memo"]),
    (
        r#"permit (principal, action, resource) when { ["memo", "deed"].contains(resource.class) };"#,
        &["memo", "deed"],
    ),
    (
        r#"permit (principal, action, resource);
        forbid (principal, action, resource) when { resource.class == "memo" && 9223372036854775807 + 1 < 0 };"#,
        &["invoice", "deed"],
    ),
];

#[derive(Debug, Default)]
pub struct Model {
    pub records: Vec<Record>,
    pub held_dossiers: [bool; 2],
    pub memos_are_held: bool,
    /// Keys with a reference whose version is still to come.
    pub uploading: Vec<&'static str>,
    /// Keys whose count has been too low.
    pub drifted: BTreeSet<&'static str>,
    pub steps: u64,
    pub marks: u64,
    pub brake_is_latched: bool,
}

#[derive(Debug, Default)]
pub struct Record {
    pub class: &'static str,
    pub action: &'static str,
    pub title: i32,
    pub due: Due,
    pub dossier: usize,
    /// Each with its object's key, and its rendition's.
    pub versions: Vec<(&'static str, Option<String>)>,
    pub has_own_hold: bool,
    pub has_registered_hold: bool,
    /// The step since which it has been held without a break.
    pub held_since: Option<u64>,
    pub seen: Seen,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Due {
    #[default]
    Unreadable,
    At(i64),
}

/// How far the store says that a record has come.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Seen {
    #[default]
    Kept,
    Marked {
        at: i64,
        versions: usize,
    },
    Claimed,
    Disposed,
}

impl Record {
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.versions.iter().flat_map(|(key, rendition)| [Some(*key), rendition.as_deref()]).flatten()
    }

    pub fn names(&self, key: &str) -> bool {
        self.keys().any(|own| own == key)
    }

    pub fn survives(&self) -> bool {
        matches!(self.seen, Seen::Kept | Seen::Marked { .. })
    }
}

impl Model {
    pub fn id(n: usize) -> String {
        format!("r{n}")
    }

    pub fn is_held(&self, record: &Record) -> bool {
        record.has_own_hold
            || record.has_registered_hold
            || self.held_dossiers[record.dossier]
            || (self.memos_are_held && record.class == "memo")
    }

    pub fn note_holds(&mut self) {
        for n in 0..self.records.len() {
            let since = self.records[n].held_since.unwrap_or(self.steps);
            self.records[n].held_since = self.is_held(&self.records[n]).then_some(since);
        }
    }

    /// The promise that destroying it would break, if any.
    pub fn objection(&self, record: &Record, policy: usize, now: i64) -> Option<&'static str> {
        match record.due {
            _ if self.is_held(record) => Some("a hold wins"),
            Due::At(due) if due > now => Some("never early"),
            Due::At(_) if record.action == "destroy" && POLICIES[policy].1.contains(&record.class) => None,
            _ => Some("doubt keeps"),
        }
    }

    pub fn living_renditions(&self) -> Vec<String> {
        let survivors = self.records.iter().filter(|record| record.survives());
        survivors.flat_map(|record| &record.versions).filter_map(|(_, rendition)| rendition.clone()).collect()
    }
}
