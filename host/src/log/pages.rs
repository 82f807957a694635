//! How entries are stored: as lines of JSON, many to a row. A line's bytes never change, so they
//! can be hashed, and a transaction adds a row or two instead of hundreds.

use std::sync::atomic::{AtomicU32, Ordering};

use bson::{Bson, Document, doc};
use futures_util::TryStreamExt;
use rand_core::{OsRng, RngCore};
use serde::Serialize;

use super::{Author, Event};
use crate::base::{Actor, Id, Moment, value};
use crate::store::{
    Change, FORMAT, Index, Query, Store, StoreError, StoreResult, Test, Transaction, Write, atomically,
    check_format,
};

pub const COLLECTION: &str = "dispono_log";
pub const RECORDS: &str = "records";
/// Of a page's first entry, once it is sealed.
pub const POSITION: &str = "position";
/// True until then.
pub const PENDING: &str = "pending";
/// One record's history reads whole pages, so they stay small.
const PAGE_BYTES: usize = 256 << 10;
/// No entry is shorter than 64 bytes.
pub const MOST_ENTRIES: u64 = PAGE_BYTES as u64 / 64;
const SALT_BYTES: usize = 12;

pub fn indexes() -> Vec<Index> {
    vec![
        Index::on("dispono_records", RECORDS),
        Index::on("dispono_run", "run"),
        Index::on("dispono_position", POSITION),
        Index::on("dispono_pending", PENDING).only(pending()),
    ]
}

pub fn pending() -> Query {
    Query::by(PENDING, [true])
}

/// In the order of the tree.
pub fn sealed() -> Query {
    Query::all().and(POSITION, Test::AtLeast(0)).ordered_by(POSITION)
}

/// Neither sealed nor waiting to be.
pub fn adrift() -> Query {
    Query::all().and(POSITION, Test::AtLeast(0).negated()).and(PENDING, Test::In(vec![true.into()]).negated())
}

#[derive(Serialize)]
struct Entry<'a> {
    format: i32,
    at: Moment,
    run: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    actor: Option<&'a Actor>,
    #[serde(flatten)]
    event: &'a Event,
    /// A proof has the hashes of its entries' neighbours, which could otherwise be guessed.
    salt: String,
}

/// Returns the ids of the new pages.
pub async fn append(
    tx: &dyn Transaction,
    author: &Author,
    at: Moment,
    events: &[Event],
) -> StoreResult<Vec<String>> {
    static WRITTEN: AtomicU32 = AtomicU32::new(0);
    let (Author { run, actor }, mut salts) = (author, vec![0; SALT_BYTES * events.len()]);
    OsRng.try_fill_bytes(&mut salts).map_err(|cause| StoreError::Unavailable(cause.to_string()))?;
    let (mut ids, mut pages, mut events) =
        (Vec::new(), Vec::new(), events.iter().zip(salts.chunks(SALT_BYTES)).peekable());
    while events.peek().is_some() {
        let (mut lines, mut records, mut bytes) = (Vec::new(), Vec::new(), 0);
        while let Some((event, salt)) = events.next_if(|_| bytes < PAGE_BYTES) {
            let actor = event.is_an_act().then_some(actor);
            let entry = Entry { format: FORMAT, at, run, actor, event, salt: hex::encode(salt) };
            let line = serde_json::to_string(&entry).map_err(garbled)?;
            bytes += line.len();
            lines.push(line);
            records.extend(event.subject().map(|subject| subject.id.value().clone()));
        }
        // Sorts by time, and within one millisecond as written.
        let id = format!("{:012x}-{run}-{:08x}", at.millis(), WRITTEN.fetch_add(1, Ordering::Relaxed));
        pages.push(doc! { "_id": &id, "format": FORMAT, "at": at, "run": run, RECORDS: records, "entries": lines, PENDING: true });
        ids.push(id);
    }
    tx.write(COLLECTION, Write::Insert(pages)).await.map(|()| ids)
}

/// Has the next seal take in the pages from before there were seals.
pub async fn adopt_the_unsealed(store: &dyn Store) -> StoreResult<()> {
    let mut pages =
        store.scan(COLLECTION, adrift().ids_only()).await?.map_ok(|page| Id::of(&page)).try_chunks(32);
    while let Some(ids) = pages.try_next().await.map_err(|failure| failure.1)? {
        let change = Change { set: doc! { PENDING: true }, ..Change::default() };
        // Another worker may have adopted and sealed them since the scan.
        let still_adrift = adrift().and_by("_id", ids).ids_only();
        atomically(store, async |tx| {
            let ids =
                tx.find(COLLECTION, &still_adrift).await?.iter().map(|page| Id::of(page).into()).collect();
            tx.write(COLLECTION, Write::Update(vec![(ids, change.clone())])).await
        })
        .await?;
    }
    Ok(())
}

pub fn position(page: &Document) -> Option<u64> {
    page.get(POSITION).and_then(value::whole)?.try_into().ok()
}

pub fn lines(page: &Document) -> StoreResult<Vec<&str>> {
    check_format(COLLECTION, page)?;
    let lines: Option<Vec<&str>> =
        page.get_array("entries").ok().and_then(|all| all.iter().map(Bson::as_str).collect());
    lines
        .filter(|lines| !lines.is_empty() && !lines.iter().any(|line| line.contains('\n')))
        .ok_or_else(|| garbled(Id::of(page)))
}

/// Whatever is there, for a check that must go on where a page is damaged.
pub fn lines_as_found(page: &Document) -> impl Iterator<Item = &str> {
    page.get_array("entries").into_iter().flatten().map(|line| line.as_str().unwrap_or_default())
}

pub fn garbled(cause: impl std::fmt::Display) -> StoreError {
    StoreError::Unavailable(format!("an entry of the log is garbled: {cause}"))
}
