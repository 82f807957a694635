//! xlsx, read a cell at a time: one stray cell in a far corner would make a grid of billions.

use std::error::Error as StdError;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use calamine::{DataRef, Dimensions, Reader, SheetType, Xlsx};

use super::header::Names;
use super::{Row, rounded};
use crate::base::error::{Error, Result, quoted};
use crate::base::source::Source;

/// The limit for a workbook's XML, and again for its cells, which can repeat one shared text.
const MAX_UNPACKED_MIB: usize = 256;

/// In a cell that is formatted as a date, `2024` shows as a day in 1905. 0 and 1 are placeholders.
const YEARS_AND_COUNTS: std::ops::Range<f64> = 2.0..2200.0;

type Attempt<T> = std::result::Result<T, Box<dyn StdError>>;

struct Workbook {
    file: Xlsx<BufReader<File>>,
    /// The bytes that cells may still take.
    room: usize,
}

/// The rows of the named sheet, or of the only one that has a header.
pub fn rows(path: &Path, sheet: Option<&str>, names: &Names) -> Result<Vec<Row>> {
    let unreadable = |cause| Error::file(path, cause).hint("save it again as xlsx, or as CSV in UTF-8");
    let mut workbook = Workbook::open(path).map_err(unreadable)?;
    let all = workbook.file.sheets_metadata().iter().filter(|it| it.typ == SheetType::WorkSheet);
    let all: Vec<String> = all.map(|sheet| sheet.name.clone()).collect();
    let mut sheets = Vec::new();
    for name in all.iter().filter(|name| sheet.is_none_or(|it| it.to_lowercase() == name.to_lowercase())) {
        let rows = workbook.read(name).map_err(unreadable)?;
        sheets.push((names.best(&rows).map_or(0, |(score, _)| score), name, rows));
    }
    // One known name on a cover page is chance.
    let enough = sheets.iter().map(|(score, ..)| *score).max().unwrap_or(0).min(2);
    sheets.retain(|(score, ..)| *score >= enough);
    let which = |cause| Error::file(path, cause).hint(format!("name one with `--sheet`: {}", quoted(&all)));
    let (_, name, mut rows) = sheets.pop().ok_or_else(|| which("there is no such sheet"))?;
    if !sheets.is_empty() && enough > 0 {
        return Err(which("more than one sheet has such a table"));
    }
    if let Some(line) = workbook.line_without_a_value(name).map_err(unreadable)? {
        let error = Error::input("a cell has an error, or a formula whose result was not saved");
        return Err(Source::named(path).on_line(line, None, error.hint("put a value in it, and save again")));
    }
    workbook.fill_merged(name, &mut rows).map_err(unreadable)?;
    Ok(rows)
}

impl Workbook {
    fn open(path: &Path) -> Attempt<Self> {
        let file = || File::open(path).map(BufReader::new);
        let mut archive =
            zip::ZipArchive::new(file()?).map_err(|_| "it is not an xlsx file, or has a password")?;
        let sizes = (0..archive.len()).map(|n| archive.by_index_raw(n).map_or(u64::MAX, |part| part.size()));
        let room = MAX_UNPACKED_MIB << 20;
        if sizes.fold(0, u64::saturating_add) > room as u64 {
            return Err(too_large());
        }
        Ok(Self { file: Xlsx::new(file()?)?, room })
    }

    fn read(&mut self, sheet: &str) -> Attempt<Vec<Row>> {
        let (mut cells, mut rows) = (self.file.worksheet_cells_reader(sheet)?, Vec::<Row>::new());
        while let Some((cell, style)) = cells.next_cell_with_style_id()? {
            let (line, column) = (cell.get_position().0 as usize + 1, cell.get_position().1 as usize);
            let format = cells.styles().get(style).and_then(|style| style.number_format.as_ref());
            let (text, is_retyped) =
                text_of(cell.get_value(), format.map_or("General", |it| &it.format_code));
            if !text.is_empty() {
                let mut row = rows.pop_if(|last| last.line == line).unwrap_or(Row { line, ..Row::default() });
                put(&mut row, column, text, is_retyped, &mut self.room)?;
                rows.push(row);
            }
        }
        Ok(rows.into_iter().filter_map(Row::trimmed).collect())
    }

    /// Finds a cell whose value was not saved, since it would be mistaken for an empty one.
    fn line_without_a_value(&mut self, sheet: &str) -> Attempt<Option<usize>> {
        let mut cells = self.file.worksheet_cells_reader(sheet)?;
        while let Some(cell) = cells.next_cell_with_formula()? {
            if matches!((&cell.value, &cell.formula), (DataRef::Error(_), _) | (DataRef::Empty, Some(_))) {
                return Ok(Some(cell.pos.0 as usize + 1));
            }
        }
        Ok(None)
    }

    /// A merged cell is stored in its first row only, but applies to each.
    fn fill_merged(&mut self, sheet: &str, rows: &mut [Row]) -> Attempt<()> {
        for Dimensions { start, end } in self.file.merge_cells_by_sheet_name(sheet)? {
            let (first, last, column) = (start.0 as usize + 1, end.0 as usize + 1, start.1 as usize);
            let Ok(top) = rows.binary_search_by_key(&first, |row| row.line) else { continue };
            let (text, is_retyped) = (rows[top].cell(column).to_owned(), rows[top].retyped.contains(&column));
            for row in rows[top + 1..].iter_mut().take_while(|row| row.line <= last) {
                put(row, column, text.clone(), is_retyped, &mut self.room)?;
            }
        }
        Ok(())
    }
}

fn put(row: &mut Row, column: usize, text: String, is_retyped: bool, room: &mut usize) -> Attempt<()> {
    let width = row.cells.len().max(column + 1);
    let bytes = text.len() + (width - row.cells.len()).max(1) * size_of::<String>();
    *room = room.checked_sub(bytes).ok_or_else(too_large)?;
    row.cells.resize(width, String::new());
    row.cells[column] = text;
    row.retyped.extend(is_retyped.then_some(column));
    Ok(())
}

/// A cell's text, and whether the sheet may show it in another way.
fn text_of(value: &DataRef, format: &str) -> (String, bool) {
    match value {
        DataRef::DateTime(at) if at.is_duration() || YEARS_AND_COUNTS.contains(&at.as_f64()) => {
            (at.as_f64().to_string(), true)
        }
        DataRef::DateTime(at) => {
            let (year, month, day, hour, minute, second, _) = at.to_ymd_hms_milli();
            let time = format!("T{hour:02}:{minute:02}:{second:02}");
            (format!("{year:04}-{month:02}-{day:02}{}", time.trim_start_matches("T00:00:00")), true)
        }
        DataRef::Float(number) if number.fract() != 0.0 || rounded::is_too_long(&number.to_string()) => {
            (number.to_string(), true)
        }
        DataRef::Float(number) if format.chars().all(|c| c == '0') => {
            (format!("{number:00$}", format.len()), false)
        }
        DataRef::Float(number) => {
            (number.to_string(), !["General", "@"].iter().any(|it| it.eq_ignore_ascii_case(format)))
        }
        other => (calamine::Data::from(other.clone()).to_string(), false),
    }
}

fn too_large() -> Box<dyn StdError> {
    format!("unpacked, it is larger than {MAX_UNPACKED_MIB} MiB").into()
}
