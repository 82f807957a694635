//! Reaching a file by its key. No link on the way is followed: it could lead outside, or to a file that
//! another record knows under another key.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{Access, AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;

use crate::content::{Presence, Removal, Revision, Warrant, is_off_limits, is_plain};

const OPEN_FOLDER: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);

/// Goes down from the root by open folders, so that no path can change between check and use.
pub struct Walker {
    root: OwnedFd,
    /// Keys come sorted, so the next one is often in the same folder.
    last: Option<(String, OwnedFd)>,
}

impl Walker {
    pub fn from(root: &Path) -> io::Result<Self> {
        Ok(Self { root: rustix::fs::open(root, OPEN_FOLDER, Mode::empty())?, last: None })
    }

    pub fn open(&mut self, key: &str) -> Result<File, Removal> {
        let (folder, name, _) = self.locate(key)?;
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        Ok(rustix::fs::openat(folder, name, flags, Mode::empty()).map_err(failure)?.into())
    }

    pub fn remove_all(&mut self, warrant: &Warrant) -> io::Result<Vec<Removal>> {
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
        let (folder, name, revision) = self.locate(key)?;
        if !warrant.covers(key, &revision) {
            return Err(Removal::Rewritten);
        }
        if !warrant.is_valid() {
            return Err(Removal::TooLate);
        }
        rustix::fs::unlinkat(folder, name, AtFlags::empty()).map_err(failure)?;
        Ok(Removal::Deleted)
    }

    pub fn look(&mut self, key: &str) -> Presence {
        self.locate(key).map_or_else(Presence::from, |(.., revision)| Presence::There(vec![revision]))
    }

    /// Whether this user may delete in the folder at `path`.
    pub fn check_writing(&mut self, path: &str) -> rustix::io::Result<()> {
        rustix::fs::accessat(self.folder(path)?, ".", Access::WRITE_OK, AtFlags::EACCESS)
    }

    /// The folder, name and revision of the plain file that `key` names.
    pub fn locate<'k>(&mut self, key: &'k str) -> Result<(&OwnedFd, &'k str, Revision), Removal> {
        let refused = |cause: &str| Err(Removal::Refused(cause.to_owned()));
        if !is_plain(key) {
            return refused("the key is not a plain path below the content folder");
        }
        is_off_limits(key).map_or(Ok(()), Err)?;
        let (path, name) = split(key);
        let folder = self.folder(path).map_err(failure)?;
        let found = rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW).map_err(failure)?;
        match FileType::from_raw_mode(found.st_mode) {
            FileType::RegularFile => {
                let stamp = format!("{} {}.{:09}", found.st_size, found.st_mtime, found.st_mtime_nsec);
                Ok((folder, name, Revision { id: String::new(), stamp }))
            }
            FileType::Symlink => refused("it is a link, whose removal would leave the bytes"),
            _ => refused("it is not a file"),
        }
    }

    pub fn folder(&mut self, path: &str) -> rustix::io::Result<&OwnedFd> {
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

pub fn split(key: &str) -> (&str, &str) {
    key.rsplit_once('/').unwrap_or(("", key))
}

pub fn failure(cause: Errno) -> Removal {
    match cause {
        Errno::NOENT => Removal::Absent,
        Errno::LOOP | Errno::NOTDIR => Removal::Refused("its path leads through a link or a file".into()),
        _ => Removal::Refused(io::Error::from(cause).to_string()),
    }
}
