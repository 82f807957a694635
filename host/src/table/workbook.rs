//! xlsx, read a cell at a time: one stray cell in a far corner would make a grid of billions.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use calamine::{DataRef, Reader, Xlsx};

use super::{Row, best_header};
use crate::error::{Error, Result, quoted};

/// For its XML, and again for its cells, which can repeat one shared text.
const MAX_UNPACKED_MIB: usize = 256;

type Workbook = Xlsx<BufReader<File>>;

/// The rows of the named sheet, or of the only one with the best header.
pub fn rows(path: &Path, sheet: Option<&str>, known: &[&str]) -> Result<Vec<Row>> {
    let unreadable =
        |cause: String| Error::file(path, cause).hint("save it again as xlsx, or as CSV in UTF-8");
    let mut workbook = open(path).map_err(unreadable)?;
    let names = workbook.sheet_names();
    let mut room = MAX_UNPACKED_MIB << 20;
    let mut sheets = Vec::new();
    for name in
        names.iter().filter(|name| sheet.is_none_or(|sheet| sheet.to_lowercase() == name.to_lowercase()))
    {
        let rows = read(&mut workbook, name, &mut room).map_err(unreadable)?;
        sheets.push((best_header(&rows, known).map(|(score, _)| score), name, rows));
    }
    let best = sheets.iter().map(|(score, ..)| *score).max().flatten();
    sheets.retain(|(score, ..)| *score == best);
    match (sheets.pop(), sheets.is_empty() || best.is_none()) {
        (Some((.., rows)), true) => Ok(rows),
        (found, _) => {
            let cause = if found.is_some() {
                "more than one sheet has such a table"
            } else {
                "there is no such sheet"
            };
            Err(Error::file(path, cause).hint(format!("name one with `--sheet`: {}", quoted(&names))))
        }
    }
}

fn open(path: &Path) -> Result<Workbook, String> {
    let file = || File::open(path).map(BufReader::new).map_err(|cause| cause.to_string());
    let mut archive =
        zip::ZipArchive::new(file()?).map_err(|_| "it is not an xlsx file, or has a password")?;
    let sizes =
        (0..archive.len()).map(|part| archive.by_index_raw(part).map_or(u64::MAX, |part| part.size()));
    if sizes.fold(0, u64::saturating_add) > (MAX_UNPACKED_MIB as u64) << 20 {
        return Err(too_large());
    }
    Xlsx::new(file()?).map_err(|cause| cause.to_string())
}

fn read(workbook: &mut Workbook, sheet: &str, room: &mut usize) -> Result<Vec<Row>, String> {
    let mut cells = workbook.worksheet_cells_reader(sheet).map_err(|cause| cause.to_string())?;
    let mut rows: Vec<Row> = Vec::new();
    while let Some(cell) = cells.next_cell().map_err(|cause| cause.to_string())? {
        let (line, column) = (cell.get_position().0 as usize + 1, cell.get_position().1 as usize);
        let (text, is_retyped) = text_of(cell.get_value());
        if text.is_empty() {
            continue;
        }
        let mut row = rows.pop_if(|last| last.line == line).unwrap_or(Row { line, ..Row::default() });
        let width = row.cells.len().max(column + 1);
        let bytes = text.len() + (width - row.cells.len()) * size_of::<String>();
        *room = room.checked_sub(bytes).ok_or_else(too_large)?;
        row.cells.resize(width, String::new());
        row.cells[column] = text;
        row.retyped.extend(is_retyped.then_some(column));
        rows.push(row);
    }
    Ok(rows.into_iter().filter_map(Row::trimmed).collect())
}

fn text_of(value: &DataRef) -> (String, bool) {
    match value {
        DataRef::DateTime(at) => match at.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, 0) => (format!("{year:04}-{month:02}-{day:02}"), true),
            (year, month, day, hour, minute, second, _) => {
                (format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}"), true)
            }
        },
        DataRef::Float(number) => (number.to_string(), number.fract() != 0.0),
        other => (calamine::Data::from(other.clone()).to_string(), false),
    }
}

fn too_large() -> String {
    format!("unpacked, it is larger than {MAX_UNPACKED_MIB} MiB")
}
