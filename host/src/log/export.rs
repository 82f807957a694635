//! The sealed log as a folder of plain files.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};

use super::hashes::{BLOCK, Hashes};
use super::notary::LogSettings;
use super::pages;
use super::published::{LATEST, PUBLIC_KEY};
use super::tree::Head;
use crate::base::{Error, Result};
use crate::store::{FORMAT, Scan, Test};

pub const ABOUT: &str = "export.json";
pub const ENTRIES: &str = "entries.jsonl";
/// Only for saying where the entries differ from what was signed.
pub const LEAVES: &str = "hashes";

#[derive(Serialize, Deserialize)]
pub struct About {
    pub format: i32,
    pub handovers: Vec<String>,
}

/// Copies what is there, right or wrong. Returns the number of entries.
pub async fn write(
    store: &dyn Scan,
    settings: &LogSettings,
    folder: &Path,
    progress: &dyn Fn(u64),
) -> Result<u64> {
    let unsealed = || Error::input("the log has never been sealed").hint("run `dispono init`");
    // The published ones first, so that none is newer than the head.
    let published = settings.published(Head::read(store).await?.as_ref())?.all().await?;
    let head = Head::read(store).await?.ok_or_else(unsealed)?;
    let size = head.size();
    let failed = |cause: io::Error| Error::file(folder, cause).midway();

    let (mut file, mut count) = (BufWriter::new(File::create_new(folder.join(ENTRIES)).map_err(failed)?), 0);
    let query = pages::sealed().and(pages::POSITION, Test::AtLeast(size as i64).negated());
    let mut rows = store.scan(pages::COLLECTION, query.reading(pages::WITH_LINES)).await?;
    while let Some(page) = rows.try_next().await? {
        for line in pages::lines_as_found(&page) {
            writeln!(file, "{line}").map_err(failed)?;
            count += 1;
        }
        progress(count);
    }
    file.flush().map_err(failed)?;
    copy_leaves(store, &head, &File::create_new(folder.join(LEAVES)).map_err(failed)?).await?;

    let about = serde_json::json!(About { format: FORMAT, handovers: head.handovers });
    let own = [(LATEST, head.checkpoint), (PUBLIC_KEY, head.key + "\n"), (ABOUT, format!("{about:#}\n"))];
    for (name, text) in published.into_iter().chain(own.map(|(name, text)| (name.to_owned(), text))) {
        let path = folder.join(name);
        fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(path, text)).map_err(failed)?;
    }
    Ok(count)
}

/// Writes the leaf hashes that were signed, as far as the store still shows them. Returns the position of the
/// first block whose entries are not the ones that were signed, if it ends there.
pub async fn copy_leaves(store: &dyn Scan, head: &Head, file: &File) -> Result<Option<u64>> {
    let (mut hashes, mut file, size) = (Hashes::of(head), BufWriter::new(file), head.size());
    let mut damaged = None;
    for first in (0..size).step_by(BLOCK as usize) {
        let Some(leaves) = hashes.leaves_of_block(store, first, size).await? else {
            damaged = Some(first);
            break;
        };
        leaves.iter().try_for_each(|leaf| file.write_all(&leaf.0)).map_err(Error::unfinished)?;
    }
    file.flush().map(|()| damaged).map_err(Error::unfinished)
}
