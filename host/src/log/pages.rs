//! How entries are stored: as lines of JSON, many to a row, compressed. A line's bytes never change, so they
//! can be hashed, and a transaction adds a row or two instead of hundreds.

use std::io::Read;
use std::sync::atomic::{AtomicU32, Ordering};

use bson::spec::BinarySubtype;
use bson::{Binary, Document, doc};
use futures_util::TryStreamExt;
use rand_core::{OsRng, RngCore};
use serde::Serialize;

use super::{Author, Event};
use crate::base::{Actor, Id, Moment, value};
use crate::store::{
    self, Change, FORMAT, Index, Query, Store, StoreError, StoreResult, Test, Transaction, Write, atomically,
    format_up_to,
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
/// Even where it does not compress, a page with such an entry fits in a row.
const MAX_ENTRY_BYTES: usize = 14 << 20;
/// A page of format 1 has a list of lines in [`PLAIN`]. One of format 2 has them in [`COMPRESSED`].
const PAGE_FORMAT: i32 = 2;
const PLAIN: &str = "entries";
const COMPRESSED: &str = "zstd";
/// What must be read of a page for its lines.
pub const WITH_LINES: [&str; 4] = ["format", POSITION, PLAIN, COMPRESSED];
/// Higher levels take several times as long, and gain next to nothing on entries that are so alike.
const ZSTD_LEVEL: i32 = 1;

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
    at: &'a str,
    run: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    actor: Option<&'a Actor>,
    #[serde(flatten)]
    event: &'a Event,
    /// A proof has the hashes of its entries' neighbours, which could otherwise be guessed.
    salt: &'a str,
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
    let (time, mut in_hex) = (at.to_string(), vec![0; 2 * salts.len()]);
    hex::encode_to_slice(salts, &mut in_hex).map_err(garbled)?;
    let (mut ids, mut pages, mut events) =
        (Vec::new(), Vec::new(), events.iter().zip(in_hex.chunks(2 * SALT_BYTES)).peekable());
    while events.peek().is_some() {
        let (mut text, mut records) = (Vec::new(), Vec::new());
        while let Some((event, salt)) = events.next_if(|_| text.len() < PAGE_BYTES) {
            let (actor, start) = (event.is_an_act().then_some(actor), text.len());
            let entry = Entry {
                format: FORMAT,
                at: &time,
                run,
                actor,
                event,
                salt: str::from_utf8(salt).map_err(garbled)?,
            };
            serde_json::to_writer(&mut text, &entry).map_err(garbled)?;
            if text.len() - start > MAX_ENTRY_BYTES {
                return Err(StoreError::TooLarge);
            }
            text.push(b'\n');
            records.extend(event.subject().map(|subject| subject.id.value().clone()));
        }
        records.dedup();
        let bytes = zstd::bulk::compress(&text, ZSTD_LEVEL).map_err(garbled)?;
        // Sorts by time, and within one millisecond as written.
        let id = format!("{:012x}-{run}-{:08x}", at.millis(), WRITTEN.fetch_add(1, Ordering::Relaxed));
        pages.push(doc! {
            "_id": &id, "format": PAGE_FORMAT, "at": at, "run": run, RECORDS: records,
            COMPRESSED: Binary { subtype: BinarySubtype::Generic, bytes }, PENDING: true,
        });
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

pub fn lines(page: &Document) -> StoreResult<Vec<String>> {
    let lines = lines_as_found(page);
    check_lines(page, &lines).map(|()| lines)
}

/// Whether `lines`, as they were found, are those of a sound page.
pub fn check_lines(page: &Document, lines: &[String]) -> StoreResult<()> {
    format_up_to(PAGE_FORMAT.into(), COLLECTION, page)?;
    let is_sound = !lines.is_empty() && !lines.iter().any(|line| line.is_empty() || line.contains('\n'));
    if is_sound { Ok(()) } else { Err(garbled(Id::of(page))) }
}

/// Whatever is there, for a check that must go on where a page is damaged.
pub fn lines_as_found(page: &Document) -> Vec<String> {
    if page.get("format").and_then(value::whole) == Some(1) {
        let lines = page.get_array(PLAIN).into_iter().flatten();
        return lines.map(|line| line.as_str().unwrap_or_default().to_owned()).collect();
    }
    let text = page.get_binary_generic(COMPRESSED).ok().and_then(|bytes| {
        let most = (PAGE_BYTES + MAX_ENTRY_BYTES + 1) as u64;
        std::io::read_to_string(zstd::Decoder::with_buffer(&bytes[..]).ok()?.take(most)).ok()
    });
    text.iter()
        .flat_map(|text| text.split_terminator('\n'))
        .take(MOST_ENTRIES as usize + 1)
        .map(String::from)
        .collect()
}

/// The sealed pages that have any of the entries `first` to `last`, by id, each with its position.
pub async fn covering(reader: &dyn store::Read, first: u64, last: u64) -> StoreResult<Vec<(u64, Id)>> {
    let near = Query::all()
        .and(POSITION, Test::AtLeast(first.saturating_sub(MOST_ENTRIES) as i64))
        .and(POSITION, Test::UpTo((last as i64).into()));
    let found = reader.find(COLLECTION, &near.reading([POSITION])).await?;
    let mut pages = Vec::from_iter(found.iter().filter_map(|page| Some((position(page)?, Id::of(page)))));
    pages.sort_by_key(|(position, _)| *position);
    Ok(pages.split_off(pages.partition_point(|(position, _)| *position <= first).saturating_sub(1)))
}

pub fn garbled(cause: impl std::fmt::Display) -> StoreError {
    StoreError::Unavailable(format!("an entry of the log is garbled: {cause}"))
}
