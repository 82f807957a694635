//! The answer to a request to be forgotten. It names no record, no hold and no other person.

use std::collections::{BTreeMap, BTreeSet};

use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use crate::base::{Moment, Result};
use crate::decide::standing::{Kind, Standing};
use crate::ledger::erasures::{Request, State};
use crate::record::Layout;

/// The records of one collection that stand alike. The serialised form is part of `--json`.
#[derive(Serialize, JsonSchema)]
pub struct Group {
    pub collection: String,
    #[schemars(with = "String")]
    pub standing: Kind,
    pub records: u64,
    pub fields: BTreeSet<String>,
    pub why: Option<String>,
    /// Each is the latest among the records.
    pub at: Option<Moment>,
    pub until: Option<Moment>,
}

pub fn grouped(standings: &[Standing]) -> Vec<Group> {
    let mut groups = BTreeMap::new();
    for it in standings {
        let group =
            groups.entry((it.standing, &it.collection, &it.why, it.until.is_some())).or_insert_with(|| {
                Group {
                    collection: it.collection.clone(),
                    standing: it.standing,
                    records: 0,
                    fields: BTreeSet::new(),
                    why: it.why.clone(),
                    at: None,
                    until: None,
                }
            });
        group.fields.extend(it.fields.iter().cloned());
        (group.records, group.at, group.until) =
            (group.records + 1, group.at.max(it.at), group.until.max(it.until));
    }
    groups.into_values().collect()
}

pub fn page(
    request: &Request,
    groups: &[Group],
    layouts: &[Layout],
    (now, zone): (Moment, &TimeZone),
) -> Result<String> {
    let day = |at: Moment| at.local(zone).strftime("%-d %B %Y").to_string();
    let those = |kinds: &[Kind]| {
        let row = |it: &Group| {
            let mut row = json!(it);
            (row["at"], row["until"]) = (json!(it.at.map(day)), json!(it.until.map(day)));
            row
        };
        Vec::from_iter(groups.iter().filter(|it| kinds.contains(&it.standing)).map(row))
    };
    let is_redacted = |layout: &&Layout| {
        groups.iter().any(|it| it.collection == layout.documents && it.standing == Kind::Redacted)
    };
    let copies = layouts
        .iter()
        .filter(is_redacted)
        .flat_map(|it| it.derived.iter().map(|it| &it.name).chain(it.plugins.iter().map(|it| &it.name)));
    let waiting = those(&[Kind::Unfinished, Kind::ToDestroy, Kind::ToRedact, Kind::InReview, Kind::InDoubt]);
    super::render(
        "erasure.html",
        json!({
            "id": request.id, "today": day(now), "received": day(request.received_at.into()), "later": request.later,
            "cancelled": request.state == State::Cancelled,
            "destroyed": those(&[Kind::Destroyed, Kind::Transferred, Kind::Gone]), "redacted": those(&[Kind::Redacted]),
            "waiting": waiting, "kept": those(&[Kind::Kept, Kind::Cancelled]), "copies": Vec::from_iter(copies),
        }),
    )
}
