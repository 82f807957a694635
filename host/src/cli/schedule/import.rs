use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use crate::cli::output::Output;
use crate::cli::{Exit, describe, files};
use crate::error::{Error, Result};
use crate::schedule::import::{self, Mapping, Unit};

/// Turn a spreadsheet into a `schedule.csv`
///
/// It knows NARA's layout, and its own. Rows that it cannot compute are listed, and kept with the
/// status `unresolved`, so that they are never due. It exits 1 if there are any, or no rows at all.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono schedule import grs.csv --out policies/schedule.csv
  dispono schedule import ours.xlsx --out policies/schedule.csv \\
      --column id='Series no.' --column period=Years --unit years \\
      --default trigger=created --default action=review

Columns: id, title, classes, trigger, cutoff, period, action, approval, authority, status, deadline")]
pub struct Import {
    /// CSV in UTF-8, or xlsx
    file: PathBuf,
    /// Where to write the schedule
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Read a column from under the sheet's own heading
    #[arg(long = "column", value_name = "COLUMN=HEADING", value_parser = pair)]
    columns: Vec<(String, String)>,
    /// A column's value wherever the sheet has none
    #[arg(long = "default", value_name = "COLUMN=VALUE", value_parser = pair)]
    defaults: Vec<(String, String)>,
    /// The unit of a period that is a bare number
    #[arg(long, value_enum, ignore_case = true)]
    unit: Option<Unit>,
    /// The sheet, where a workbook has more than one such table
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// Replace the file that `--out` names
    #[arg(long)]
    force: bool,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (column, value) = text.split_once('=').ok_or("it has no `=`")?;
    Ok((column.trim().to_lowercase(), value.trim().to_owned()))
}

impl Import {
    pub fn execute(self, output: &Output) -> Result<Exit> {
        let Self { file, out, columns, defaults, unit, sheet, force } = self;
        let imported = import::import(&file, &Mapping { columns, defaults, unit, sheet })?;
        if !force && std::fs::read(&out).is_ok_and(|existing| existing != imported.csv) {
            return Err(Error::file(&out, "it exists, and may hold someone's edits")
                .hint("replace it with `--force`"));
        }
        files::replace(&out, &imported.csv)?;
        for row in &imported.unresolved {
            output.say(format!("line {}  {}  {}", row.line, row.id, row.reason));
            output.data("unresolved", row);
        }
        let unresolved = imported.unresolved.len();
        output.say(format!("Wrote {}:", out.display()));
        let counts = [
            (imported.computable, "computable"),
            (imported.permanent, "permanent"),
            (imported.superseded, "superseded"),
            (
                unresolved as u64,
                "unresolved (above): never due, until you correct the row and clear its `status`",
            ),
        ];
        describe::counted(&counts, "It has no rows.").iter().for_each(|line| output.say(line));
        describe::some_of("Events that records will wait for", &Vec::from_iter(&imported.events))
            .inspect(|line| output.say(line));
        describe::some_of("Columns that were not read", &imported.left_out).inspect(|line| output.say(line));
        if imported.has_a_fiscal_cutoff {
            output.say(
                "`bundle.toml` must say when the fiscal year starts. For NARA: fiscal_year_start = \"10-01\"",
            );
        }
        let mut summary = json!(imported);
        (summary["unresolved"], summary["left_out"]) = (json!(unresolved), json!(imported.left_out));
        output.data("import", summary);
        Ok(Exit::done(unresolved > 0 || imported.rows == 0))
    }
}
