use std::path::PathBuf;

use clap::builder::PossibleValue;
use clap::{Args, Subcommand, ValueEnum};
use serde_json::json;

use super::describe;
use super::output::Output;
use crate::api::schedules::{self, Mapping, Preview, Unit};
use crate::api::{Exit, Session};
use crate::base::Result;

/// Work on retention schedules
#[derive(Subcommand)]
pub enum Schedule {
    Import(Import),
    Apply(Apply),
}

impl Schedule {
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        match self {
            Self::Import(command) => command.execute(output),
            Self::Apply(command) => command.execute(session, output).await,
        }
    }
}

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

impl ValueEnum for Unit {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Years, Self::Months, Self::Days]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(["years", "months", "days"][*self as usize]))
    }
}

impl Import {
    fn execute(self, output: &Output) -> Result<Exit> {
        let Self { file, out, columns, defaults, unit, sheet, force } = self;
        let imported = schedules::import(&file, &Mapping { columns, defaults, unit, sheet }, &out, force)?;
        for row in &imported.unresolved {
            output.say(format!("line {}  {}  {}", row.line, row.id, row.reason));
            output.data("unresolved", row);
        }
        let unresolved = imported.unresolved.len() as u64;
        output.say(format!("Wrote {}:", out.display()));
        let counts = [
            (imported.computable, "computable"),
            (imported.permanent, "permanent"),
            (imported.superseded, "superseded"),
            (unresolved, "unresolved (above): never due, until you correct the row and clear its `status`"),
        ];
        output.lines(describe::counted(&counts, "It has no rows."));
        output
            .lines(describe::some_of("Events that records will wait for", &Vec::from_iter(&imported.events)));
        output.lines(describe::some_of("Columns that were not read", &imported.left_out));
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

/// After a schedule has changed: show the effect on due dates, then stamp the records again
///
/// It marks and destroys nothing. The next run finds what is due.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono schedule apply --dry-run
  dispono schedule apply")]
pub struct Apply {
    /// Only show the effect. Writes nothing
    #[arg(long)]
    dry_run: bool,
}

impl Apply {
    async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        let on_preview = |preview: Preview| print_preview(output, preview);
        let applied =
            schedules::apply(session, self.dry_run, &on_preview, &|event| output.event(event)).await?;
        if let Some(effect) = applied.effect {
            output.end_progress();
            output.say(format!("Applied and logged. Stamps written: {}", effect.stamped));
            output.data("schedule_applied", effect);
        }
        Ok(Exit::done(applied.needs_a_person))
    }
}

fn print_preview(output: &Output, Preview { policy_hash, effect, flat_collections }: Preview) -> Result<()> {
    output.end_progress();
    output.say(format!("Under {policy_hash}:"));
    let earlier = format!("due EARLIER than before, {} of them at once", effect.earlier_and_due);
    let unreadable = "with no date that can be computed: once this is applied, `dispono plan` lists them";
    let counts = [
        (effect.earlier, earlier.as_str()),
        (effect.later, "due later"),
        (effect.unchanged, "unchanged"),
        (effect.new, "not stamped before"),
        (effect.unreadable, unreadable),
    ];
    output.lines(describe::counted(&counts, "There are no records to stamp."));
    for name in flat_collections {
        output.say(format!(
            "Not counted: `{name}` is flat, so each run follows the schedules as they are. See `dispono plan`."
        ));
    }
    output.data("schedule_preview", effect);
    output.finish()
}
