//! How entries are stored: as lines of JSON, many to a row. A line's bytes never change, so they
//! can be hashed, and a transaction adds a row or two instead of hundreds.

use std::sync::atomic::{AtomicU32, Ordering};

use bson::{Bson, Document, doc};
use futures_util::{Stream, TryStreamExt, stream};
use serde::Serialize;
use serde_json::Value;

use super::{Actor, Author, Event, Subject};
use crate::record::Moment;
use crate::store::{FORMAT, Index, Query, Store, StoreError, StoreResult, Transaction, Write, check_format};

pub const COLLECTION: &str = "dispono_log";
const RECORDS: &str = "records";
/// One record's history reads whole pages, so they stay small.
const PAGE_BYTES: usize = 256 << 10;

pub fn indexes() -> Vec<Index> {
    vec![Index::on("dispono_records", RECORDS)]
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
}

pub async fn append(tx: &dyn Transaction, author: &Author, at: Moment, events: &[Event]) -> StoreResult<()> {
    static WRITTEN: AtomicU32 = AtomicU32::new(0);
    let Author { run, actor } = author;
    let (mut pages, mut events) = (Vec::new(), events.iter().peekable());
    while events.peek().is_some() {
        let (mut lines, mut records, mut bytes) = (Vec::new(), Vec::new(), 0);
        while let Some(event) = events.next_if(|_| bytes < PAGE_BYTES) {
            let actor = event.is_an_act().then_some(actor);
            let line =
                serde_json::to_string(&Entry { format: FORMAT, at, run, actor, event }).map_err(garbled)?;
            bytes += line.len();
            lines.push(line);
            records.extend(event.subject().map(|subject| subject.id.value().clone()));
        }
        // Sorts by time, and within one millisecond as written.
        let id = format!("{:012x}-{run}-{:08x}", at.millis(), WRITTEN.fetch_add(1, Ordering::Relaxed));
        pages.push(
            doc! { "_id": id, "format": FORMAT, "at": at, "run": run, RECORDS: records, "entries": lines },
        );
    }
    tx.write(COLLECTION, Write::Insert(pages)).await
}

/// Oldest first: every entry, or those about one record.
pub async fn read<'a>(
    store: &'a dyn Store,
    about: Option<&'a Subject>,
) -> StoreResult<impl Stream<Item = StoreResult<Value>> + 'a> {
    let query = about.map_or_else(Query::all, |subject| Query::by(RECORDS, [subject.id.clone()]));
    let pages = store.scan(COLLECTION, query.reading(["format", "entries"]).ordered()).await?;
    let wanted = move |entry: &Value| about.is_none_or(|subject| is_about(entry, subject));
    let entries = pages.and_then(move |page| async move {
        Ok(stream::iter(entries_of(&page)?.into_iter().filter(wanted).map(Ok)))
    });
    Ok(entries.try_flatten())
}

/// In no order: the entries that one command wrote.
pub async fn of_run<'a>(
    store: &'a dyn Store,
    run: &str,
) -> StoreResult<impl Stream<Item = StoreResult<Value>> + 'a> {
    let pages = store.scan(COLLECTION, Query::by("run", [run]).reading(["format", "entries"])).await?;
    Ok(pages.and_then(async |page| Ok(stream::iter(entries_of(&page)?.into_iter().map(Ok)))).try_flatten())
}

fn entries_of(page: &Document) -> StoreResult<Vec<Value>> {
    check_format(COLLECTION, page)?;
    let parse = |line: &Bson| serde_json::from_str(line.as_str().unwrap_or_default()).map_err(garbled);
    page.get_array("entries")?.iter().map(parse).collect()
}

fn is_about(entry: &Value, subject: &Subject) -> bool {
    let id = entry.get("id").and_then(|id| Bson::try_from(id.clone()).ok());
    entry["collection"] == subject.collection && id.is_some_and(|id| crate::record::Id::new(id) == subject.id)
}

fn garbled(cause: serde_json::Error) -> StoreError {
    StoreError::Unavailable(format!("an entry of the log is garbled: {cause}"))
}
