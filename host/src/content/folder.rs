//! Content as files in a folder. A key is a path below it, and no link on the way is followed:
//! it could lead outside, or to a file that another record knows under another key.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::path::PathBuf;

use async_trait::async_trait;
use rustix::fs::{AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;

use super::{ContentStore, MARKER, Removal, Warrant};
use crate::error::{Error, Result};

const OPEN_FOLDER: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);

pub struct Folder {
    root: PathBuf,
}

impl Folder {
    pub fn new(root: PathBuf) -> Self {
        Self { root }
    }

    fn open(&self) -> Result<Walker> {
        let root = rustix::fs::open(&self.root, OPEN_FOLDER, Mode::empty());
        Ok(Walker { root: root.map_err(|cause| self.out_of_reach(cause.into()))?, last: None })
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
            let mut file = File::create_new(self.root.join(MARKER))?;
            file.write_all(text.as_bytes())?;
            file.sync_all()?;
            File::open(&self.root)?.sync_all()
        };
        write().map_err(|cause| self.out_of_reach(cause))
    }

    async fn contains(&self, key: &str) -> Result<bool> {
        Ok(self.open()?.locate(key).is_ok())
    }

    async fn destroy(&self, warrant: Warrant) -> Result<Vec<Removal>> {
        let mut walker = self.open()?;
        let removals = tokio::task::spawn_blocking(move || walker.remove_all(&warrant));
        removals.await.map_err(Error::unfinished)?.map_err(|cause| self.out_of_reach(cause))
    }
}

/// Goes down from the root by open folders, so that no path can change between check and use.
struct Walker {
    root: OwnedFd,
    /// Keys come sorted, so the next one is often in the same folder.
    last: Option<(String, OwnedFd)>,
}

impl Walker {
    fn remove_all(&mut self, warrant: &Warrant) -> io::Result<Vec<Removal>> {
        let mut emptier = BTreeSet::new();
        let mut removals = Vec::new();
        for key in warrant.keys() {
            let removal = self.remove(key, warrant).unwrap_or_else(|kept| kept);
            // An absent file may be one whose deletion a crashed run never flushed.
            if matches!(removal, Removal::Deleted | Removal::Absent) {
                emptier.insert(split(key).0);
            }
            removals.push(removal);
        }
        // Without this, a power cut could bring back a file that the log calls destroyed.
        for path in emptier {
            match self.folder(path).and_then(rustix::fs::fsync) {
                // Some network file systems cannot flush a folder, and need not.
                Ok(()) | Err(Errno::NOENT | Errno::INVAL) => {}
                Err(cause) => return Err(cause.into()),
            }
        }
        Ok(removals)
    }

    fn remove(&mut self, key: &str, warrant: &Warrant) -> Result<Removal, Removal> {
        let (folder, name) = self.locate(key)?;
        if !warrant.is_valid() {
            return Err(Removal::TooLate);
        }
        rustix::fs::unlinkat(folder, name, AtFlags::empty()).map_err(failure)?;
        Ok(Removal::Deleted)
    }

    /// The folder and name of the plain file that `key` names.
    fn locate<'k>(&mut self, key: &'k str) -> Result<(&OwnedFd, &'k str), Removal> {
        let refused = |cause: &str| Err(Removal::Refused(cause.to_owned()));
        if key.split('/').any(|part| ["", ".", ".."].contains(&part)) {
            return refused("the key is not a plain path below the content folder");
        }
        if key.eq_ignore_ascii_case(MARKER) {
            return refused("the key is that of Dispono's own marker");
        }
        let (path, name) = split(key);
        let folder = self.folder(path).map_err(failure)?;
        let found = rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW).map_err(failure)?;
        match FileType::from_raw_mode(found.st_mode) {
            FileType::RegularFile => Ok((folder, name)),
            FileType::Symlink => refused("it is a link, whose removal would leave the bytes"),
            _ => refused("it is not a file"),
        }
    }

    fn folder(&mut self, path: &str) -> rustix::io::Result<&OwnedFd> {
        if self.last.as_ref().is_none_or(|(last, _)| last != path) {
            let mut folder = None;
            for name in path.split_terminator('/') {
                let parent = folder.as_ref().unwrap_or(&self.root);
                folder =
                    Some(rustix::fs::openat(parent, name, OPEN_FOLDER | OFlags::NOFOLLOW, Mode::empty())?);
            }
            self.last = folder.map(|folder| (path.to_owned(), folder));
        }
        Ok(self.last.as_ref().map_or(&self.root, |(_, folder)| folder))
    }
}

fn split(key: &str) -> (&str, &str) {
    key.rsplit_once('/').unwrap_or(("", key))
}

fn failure(cause: Errno) -> Removal {
    match cause {
        Errno::NOENT => Removal::Absent,
        Errno::LOOP | Errno::NOTDIR => Removal::Refused("its path leads through a link or a file".into()),
        _ => Removal::Refused(io::Error::from(cause).to_string()),
    }
}
