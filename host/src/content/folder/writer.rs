//! Writing files to a folder.

use std::io::{self, ErrorKind};
use std::path::Path;

use async_trait::async_trait;
use futures_util::TryStreamExt;
use tempfile::NamedTempFile;
use tokio::fs::{self, File};
use tokio::io::AsyncWriteExt;

use super::{Folder, chunks_of, draft_in};
use crate::base::{Error, Result};
use crate::content::{Chunks, ContentStore, FileWriter};

/// Files are written here first, so that a crash leaves no stray one among the others.
const DRAFTS: &str = ".drafts";

#[async_trait]
impl FileWriter for Folder {
    fn place(&self, path: &str) -> String {
        let path = self.root.join(path);
        std::path::absolute(&path).unwrap_or(path).display().to_string()
    }

    async fn put(&self, path: &str, mut chunks: Chunks<'_>) -> Result<()> {
        let failed = |cause: io::Error| {
            let error = Error::input(format!("cannot write `{}`: {cause}", self.place(path)));
            if cause.kind() == ErrorKind::FileTooLarge { error } else { error.midway() }
        };
        // Not its parents: a root that is missing may be one that is not mounted.
        let drafts = self.root.join(DRAFTS);
        fs::create_dir(&drafts)
            .await
            .or_else(|cause| if drafts.is_dir() { Ok(()) } else { Err(cause) })
            .map_err(failed)?;
        let (file, draft) = locked_draft_in(&drafts).map_err(failed)?.into_parts();
        let mut file = File::from_std(file);
        while let Some(chunk) = chunks.try_next().await? {
            file.write_all(&chunk).await.map_err(failed)?;
        }
        let settle = async {
            file.flush().await?;
            file.sync_all().await?;
            let folder = Path::new(path).parent().unwrap_or(Path::new(""));
            fs::create_dir_all(self.root.join(folder)).await?;
            draft.persist(self.root.join(path))?;
            for folder in folder.ancestors() {
                // Some network file systems cannot flush a folder, and need not.
                let flushed = File::open(self.root.join(folder)).await?.sync_all().await;
                flushed.or_else(
                    |cause| if cause.kind() == ErrorKind::InvalidInput { Ok(()) } else { Err(cause) },
                )?;
            }
            Ok(())
        };
        settle.await.map_err(failed)
    }

    async fn remove_drafts(&self) -> Result<()> {
        let drafts = self.root.join(DRAFTS);
        let remove = || -> io::Result<()> {
            for entry in std::fs::read_dir(&drafts)? {
                let path = entry?.path();
                let removed = std::fs::File::open(&path).and_then(|file| {
                    if file.try_lock().is_ok() { std::fs::remove_file(&path) } else { Ok(()) }
                });
                unless_gone(removed)?;
            }
            Ok(())
        };
        unless_gone(remove())
            .map_err(|cause| Error::unfinished(format!("cannot empty `{}`: {cause}", self.place(DRAFTS))))
    }

    async fn list(&self, folder: &str) -> Result<Vec<String>> {
        if !self.root.exists() {
            return Ok(Vec::new());
        }
        self.under(&[folder.to_owned()]).await?.pop().unwrap_or(Ok(Vec::new())).map_err(Error::unfinished)
    }

    async fn get<'a>(&'a self, path: &str) -> Result<Option<Chunks<'a>>> {
        match File::open(self.root.join(path)).await {
            Ok(file) => Ok(Some(chunks_of(file, self.place(path)))),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(Error::unfinished(format!("cannot read `{}`: {cause}", self.place(path)))),
        }
    }
}

/// The lock ends with its process, and so tells other workers that the draft is in use.
fn locked_draft_in(folder: &Path) -> io::Result<NamedTempFile> {
    loop {
        let draft = draft_in(folder)?;
        // Where the file system has no locks, no worker can take one to remove the draft either.
        if draft.as_file().lock().is_err() || draft.path().try_exists()? {
            return Ok(draft);
        }
    }
}

fn unless_gone(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|cause| if cause.kind() == ErrorKind::NotFound { Ok(()) } else { Err(cause) })
}
