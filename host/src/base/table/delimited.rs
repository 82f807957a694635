//! CSV, with whichever separator gives it a header.

use std::io::Read;

use super::Row;
use super::header::{Names, WITHIN_ROWS};
use crate::base::error::{Error, Result};
use crate::base::source::Source;

/// The most columns that a spreadsheet has.
const MAX_COLUMNS: usize = 16_384;

pub fn rows(source: &Source, names: &Names) -> Result<Vec<Row>> {
    let score = |separator: &u8| {
        let top: Vec<Row> =
            split(&source.text, *separator).filter_map(Row::trimmed).take(WITHIN_ROWS).collect();
        names.best(&top).map(|(score, _)| score)
    };
    // Of equals, the last wins.
    let separator = b"|\t;,".iter().copied().max_by_key(score).unwrap_or(b',');
    let mut rows = Vec::new();
    for row in split(&source.text, separator) {
        // An open quote swallows rows up to the next one, and the parser lets that pass.
        let text = row.span.clone().map_or("", |span| &source.text[span]);
        let is_whole = |cell: &String| text.contains(&format!("\"{}\"", cell.replace('"', "\"\"")));
        if !row.cells.iter().filter(|cell| cell.contains(['\n', '\r'])).all(is_whole) {
            let error = Error::input("a double quote is never closed").hint("close it, or remove it");
            return Err(source.on_line(row.line, None, error));
        }
        rows.extend(row.trimmed());
    }
    Ok(rows)
}

fn split(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let bytes = text.as_bytes();
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    // With a last line break, a quote that is left open always takes one in.
    let mut reader = builder.from_reader(bytes.chain(&b"\n"[..]));
    let (mut record, mut line, mut counted) = (csv::StringRecord::new(), 1, 0);
    let offset = |position: &csv::Position| bytes.len().min(position.byte() as usize);
    let next = move || {
        // Valid text in memory cannot fail to be read.
        reader.read_record(&mut record).ok().filter(|read| *read)?;
        // A record's position is before the empty lines that lead up to it.
        let start = offset(record.position()?);
        let start = start + bytes[start..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
        line += crate::base::line_breaks(&text[counted..start]);
        counted = start;
        let span = Some(start..offset(reader.position()).max(start));
        Some(Row {
            line,
            cells: record.iter().take(MAX_COLUMNS).map(String::from).collect(),
            retyped: Vec::new(),
            span,
        })
    };
    std::iter::from_fn(next)
}
