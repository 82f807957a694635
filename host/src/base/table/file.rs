//! The file that a table is in, and how to read it.

use std::path::{Path, PathBuf};

use encoding_rs::Encoding;

use crate::base::error::{Error, Result};
use crate::base::source::{Source, read_at_most};

/// Room for a million rows of events.
pub const MAX_FILE_MIB: u64 = 64;

#[derive(Clone)]
pub struct TableFile {
    pub path: PathBuf,
    /// Which of a workbook's sheets.
    pub sheet: Option<String>,
    /// That of a CSV file with no byte-order mark. By default, UTF-8.
    pub encoding: Option<&'static Encoding>,
}

impl TableFile {
    pub fn at(path: &Path) -> Self {
        Self { path: path.to_owned(), sheet: None, encoding: None }
    }

    pub(super) fn text(&self) -> Result<Source> {
        let (path, bytes) = (&self.path, read_at_most(&self.path, MAX_FILE_MIB)?);
        let hint = "save it as UTF-8, or name its encoding, as in `--encoding windows-1252`";
        let Some(encoding) = self.encoding else {
            return Source::new(path, &bytes).map_err(|error| error.hint(hint));
        };
        match encoding.decode(&bytes) {
            (text, _, false) => Ok(Source::of_text(path, &text)),
            (_, used, true) => Err(Error::file(path, format!("it is not in {}", used.name())).hint(hint)),
        }
    }
}

pub fn is_a_workbook(path: &Path) -> bool {
    ["xlsx", "xlsm"].contains(&ending_of(path).as_str())
}

/// Whether its name is that of a spreadsheet, even of a kind that cannot be read.
pub fn is_a_table(path: &Path) -> bool {
    is_a_workbook(path) || is_of_another_kind(path) || ["csv", "tsv"].contains(&ending_of(path).as_str())
}

pub(super) fn is_of_another_kind(path: &Path) -> bool {
    ["xls", "ods", "numbers"].contains(&ending_of(path).as_str())
}

fn ending_of(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
