//! CSV, with whichever separator gives it a header.

use std::io::Read;

use super::Row;
use super::header::{Names, WITHIN_ROWS};
use crate::base::error::{Error, Result};
use crate::base::source::Source;

/// The most columns that a spreadsheet has.
const MAX_COLUMNS: usize = 16_384;
/// The most rows that a spreadsheet has. However short, each takes over 100 bytes of memory.
const MAX_ROWS: usize = 1 << 20;
/// However short, each takes some 40 bytes.
const MAX_CELLS: usize = 5_000_000;
/// The parser takes eight bytes for each separator in a row.
const MAX_ROW_MIB: u64 = 4;

pub fn rows(source: &Source, names: &Names) -> Result<Vec<Row>> {
    let score = |separator: &u8| {
        let top = split(&source.text, *separator).map_while(Result::ok).filter_map(Row::trimmed);
        names.best(&Vec::from_iter(top.take(WITHIN_ROWS))).map(|(score, _)| score)
    };
    // Of equals, the last wins.
    let separator = b"|\t;,".iter().copied().max_by_key(score).unwrap_or(b',');
    let (mut rows, mut cells) = (Vec::new(), 0);
    for row in split(&source.text, separator) {
        let row = row.map_err(|line| {
            let error = Error::input(format!("a row may have at most {MAX_ROW_MIB} MiB"));
            source.on_line(line, None, error.hint("look for a double quote that is never closed"))
        })?;
        // An open quote swallows rows up to the next one, and the parser lets that pass.
        let text = row.span.clone().map_or("", |span| &source.text[span]);
        let is_whole = |cell: &String| text.contains(&format!("\"{}\"", cell.replace('"', "\"\"")));
        if !row.cells.iter().filter(|cell| cell.contains(['\n', '\r'])).all(is_whole) {
            let error = Error::input("a double quote is never closed").hint("close it, or remove it");
            return Err(source.on_line(row.line, None, error));
        }
        let Some(row) = row.trimmed() else { continue };
        cells += row.cells.len();
        if rows.len() >= MAX_ROWS || cells > MAX_CELLS {
            let error =
                Error::input(format!("a file may have at most {MAX_ROWS} rows and {MAX_CELLS} cells"));
            return Err(source.on_line(row.line, None, error.hint("split it into smaller ones")));
        }
        rows.push(row);
    }
    Ok(rows)
}

/// An error is the line of a row that is too long.
fn split(text: &str, separator: u8) -> impl Iterator<Item = Result<Row, usize>> {
    let bytes = text.as_bytes();
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    // With a last line break, a quote that is left open always takes one in.
    let mut reader = builder.from_reader(bytes.chain(&b"\n"[..]).take(0));
    let (mut record, mut line, mut counted) = (csv::StringRecord::new(), 1, 0);
    let offset = |position: &csv::Position| bytes.len().min(position.byte() as usize);
    let next = move || {
        // A record's position is before the empty lines that lead up to it.
        let start = offset(reader.position());
        let start = start + bytes[start..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
        line += crate::base::line_breaks(&text[counted..start]);
        counted = start;
        let empty_lines = start - offset(reader.position());
        reader.get_mut().set_limit((MAX_ROW_MIB << 20) + empty_lines as u64);
        let read = reader.read_record(&mut record);
        if reader.get_ref().limit() == 0 {
            return Some(Err(line));
        }
        // Valid text in memory cannot fail to be read.
        read.ok().filter(|read| *read)?;
        let span = Some(start..offset(reader.position()).max(start));
        Some(Ok(Row {
            line,
            cells: record.iter().take(MAX_COLUMNS).map(String::from).collect(),
            retyped: Vec::new(),
            span,
        }))
    };
    std::iter::from_fn(next)
}
