//! Which files of a folder make a bundle, and their hash.

use std::fs;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use walkdir::{DirEntry, WalkDir};

use crate::base::{Error, Result, Source, read_at_most};

/// Thousands of rules fit.
const MAX_TEXT_MIB: u64 = 4;
/// Some 30,000 rows fit, each with its publisher's words.
pub const MAX_SCHEDULE_MIB: u64 = 16;
/// A component that carries a Python interpreter is under 20 MiB.
const MAX_COMPONENT_MIB: u64 = 128;
/// What editors and merge tools put after the name of a spare copy.
const SPARE_ENDINGS: [&str; 6] = ["~", ".bak", ".orig", ".swp", ".tmp", "#"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Manifest,
    Schedule,
    Cedar,
    Wasm,
}

/// A file that affects decisions. It is read once, so what is hashed is what runs.
#[derive(Debug)]
pub struct BundleFile {
    pub name: String,
    pub bytes: Vec<u8>,
    pub sha256: String,
    pub(super) path: PathBuf,
    pub(super) role: Role,
}

impl BundleFile {
    pub(super) fn source(&self) -> Result<Source> {
        Source::new(&self.path, &self.bytes)
    }
}

/// The bundle's files, sorted by name. What looks like a policy is read or refused, never ignored.
pub fn read(folder: &Path) -> Result<Vec<BundleFile>> {
    fs::read_dir(folder).map_err(|cause| {
        Error::file(folder, cause).hint("a bundle is a folder of `*.cedar` and `*.wasm` policies")
    })?;
    let entries = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name();
    let (mut files, mut spreadsheet) = (Vec::new(), None);
    for entry in entries.into_iter().filter_entry(|entry| !is_set_aside(entry)) {
        let entry = match entry {
            Ok(entry) => entry,
            // An editor's lock is a link that leads nowhere.
            Err(cause) if cause.path().is_some_and(|path| is_litter(&name_of(path))) => continue,
            Err(cause) => return Err(Error::input(cause)),
        };
        let path = entry.path();
        match role_of(path)? {
            Some(role) if entry.depth() == 1 => files.push(load(path, role)?),
            Some(_) => {
                return Err(Error::file(path, "a policy in a subfolder would not be read")
                    .hint(format!("move it into `{}`, or out of the bundle", folder.display())));
            }
            None if entry.depth() == 1 && is_a_spreadsheet_of_schedules(path) => {
                spreadsheet = Some(path.to_owned())
            }
            None => {}
        }
    }
    if let Some(path) = spreadsheet.filter(|_| files.iter().all(|file| file.role != Role::Schedule)) {
        return Err(Error::file(&path, "these schedules would not be read")
            .hint("make a `schedule.csv` of them with `dispono schedule import`, or move the file out of the bundle"));
    }
    for (role, name) in [(Role::Manifest, "bundle.toml"), (Role::Schedule, "schedule.csv")] {
        if files.iter().filter(|file| file.role == role).count() > 1 {
            return Err(Error::file(folder, format!("more than one `{name}`")).hint("merge them into one"));
        }
    }
    Ok(files)
}

/// The digest of what `sha256sum` prints for the files.
pub fn policy_hash<'a>(names_and_digests: impl Iterator<Item = (&'a str, String)>) -> String {
    let lines: String = names_and_digests.map(|(name, digest)| format!("{digest}  {name}\n")).collect();
    format!("sha256:{}", sha256(lines.as_bytes()))
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn is_litter(name: &str) -> bool {
    name.starts_with(".#") || name.starts_with("._") || SPARE_ENDINGS.iter().any(|it| name.ends_with(it))
}

/// Tests, a guest's build output, and hidden folders such as `.git` or a ConfigMap's `..data`.
fn is_set_aside(entry: &DirEntry) -> bool {
    let name = name_of(entry.path()).to_lowercase();
    if entry.file_type().is_dir() {
        name.starts_with('.') || ["tests", "target", "node_modules"].contains(&name.as_str())
    } else {
        is_litter(&name)
    }
}

fn is_a_spreadsheet_of_schedules(path: &Path) -> bool {
    let name = name_of(path).to_lowercase();
    name.contains("schedule") && [".csv", ".tsv", ".xls", ".ods"].iter().any(|ending| name.contains(ending))
}

fn role_of(path: &Path) -> Result<Option<Role>> {
    let name = name_of(path).to_lowercase();
    let Some((_, ending)) = name.rsplit_once('.') else { return Ok(None) };
    let nearly = |typed: &str, meant: &str| strsim::damerau_levenshtein(typed, meant) <= 1;
    let resembles = |meant: &str| nearly(ending, meant) || name.contains(&format!(".{meant}"));
    let misnamed = |rename: &str| {
        Err(Error::file(path, "this file would not be read under its name")
            .hint(format!("rename it to {rename}, or move it out of the bundle")))
    };
    match ending {
        "cedar" => Ok(Some(Role::Cedar)),
        "wasm" => Ok(Some(Role::Wasm)),
        _ if name == "bundle.toml" => Ok(Some(Role::Manifest)),
        _ if name == "schedule.csv" => Ok(Some(Role::Schedule)),
        _ if name.contains(".cedarschema") => Ok(None),
        _ if resembles("cedar") => misnamed("end in `.cedar`"),
        _ if resembles("wasm") => misnamed("end in `.wasm`"),
        _ if nearly(&name, "bundle.toml") || name.starts_with("bundle.toml") => misnamed("`bundle.toml`"),
        _ if nearly(&name, "schedule.csv") || (name.starts_with("schedule") && name.contains(".csv")) => {
            misnamed("`schedule.csv`")
        }
        _ => Ok(None),
    }
}

fn load(path: &Path, role: Role) -> Result<BundleFile> {
    // `sha256sum` would escape these characters, and give another hash.
    let plain = |name: &&str| !name.contains(|c: char| c.is_control() || c == '\\');
    let Some(name) = path.file_name().and_then(|name| name.to_str()).filter(plain) else {
        return Err(
            Error::file(path, "the name has a backslash or an unprintable character").hint("rename the file")
        );
    };
    if !path.is_file() {
        return Err(Error::file(path, "it is not a file").hint("move it out of the bundle"));
    }
    let most = match role {
        Role::Wasm => MAX_COMPONENT_MIB,
        Role::Schedule => MAX_SCHEDULE_MIB,
        Role::Manifest | Role::Cedar => MAX_TEXT_MIB,
    };
    let bytes = read_at_most(path, most)?;
    Ok(BundleFile { name: name.into(), sha256: sha256(&bytes), bytes, path: path.into(), role })
}
