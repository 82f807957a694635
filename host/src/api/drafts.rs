//! An author's own copy of the bundle, to change and to try. No run ever reads it.

pub use crate::schedule::cells::COLUMNS;
pub use crate::schedule::import::rows::ScheduleRow;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;
use zip::write::SimpleFileOptions;

use super::files;
use super::schedules::fiscal_year_beside;
use super::session::Session;
use crate::base::table::{self, Table, TableFile};
use crate::base::{Error, Result, Source};
use crate::policy::{MAX_SCHEDULE_MIB, is_litter, sha256};
use crate::schedule::import::rows;
use crate::store::Access;

/// Keeps one person from filling the disk.
const MOST_FILES: usize = 200;
const SCHEDULE: &str = "schedule.csv";

pub struct Draft {
    /// It also has what is no part of the bundle: an uploaded sheet, and its wording table.
    folder: PathBuf,
}

impl Draft {
    /// Starts it from the bundle in force, unless `drafts` has one of that `owner` already.
    pub async fn open(session: &Session, drafts: &Path, owner: &str) -> Result<Self> {
        let draft = Self { folder: drafts.join(sha256(owner.as_bytes())) };
        if !draft.bundle().exists() {
            let (hash, mut all) = in_force(session).await?;
            let tests = session.config()?.policies.join("tests");
            for name in names_in(&tests) {
                all.push((
                    format!("tests/{name}"),
                    fs::read(tests.join(&name)).map_err(|cause| Error::file(&tests, cause))?,
                ));
            }
            let unfinished = draft.folder.join("unfinished");
            files::write_all(&unfinished, &all)?;
            files::replace(&draft.folder.join("base"), hash.as_bytes())?;
            fs::rename(&unfinished, draft.bundle()).map_err(|cause| Error::file(&unfinished, cause))?;
        }
        Ok(draft)
    }

    pub fn bundle(&self) -> PathBuf {
        self.folder.join("policies")
    }

    pub fn schedule(&self) -> PathBuf {
        let spelt = self.names().into_iter().find(|name| name.eq_ignore_ascii_case(SCHEDULE));
        self.bundle().join(spelt.as_deref().unwrap_or(SCHEDULE))
    }

    pub fn wording(&self) -> PathBuf {
        self.folder.join("wording.csv")
    }

    pub fn names(&self) -> Vec<String> {
        names_in(&self.bundle())
    }

    /// Whether the bundle in force is no longer the one from which it was started.
    pub async fn is_outdated(&self, session: &Session) -> Result<bool> {
        let (config, store) = session.open(Access::Read).await?;
        Ok(fs::read(self.folder.join("base")).unwrap_or_default()
            != session.bundle(&config, &*store).await?.hash.as_bytes())
    }

    /// Empty for a file that is not there yet.
    pub fn text(&self, name: &str) -> Result<String> {
        let path = self.path_of(name)?;
        Ok(if path.exists() {
            Source::read(&path, MAX_SCHEDULE_MIB)?.text.to_string()
        } else {
            String::new()
        })
    }

    /// An empty `text` removes the file. It is saved even if it has errors.
    pub fn save(&self, name: &str, text: &str) -> Result<()> {
        let path = self.path_of(name)?;
        match (text.trim().is_empty(), path.exists()) {
            (true, true) => fs::remove_file(&path).map_err(|cause| Error::file(&path, cause)),
            (true, false) => Ok(()),
            (false, false) if self.names().len() >= MOST_FILES => {
                Err(Error::input(format!("a draft has at most {MOST_FILES} files")))
            }
            // A browser sends every line break as CRLF, which would change the policy hash.
            (false, _) => files::replace(&path, text.replace("\r\n", "\n").as_bytes()),
        }
    }

    pub fn rows(&self) -> Result<Vec<ScheduleRow>> {
        rows::all(&self.schedule(), fiscal_year_beside(&self.schedule()))
    }

    /// `row` is its number and its id so far. Without one, it is added.
    pub fn set_row(&self, row: Option<(usize, &str)>, values: &[(&str, &str)]) -> Result<()> {
        let path = self.schedule();
        files::replace(&path, &rows::with_row(&path, row, values, fiscal_year_beside(&path))?)
    }

    /// Keeps a publisher's sheet, until the next one. Its `name` says which kind of file it is.
    pub fn keep_sheet(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let folder = self.folder.join("sheet");
        fs::remove_dir_all(&folder).ok();
        let ending = Path::new(name)
            .extension()
            .filter(|_| table::is_a_table(name.as_ref()))
            .unwrap_or("csv".as_ref());
        files::replace(&folder.join("sheet").with_extension(ending), bytes)
    }

