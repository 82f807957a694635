//! CSV, with whichever separator gives it a header.

use std::io::Read;

use super::{HEADER_WITHIN_ROWS, Row, best_header};
use crate::error::{Error, Result};
use crate::source::Source;

/// Read after the file's own text. A quote that is never closed swallows it.
const LAST_ROW: &str = "end";

/// As in a spreadsheet.
const MAX_COLUMNS: usize = 16_384;

pub fn rows(source: &Source, known: &[&str]) -> Result<Vec<Row>> {
    let score = |separator: &u8| {
        let top: Vec<Row> = split(&source.text, *separator).take(HEADER_WITHIN_ROWS).collect();
        best_header(&top, known).map(|(score, _)| score)
    };
    // Of equals, the last wins.
    let separator = b"|\t;,".iter().copied().max_by_key(score).unwrap_or(b',');
    let mut rows: Vec<Row> = split(&source.text, separator).collect();
    match rows.pop() {
        Some(last) if last.cells != [LAST_ROW] => {
            let error = Error::input("a double quote is never closed").hint("close it, or remove it");
            Err(source.on_line(last.line, None, error))
        }
        _ => Ok(rows),
    }
}

fn split(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let bytes = text.as_bytes();
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    let mut reader = builder.from_reader(bytes.chain(&b"\n"[..]).chain(LAST_ROW.as_bytes()));
    let (mut record, mut line, mut counted) = (csv::StringRecord::new(), 1, 0);
    let offset = |position: &csv::Position| bytes.len().min(position.byte() as usize);
    let next = move || {
        // Valid text in memory cannot fail to be read.
        reader.read_record(&mut record).ok().filter(|read| *read)?;
        // A record's position is before the empty lines that lead up to it.
        let start = offset(record.position()?);
        let start = start + bytes[start..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
        line += crate::source::line_breaks(&text[counted..start]);
        counted = start;
        let span = Some(start..offset(reader.position()).max(start));
        Some(Row {
            line,
            cells: record.iter().take(MAX_COLUMNS).map(String::from).collect(),
            retyped: Vec::new(),
            span,
        })
    };
    std::iter::from_fn(next).filter_map(Row::trimmed)
}
