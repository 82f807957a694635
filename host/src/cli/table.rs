//! The flags of every command that reads a spreadsheet.

use std::path::PathBuf;

use clap::Args;
use encoding_rs::Encoding;

use crate::base::table::TableFile;

/// The command must have an argument `file`.
#[derive(Args)]
pub struct TableFlags {
    /// The sheet, where a workbook has more than one such table
    #[arg(long, requires = "file", value_name = "NAME")]
    sheet: Option<String>,
    /// That of a CSV file that is not UTF-8, such as windows-1252 or shift_jis
    #[arg(long, requires = "file", value_name = "NAME", value_parser = encoding)]
    encoding: Option<&'static Encoding>,
}

impl TableFlags {
    pub fn of(self, path: PathBuf) -> TableFile {
        TableFile { path, sheet: self.sheet, encoding: self.encoding }
    }

    pub fn of_any(self, path: Option<PathBuf>) -> Option<TableFile> {
        path.map(|path| self.of(path))
    }
}

fn encoding(name: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(name.as_bytes())
        .ok_or("write a name such as windows-1252, iso-8859-2, macintosh, shift_jis or utf-16")
}
