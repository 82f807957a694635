//! The files whose keys start with a prefix.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use walkdir::WalkDir;

use super::walker::{Walker, failure, split};
use crate::content::{Removal, is_plain};

pub fn under(root: &Path, walker: &mut Walker, prefixes: &[String]) -> Vec<Result<Vec<String>, String>> {
    // Prefixes such as `exports/12-` share one folder, which can be large.
    let mut names_in: HashMap<&str, Result<Vec<String>, String>> = HashMap::new();
    let mut all = Vec::new();
    for prefix in prefixes {
        let (path, start) = split(prefix);
        let names = names_in.entry(path).or_insert_with(|| names(root, walker, path, prefix));
        all.push(names.as_ref().map_err(String::clone).and_then(|names| {
            let from = names.partition_point(|name| name.as_str() < start);
            files_below(root, path, names[from..].iter().take_while(|name| name.starts_with(start)))
        }));
    }
    all
}

/// Sorted.
fn names(root: &Path, walker: &mut Walker, path: &str, prefix: &str) -> Result<Vec<String>, String> {
    if prefix.contains('/') && !is_plain(path) {
        return Err("it is not a plain path below the content folder".into());
    }
    match walker.folder(path).map_err(failure) {
        Err(Removal::Refused(cause)) => return Err(cause),
        Err(_) => return Ok(Vec::new()),
        Ok(_) => {}
    }
    let name = |entry: io::Result<std::fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into_owned());
    let names: io::Result<Vec<String>> =
        std::fs::read_dir(root.join(path)).and_then(|entries| entries.map(name).collect());
    let mut names = names.map_err(|cause| cause.to_string())?;
    names.sort();
    Ok(names)
}

/// A link is listed, and never followed.
fn files_below<'a>(
    root: &Path,
    path: &str,
    names: impl Iterator<Item = &'a String>,
) -> Result<Vec<String>, String> {
    let mut keys = Vec::new();
    for entry in names.flat_map(|name| WalkDir::new(root.join(path).join(name)).follow_root_links(false)) {
        let entry = entry.map_err(|cause| cause.to_string())?;
        let key = entry.path().strip_prefix(root).ok().filter(|_| !entry.file_type().is_dir());
        keys.extend(key.map(|key| key.to_string_lossy().into_owned()));
    }
    keys.sort();
    Ok(keys)
}
