//! Adding up a record's parts, a row at a time.

use std::collections::HashSet;
use std::sync::Arc;

use bson::Document;
use jiff::tz::TimeZone;

use super::holds::Holds;
use super::parts::{self, PartRow, Parts};
use super::{Layout, Unreadable, spelling};
use crate::base::{Id, is_off};

/// Each decision lists them, and every row of a family could have a hold of its own.
const MOST_HOLDS: usize = 100;

#[derive(Default)]
pub struct Gathering {
    pub parts: Parts,
    /// The [`parts::hash`] of every row so far.
    pub known: HashSet<u64>,
    /// The rows and their keys, each of which a transaction has to write down.
    size: usize,
}

impl Gathering {
    /// `number` is the position of the row's part in the layout.
    pub fn add(&mut self, layout: &Layout, number: usize, fields: &Arc<Document>, zone: &TimeZone) {
        let (part, id, parts) = (&layout.parts[number], Id::of(fields), &mut self.parts);
        let (collection, hash) = (part.collection.clone(), parts::hash(&part.collection, &id));
        if !is_off("holds on a part") && parts.holds.names.len() < MOST_HOLDS {
            parts.holds.add(&Holds::on_row(fields, &part.holds, &collection));
        }
        let mut read = || {
            let date = part.date.as_ref().map(|date| date.require(fields, zone)).transpose()?;
            parts.latest = parts.latest.max(date);
            check_spelling(layout, number, fields)?;
            part.doubt_about(fields).map_or_else(|| layout.keys_in(&part.keys, fields), Err)
        };
        let keys = read().unwrap_or_else(|cause| {
            parts.holds.doubt.get_or_insert(format!("in the row `{id}` of `{collection}`, {cause}"));
            Vec::new()
        });
        if self.known.insert(hash) {
            *parts.counts.entry(collection.clone()).or_default() += 1;
            parts.checksum = parts.checksum.wrapping_add(hash);
            self.size += 1 + keys.len();
        }
        if self.size > layout.largest_family() {
            (parts.is_large, parts.rows) = (true, Vec::new());
        } else {
            parts.rows.push(PartRow {
                part: number,
                collection,
                id,
                fields: fields.clone(),
                keys,
                is_shared: false,
                has_a_later_owner: false,
            });
        }
    }
}

/// With such a field in another spelling, the row's own parts would stay behind, or its family go early.
fn check_spelling(layout: &Layout, number: usize, row: &Document) -> Result<(), Unreadable> {
    let part = &layout.parts[number];
    let links = layout.parts_of(Some(number)).map(|(_, inner)| &inner.link.to);
    links.chain(part.date.iter().flat_map(|date| date.paths())).try_for_each(|path| {
        let spelt = spelling::near_miss(row, path).filter(|spelt| !part.paths.contains(spelt));
        spelt.map_or(Ok(()), |spelt| Err(spelling::misspelt(&spelt, path)))
    })
}
