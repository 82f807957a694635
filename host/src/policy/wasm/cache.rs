//! Compiled components are kept between commands. That code is run unchecked, so the cache is used
//! only where nobody else can write to it.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use wasmtime::{Cache, CacheConfig};

const WRITABLE_BY_OTHERS: u32 = 0o022;
const OPEN_TO_OTHERS: u32 = 0o077;
/// As on `/tmp`: others can add names, but not replace ours.
const STICKY: u32 = 0o1000;

/// `None` where there is no safe place outside the `bundle`. Compiling afresh is only slower.
pub fn compile_cache(bundle: Option<&Path>) -> Option<Cache> {
    let named = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let folder = named.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("dispono");
    let existing = folder.ancestors().find_map(|path| path.canonicalize().ok())?;
    // Whoever hands over a bundle must not be able to hand over compiled code with it.
    if bundle.is_some_and(|it| it.canonicalize().map_or(true, |it| existing.starts_with(it))) {
        return None;
    }
    DirBuilder::new().recursive(true).mode(0o700).create(&folder).ok()?;
    let mut config = CacheConfig::new();
    config.with_directory(folder.canonicalize().ok().filter(|folder| is_private(folder))?);
    Cache::new(config).ok()
}

fn is_private(folder: &Path) -> bool {
    let user = rustix::process::geteuid().as_raw();
    let is_safe_parent = |path: &Path| {
        fs::metadata(path).is_ok_and(|it| {
            [0, user].contains(&it.uid()) && (it.mode() & WRITABLE_BY_OTHERS == 0 || it.mode() & STICKY != 0)
        })
    };
    fs::metadata(folder).is_ok_and(|it| it.uid() == user && it.mode() & OPEN_TO_OTHERS == 0)
        && folder.ancestors().skip(1).all(is_safe_parent)
}