    pub fn sheet(&self) -> Result<PathBuf> {
        let folder = self.folder.join("sheet");
        names_in(&folder)
            .pop()
            .map(|name| folder.join(name))
            .ok_or_else(|| Error::input("choose a file first"))
    }

    /// Each phrase of the wording table that has a meaning, with that meaning.
    pub fn meanings(&self) -> Result<Vec<[String; 2]>> {
        let read = |table: Table| {
            table
                .rows
                .iter()
                .map(|row| [0, 1].map(|at| row.cell(at).to_owned()))
                .filter(|it| !it[1].is_empty())
                .collect()
        };
        if self.wording().exists() {
            Table::open(&TableFile::at(&self.wording()), &["phrase", "means"]).map(read)
        } else {
            Ok(Vec::new())
        }
    }

    pub fn set_meanings(&self, lines: &[[&str; 2]]) -> Result<()> {
        let filled = lines.iter().filter(|[_, means]| !means.trim().is_empty());
        files::replace(&self.wording(), &table::to_csv([&["phrase", "means"]].into_iter().chain(filled))?)
    }

    /// The bundle, in a folder `policies`.
    pub fn zipped(&self) -> Result<Vec<u8>> {
        let write = || {
            let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
            for name in self.names() {
                archive.start_file(format!("policies/{name}"), SimpleFileOptions::default())?;
                archive.write_all(&fs::read(self.bundle().join(name))?)?;
            }
            zip::result::ZipResult::Ok(archive.finish()?.into_inner())
        };
        write().map_err(Error::unfinished)
    }

    /// A copy of the bundle in force, to compare with.
    pub async fn beside_the_one_in_force(&self, session: &Session) -> Result<tempfile::TempDir> {
        let copy = tempfile::tempdir().map_err(Error::unfinished)?;
        files::write_all(copy.path(), &in_force(session).await?.1).map(|()| copy)
    }

    pub fn discard(self) -> Result<()> {
        fs::remove_dir_all(&self.folder).map_err(|cause| Error::file(&self.folder, cause))
    }

    fn path_of(&self, name: &str) -> Result<PathBuf> {
        let wrong = || {
            Error::input(format!("`{name:.80}` cannot be edited here")).hint(
                "name a file such as `rules.cedar`, `bundle.toml` or `tests/cases.toml`, in plain letters",
            )
        };
        let is_plain = |it: &str| {
            it.len() <= 100
                && !it.starts_with('.')
                && it.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let is_allowed = is_text(name)
            && (is_plain(name.strip_prefix("tests/").unwrap_or(name))
                || self.names().iter().any(|it| it == name));
        is_allowed.then(|| self.bundle().join(name)).ok_or_else(wrong)
    }
}

/// Whether a file of that name can be edited as text.
pub fn is_text(name: &str) -> bool {
    let name = name.to_lowercase();
    match name.strip_prefix("tests/") {
        Some(case) => case.ends_with(".toml") || case.ends_with(".csv"),
        None => name.ends_with(".cedar") || ["bundle.toml", SCHEDULE].contains(&name.as_str()),
    }
}

/// The headings of a sheet, and the first cell under each that has anything.
pub fn headings(file: &TableFile) -> Result<Vec<[String; 2]>> {
    let table = Table::open(file, &[])?;
    let first =
        |at| table.rows.iter().map(|row| row.cell(at)).find(|cell| !cell.is_empty()).unwrap_or_default();
    let named = table.header.cells.iter().enumerate().filter(|(_, heading)| !heading.is_empty());
    Ok(named.map(|(at, heading)| [heading.clone(), format!("{:.100}", first(at))]).collect())
}

async fn in_force(session: &Session) -> Result<(String, Vec<(String, Vec<u8>)>)> {
    let (config, store) = session.open(Access::Read).await?;
    let bundle = session.bundle(&config, &*store).await?;
    Ok((bundle.hash.to_string(), bundle.files.iter().map(|it| (it.name.clone(), it.bytes.clone())).collect()))
}

/// The files below `folder`, by their paths from it.
fn names_in(folder: &Path) -> Vec<String> {
    let files = WalkDir::new(folder)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .filter(|it| it.file_type().is_file());
    let files = files.filter(|it| !is_litter(&it.file_name().to_string_lossy()));
    files.filter_map(|it| Some(it.path().strip_prefix(folder).ok()?.to_str()?.to_owned())).collect()
}
