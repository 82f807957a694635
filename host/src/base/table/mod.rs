//! Tables as people save them: any usual separator, a title above the header, empty rows, and
//! column names in any case.

mod delimited;
mod file;
mod header;
mod rounded;
mod row;
mod workbook;

pub use file::{MAX_FILE_MIB, TableFile, is_a_table, is_a_workbook};
pub use row::{Row, escaped, to_csv};

use header::Names;

use super::error::{Error, Result, quoted};
use super::names::same_name;
use super::source::Source;

pub struct Table {
    pub header: Row,
    /// What stands before the header, such as a title.
    pub above: Vec<Row>,
    /// Empty rows are left out.
    pub rows: Vec<Row>,
    source: Source,
}

impl Table {
    /// CSV, or xlsx by the name's ending. The header is the row with the most `known` names.
    pub fn open(file: &TableFile, known: &[&str]) -> Result<Self> {
        let (path, sheet) = (&file.path, file.sheet.as_deref());
        if is_a_workbook(path) {
            if file.encoding.is_some() {
                return Err(
                    Error::file(path, "a workbook has no encoding to name").hint("leave out `--encoding`")
                );
            }
            return Self::among(Source::named(path), workbook::rows(path, sheet, &Names::of(known))?, known);
        }
        if file::is_of_another_kind(path) {
            return Err(Error::file(path, "this kind of spreadsheet cannot be read")
                .hint("save it as xlsx, or as CSV in UTF-8"));
        }
        if sheet.is_some() {
            return Err(Error::file(path, "only a workbook has sheets").hint("leave out `--sheet`"));
        }
        Self::parse(file.text()?, known)
    }

    pub fn parse(source: Source, known: &[&str]) -> Result<Self> {
        let mut rows = delimited::rows(&source, &Names::of(known))?;
        rounded::mark(&mut rows);
        Self::among(source, rows, known)
    }

    fn among(source: Source, mut rows: Vec<Row>, known: &[&str]) -> Result<Self> {
        let names = Names::of(known);
        let Some((score, position)) = names.best(&rows) else {
            let error = Error::input(format!("none of the first {} rows is a header", header::WITHIN_ROWS));
            return Err(source.on_line(
                1,
                None,
                error.hint(format!("it names columns such as {}", quoted(known))),
            ));
        };
        let header = rows[position].clone();
        // The rows under another header would be dropped, or read in the wrong columns. The same one
        // may be repeated on each page.
        let is_rival = |row: &&Row| {
            let enough = if row.line < header.line { 2 } else { score.clamp(2, 3) };
            !known.is_empty() && row.cells != header.cells && names.score(row) >= enough
        };
        if let Some(rival) = rows.iter().find(is_rival) {
            let error =
                Error::input(format!("this row looks like a header, and so does line {}", header.line));
            return Err(source.on_line(rival.line, None, error.hint("make it one table, with one header")));
        }
        let above = rows[..position].to_vec();
        rows.retain(|row| row.line > header.line && row.cells != header.cells);
        Ok(Self { header, above, rows, source })
    }

    pub fn column(&self, name: &str) -> Result<Option<usize>> {
        let mut matches = (0..self.header.cells.len()).filter(|n| same_name(self.header.cell(*n), name));
        match (matches.next(), matches.next()) {
            (first, None) => Ok(first),
            (_, second) => {
                let error = Error::input(format!("there are two columns `{name}`")).hint("keep one of them");
                Err(self.at(&self.header, second, error))
            }
        }
    }

    pub fn required(&self, name: &str, hint: &str) -> Result<usize> {
        let missing =
            || self.at(&self.header, None, Error::input(format!("there is no column `{name}`")).hint(hint));
        self.column(name)?.ok_or_else(missing)
    }

    /// The column that has one of `names`. An `ID` beside a `Registration number` may well be a row's number.
    pub fn only_one_of(&self, names: &[&str]) -> Result<Option<usize>> {
        let columns = names.iter().filter_map(|name| self.column(name).transpose());
        match columns.collect::<Result<Vec<usize>>>()?[..] {
            [first, second, ..] => {
                let [first, other] = [first, second].map(|column| self.header.cell(column));
                let error = Error::input(format!("`{first}` and `{other}` could both be meant"));
                Err(self.at(
                    &self.header,
                    Some(second),
                    error.hint("rename or remove one of the two columns"),
                ))
            }
            ref columns => Ok(columns.first().copied()),
        }
    }

    /// Refuses a row with a cell under no heading: its cells have probably slipped.
    pub fn check_width(&self, row: &Row) -> Result<()> {
        let is_stray = |n: &usize| !row.cell(*n).is_empty() && self.header.cell(*n).is_empty();
        let Some(stray) = (0..row.cells.len()).find(is_stray) else { return Ok(()) };
        let error = Error::input(format!("`{:.40}` is in a column that has no name", row.cell(stray)))
            .hint("put double quotes around a cell that has the separator in it");
        Err(self.at(row, Some(stray), error))
    }

    /// Refuses an id that is no longer what was typed.
    pub fn check_id(&self, row: &Row, column: Option<usize>) -> Result<()> {
        let (id, is_retyped) = (row.under(column), column.is_some_and(|it| row.retyped.contains(&it)));
        let error = if rounded::has_an_exponent(id) || is_retyped && rounded::is_too_long(id) {
            Error::input(format!("the id `{id:.40}` may be a number that a spreadsheet has rounded")).hint(
                "a spreadsheet keeps 15 digits: store the id as text, and enter it again. If it is right, \
                 write it as Extended JSON, such as {\"$numberLong\":\"4000123412341230\"}",
            )
        } else if is_retyped {
            Error::input(format!("the spreadsheet made a date or a number of the id `{id}`"))
                .hint("format the column as text, and type the id again: `1.10` and `1.1` are one number")
        } else {
            return Ok(());
        };
        Err(self.at(row, column, error))
    }

    /// Points `error` at a row, or at one of its cells.
    pub fn at(&self, row: &Row, column: Option<usize>, error: Error) -> Error {
        let Some(span) = row.span.clone() else { return self.source.on_line(row.line, None, error) };
        let text = self.source.text[span.clone()].trim_end();
        let cell = column.filter(|column| !row.cell(*column).is_empty()).and_then(|column| {
            let end_of = |from: usize, cell: &String| Some(from + text[from..].find(cell)? + cell.len());
            let end = row.cells[..=column].iter().try_fold(0, end_of)?;
            Some(end - row.cell(column).len()..end)
        });
        let cell = cell.unwrap_or(0..text.len());
        self.source.on_line(row.line, Some(span.start + cell.start..span.start + cell.end), error)
    }
}
