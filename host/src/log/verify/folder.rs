//! Checking an export, with no database.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use super::{Check, Verification};
use crate::base::{Error, Result};
use crate::content::Location;
use crate::log::export::{ABOUT, About, ENTRIES, LEAVES};
use crate::log::keyring::Keyring;
use crate::log::published::{LATEST, Published};
use crate::store::FORMAT;

/// No stored entry is longer, so a longer line is cut here, and fails.
const MAX_ENTRY_BYTES: u64 = 17 << 20;

/// The checkpoints in a folder, each with its place in words.
pub async fn checkpoints_in(folder: &Path) -> Result<Vec<(String, String)>> {
    let Some(writer) = Location::Folder(folder.into()).file_writer() else { return Ok(Vec::new()) };
    placed(&Published(writer)).await
}

pub async fn placed(published: &Published) -> Result<Vec<(String, String)>> {
    Ok(published
        .all()
        .await?
        .into_iter()
        .map(|(path, note)| (format!("`{}`", published.0.place(&path)), note))
        .collect())
}

/// `others` are checkpoints from elsewhere. Only they can show that an export is not the whole log.
pub async fn verify(
    folder: &Path,
    key: &str,
    others: Vec<(String, String)>,
    progress: &dyn Fn(u64),
) -> Result<Verification> {
    let about =
        std::fs::read(folder.join(ABOUT)).ok().and_then(|bytes| serde_json::from_slice::<About>(&bytes).ok());
    let about = about.filter(|about| about.format == FORMAT).ok_or_else(|| {
        Error::file(folder, format!("it has no `{ABOUT}` that this release can read"))
            .hint("name a folder from `dispono log export`")
    })?;
    let mut all = checkpoints_in(folder).await?;
    let own = all.pop_if(|_| folder.join(LATEST).exists());
    let mut check = Check::start(&Keyring::new(key, &about.handovers), own, [all, others].concat())?;

    let path = folder.join(ENTRIES);
    let mut file =
        BufReader::with_capacity(1 << 20, File::open(&path).map_err(|cause| Error::file(&path, cause))?);
    let mut line = Vec::new();
    while file
        .by_ref()
        .take(MAX_ENTRY_BYTES)
        .read_until(b'\n', &mut line)
        .map_err(|cause| Error::file(&path, cause))?
        > 0
    {
        // No entry ends in white space, so line ends that a copy has converted do no harm.
        check.add(line.trim_ascii_end())?;
        line.clear();
        if check.entries() % 10_000 == 0 {
            progress(check.entries());
        }
    }
    check.finish(async || Ok(File::open(folder.join(LEAVES)).ok())).await
}
