//! The files that operations write for people.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::base::{Error, Result};

pub fn create_folder(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).map_err(|cause| Error::file(folder, cause))
}

/// A folder that exists is accepted only if it is empty.
pub fn new_folder(folder: &Path) -> Result<()> {
    if fs::read_dir(folder).is_ok_and(|mut files| files.next().is_some()) {
        return Err(Error::file(folder, "the folder is not empty").hint("name a new one"));
    }
    create_folder(folder)
}

/// Returns the paths that it wrote.
pub fn fill_new_folder(folder: &Path, files: &[(impl AsRef<Path>, impl AsRef<[u8]>)]) -> Result<Vec<String>> {
    new_folder(folder)?;
    write_all(folder, files)?;
    Ok(files.iter().map(|(name, _)| folder.join(name).display().to_string()).collect())
}

pub fn write_all(folder: &Path, files: &[(impl AsRef<Path>, impl AsRef<[u8]>)]) -> Result<()> {
    for (name, bytes) in files {
        let path = folder.join(name);
        path.parent().map_or(Ok(()), create_folder)?;
        fs::write(&path, bytes).map_err(|cause| Error::file(&path, cause))?;
    }
    Ok(())
}

/// Replaces the file in one step, since a run may be reading the bundle, and half a schedule is a valid one.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut file = draft(path)?;
    file.write_all(bytes)
        .and_then(|()| Ok(file.persist(path)?))
        .map(drop)
        .map_err(|cause| Error::file(path, cause))
}

/// A file that can take the place of `path` once it is whole.
pub fn draft(path: &Path) -> Result<NamedTempFile> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    create_folder(folder)?;
    let file = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(folder);
    file.map_err(|cause| Error::file(path, cause))
}

/// Where a guest's component goes unless its builder says: beside the `project`, under its name.
pub fn component_beside(project: &Path) -> Result<PathBuf> {
    let named = match project.file_name() {
        Some(_) => project.components().collect(),
        None => project.canonicalize().map_err(|cause| Error::file(project, cause))?,
    };
    Ok(named.with_added_extension("wasm"))
}

/// Keeps a mistyped name from replacing a file that is no HTML page.
pub fn require_a_page(path: &Path) -> Result<()> {
    let is_a_page = path
        .extension()
        .is_some_and(|ending| ["html", "htm"].iter().any(|it| ending.eq_ignore_ascii_case(it)));
    if path.exists() && !is_a_page {
        return Err(Error::file(path, "it exists, and is no HTML page").hint("end the name in `.html`"));
    }
    Ok(())
}
