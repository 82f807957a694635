//! Components that were built before their source last changed.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::policy::is_litter;

const BUILD_OUTPUT: [&str; 3] = ["target", "node_modules", "__pycache__"];
const SOURCE_ENDINGS: [&str; 6] = ["rs", "toml", "py", "js", "mjs", "ts"];

/// A source file of the project that lies beside `component` under its name, if one is newer than it.
pub fn newer_source(component: &Path) -> Option<PathBuf> {
    let changed = |path: &Path| path.metadata().and_then(|it| it.modified()).ok();
    let built = changed(component)?;
    let is_own = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        !name.starts_with('.') && !is_litter(&name) && !BUILD_OUTPUT.contains(&&*name)
    };
    let is_source =
        |path: &Path| path.extension().is_some_and(|own| SOURCE_ENDINGS.iter().any(|it| own == *it));
    let entries = WalkDir::new(component.with_extension("")).sort_by_file_name().into_iter();
    let mut paths = entries.filter_entry(is_own).flatten().map(DirEntry::into_path);
    paths.find(|path| is_source(path) && changed(path) > Some(built))
}
