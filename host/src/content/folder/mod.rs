//! Content as files in a folder. A key is a path below it.

mod listing;
mod walker;
mod writer;

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use futures_util::{StreamExt, stream};
use rustix::io::Errno;
use tempfile::NamedTempFile;
use tokio::io::AsyncReadExt;

use self::walker::Walker;
use super::{Chunks, ContentStore, MARKER, Presence, Removal, Revision, Warrant, is_plain};
use crate::base::{Error, Result};

const CHUNK_BYTES: usize = 256 << 10;

pub struct Folder {
    root: PathBuf,
}

impl Folder {
    pub fn new(root: PathBuf) -> Self {
        Self { root }
    }

    fn open(&self) -> Result<Walker> {
        Walker::from(&self.root).map_err(|cause| self.out_of_reach(cause))
    }

    fn file(&self, key: &str) -> Result<Option<File>> {
        match self.open()?.open(key) {
            Err(Removal::Refused(cause)) => Err(unreadable(key, &cause)),
            file => Ok(file.ok()),
        }
    }

    fn out_of_reach(&self, cause: io::Error) -> Error {
        Error::unfinished(format!("the content folder `{}` is out of reach: {cause}", self.location()))
            .hint("check that it is mounted, and `url` under `[content]`")
    }
}

#[async_trait]
impl ContentStore for Folder {
    fn location(&self) -> String {
        self.root.display().to_string()
    }

    async fn marker(&self) -> Result<Option<String>> {
        self.open()?;
        match fs::read_to_string(self.root.join(MARKER)) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            text => text.map(Some).map_err(|cause| self.out_of_reach(cause)),
        }
    }

    async fn leave_marker(&self, text: &str) -> Result<()> {
        let write = || {
            let mut file = draft_in(&self.root)?;
            file.write_all(text.as_bytes())?;
            file.as_file().sync_all()?;
            file.persist_noclobber(self.root.join(MARKER))?;
            File::open(&self.root)?.sync_all()
        };
        write().map_err(|cause| self.out_of_reach(cause))
    }

    async fn contains(&self, key: &str) -> Result<bool> {
        Ok(self.open()?.locate(key).is_ok())
    }

    async fn look(&self, keys: &[&str]) -> Result<Vec<Presence>> {
        let (mut walker, keys) = (self.open()?, Vec::from_iter(keys.iter().map(ToString::to_string)));
        let looks = tokio::task::spawn_blocking(move || keys.iter().map(|key| walker.look(key)).collect());
        looks.await.map_err(Error::unfinished)
    }

    async fn read_only(&self, keys: &[&str]) -> Result<Vec<String>> {
        let (mut walker, mut is_closed) = (self.open()?, HashMap::new());
        let is_read_only = |key: &&&str| {
            let path = walker::split(key).0;
            let check =
                || matches!(walker.check_writing(path), Err(Errno::ACCESS | Errno::PERM | Errno::ROFS));
            is_plain(key) && *is_closed.entry(path.to_owned()).or_insert_with(check)
        };
        Ok(keys.iter().filter(is_read_only).map(ToString::to_string).collect())
    }

    async fn revisions(&self, key: &str) -> Result<Vec<Revision>> {
        match self.open()?.look(key) {
            Presence::There(revisions) => Ok(revisions),
            Presence::Absent => Ok(Vec::new()),
            Presence::Undeletable(cause) => Err(unreadable(key, &cause)),
        }
    }

    async fn read<'a>(&'a self, key: &str, _: &Revision) -> Result<Chunks<'a>> {
        let file = self.file(key)?.ok_or_else(|| Error::input(format!("`{key}` is missing")))?;
        Ok(chunks_of(file.into(), key.to_owned()))
    }

    async fn under(&self, prefixes: &[String]) -> Result<Vec<Result<Vec<String>, String>>> {
        let (root, mut walker, prefixes) = (self.root.clone(), self.open()?, prefixes.to_vec());
        tokio::task::spawn_blocking(move || listing::under(&root, &mut walker, &prefixes))
            .await
            .map_err(Error::unfinished)
    }

    async fn destroy(&self, warrant: Warrant) -> Result<Vec<Removal>> {
        let mut walker = self.open()?;
        let removals = tokio::task::spawn_blocking(move || walker.remove_all(&warrant));
        removals.await.map_err(Error::unfinished)?.map_err(|cause| self.out_of_reach(cause))
    }
}

fn unreadable(key: &str, cause: &str) -> Error {
    Error::input(format!("`{key}` cannot be read: {cause}"))
}

/// As readable as any new file, where a temporary one would be private.
fn draft_in(folder: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(folder)
}

fn chunks_of(file: tokio::fs::File, name: String) -> Chunks<'static> {
    let next = async |(mut file, name): (tokio::fs::File, String)| {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        let read = file.read_buf(&mut chunk).await;
        let length = read.map_err(|cause| Error::input(format!("`{name}` cannot be read: {cause}")))?;
        Ok((length > 0).then_some((chunk, (file, name))))
    };
    stream::try_unfold((file, name), next).boxed()
}
