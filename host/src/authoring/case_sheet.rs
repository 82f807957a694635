//! Test cases in a spreadsheet: a record in each row, with what is expected of it.

use super::case::{Case, ExpectedDue, outcome, standard_layouts};
use super::record_sheet::{self, RecordSheet, flag, list};
use crate::base::names::same_name;
use crate::base::table::{Row, Table, TableFile};
use crate::base::{Error, Result};
use crate::policy::Vocabulary;
use crate::record::Family;

const EXPECT: [&str; 3] = ["expect", "expected", "expected decision"];
const DUE: [&str; 2] = ["due", "expected due"];
const OTHERS: [&str; 8] =
    ["name", "as_of", "rule", "roles", "past_deadline", "archive", "erasure_requested", "redact"];

/// An error if `file` is no table, or has no column of expected decisions.
pub fn check_it_has_cases(file: &TableFile) -> Result<()> {
    Table::open(file, &EXPECT).map(drop)
}

pub fn read(file: &TableFile, vocabulary: &Vocabulary) -> Result<Vec<Case>> {
    let own = [&EXPECT[..], &DUE, &OTHERS].concat();
    let table = Table::open(file, &[&own[..], &record_sheet::headings(vocabulary)].concat())?;
    let mut sheet = RecordSheet::new(&table, vocabulary, &own)?;
    // A misspelt column would make a case pass for the wrong reason.
    if let Some(error) = sheet.unread.drain(..).next() {
        let hint = format!(
            "{} (a column `notes` is free for your own use)",
            error.hint.as_deref().unwrap_or_default()
        );
        return Err(error.hint(hint));
    }
    let expectations = table
        .only_one_of(&EXPECT)?
        .map_or_else(|| table.required("expect", "say there which decision each row must get"), Ok)?;
    let (times, dues) =
        (table.required("as_of", "say there on which day each row is decided")?, table.only_one_of(&DUE)?);
    let layouts = standard_layouts();
    let one = |row: &Row| {
        let cell = |name: &str| {
            Ok::<_, Error>(table.column(name)?.map(|at| (at, row.cell(at))).filter(|it| !it.1.is_empty()))
        };
        let is = |name: &str| {
            let read = |(at, text)| {
                flag(text).ok_or_else(|| {
                    table.at(row, Some(at), Error::input(format!("`{text:.40}` is not `yes` or `no`")))
                })
            };
            cell(name)?.map(read).transpose()
        };
        let due =
            dues.map(|at| (at, row.cell(at))).filter(|it| !it.1.is_empty()).map(|(at, text)| match text {
                _ if same_name(text, "none") || same_name(text, "never") => Ok(ExpectedDue::None),
                _ if text.contains(':') => sheet.date(row, at).map(ExpectedDue::At),
                _ => sheet.date(row, at).map(ExpectedDue::On),
            });
        let ((document, lent), layout) =
            (sheet.record(row)?, layouts[usize::from(is("archive")? == Some(true))].clone());
        let mut family = Family::assumed(&layout.parents, &document);
        lent.into_iter().for_each(|(name, row)| family.set_parent(&name, vec![row]));
        Ok(Case {
            file: file.path.display().to_string(),
            line: row.line,
            name: cell("name")?.or(cell("id")?).map_or(format!("line {}", row.line), |it| it.1.into()),
            as_of: sheet.date(row, times)?,
            expect: outcome(row.cell(expectations))
                .map_err(|error| table.at(row, Some(expectations), error))?,
            rule: cell("rule")?.map(|it| it.1.into()),
            due: due.transpose()?,
            roles: cell("roles")?.map(|it| list(it.1)),
            past_deadline: is("past_deadline")?,
            is_requested: is("erasure_requested")? == Some(true),
            is_a_redaction: is("redact")? == Some(true),
            document,
            family,
            layout,
        })
    };
    table.rows.iter().map(one).collect()
}
