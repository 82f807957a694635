//! Records with parts.

use bson::oid::ObjectId;
use bson::{DateTime, doc};

use crate::data::rate;
use crate::memory;
use crate::support::{Site, days_ago};

const PARTS: usize = 20;
const ADDED_AT_ONCE: usize = 10_000;

/// A tenth as many records as in the other parts, since each has many rows.
pub fn many(records: usize) -> [f64; 2] {
    against_delete_many(records / 10, PARTS)
}

pub fn one_large(records: usize) -> [f64; 2] {
    against_delete_many(1, 10 * records)
}

/// In rows a second.
fn against_delete_many(records: usize, parts: usize) -> [f64; 2] {
    let (rows, (bare, ids)) = (records * (parts + 1), site(records, parts));
    let floor = rate(rows, || {
        bare.db.delete("messages", doc! { "chat": { "$in": ids } });
        bare.db.delete("chats", doc! { "at": { "$lte": DateTime::now() } });
    });
    drop(bare);
    let (site, _) = site(records, parts);
    let run = rate(rows, || {
        let tally = memory::watch(&site, "run --json", rows).exits(0).tally();
        assert_eq!([&tally["disposed"], &tally["parts"]], [records, records * parts]);
    });
    [run, floor]
}

/// The parts have some 250 bytes each, and those of one record lie apart.
fn site(records: usize, parts: usize) -> (Site, Vec<ObjectId>) {
    let site = Site::mapped(&format!(
        "max_disposals = {records}\n[collections.chats]\ndate = \"at\"\nafter = \"1y\"\n\
         parts = [{{ collection = \"messages\", field = \"chat\", date = \"at\" }}]"
    ));
    let (ids, at) = (Vec::from_iter((0..records).map(|_| ObjectId::new())), days_ago(400));
    site.db.insert("chats", ids.iter().map(|id| doc! { "_id": id, "at": at }));
    for first in (0..records * parts).step_by(ADDED_AT_ONCE) {
        let one = |n: usize| doc! { "chat": ids[n % records], "at": at, "text": format!("{n:0185}") };
        site.db.insert("messages", (first..(records * parts).min(first + ADDED_AT_ONCE)).map(one));
    }
    (site, ids)
}
