//! `hold place` and `hold release`.

use std::cell::Cell;
use std::path::PathBuf;

use clap::{ArgGroup, Args};
use serde_json::json;

use super::look::{print_coverage, print_member};
use crate::api::holds::{self, Change, Cover, Member, Placed, Scope};
use crate::api::{Event, Exit, Observer, Session};
use crate::base::{Error, Result};
use crate::cli::describe;
use crate::cli::output::Output;
use crate::cli::table::TableFlags;

/// A condition can match years of routine disposals. `--json` and `hold show` name them all.
const MOST_SHOWN: u64 = 50;

/// Place a hold, or widen one. It is in force when this returns, even against a run in flight
///
/// It restores the marked records that it covers. It exits 1 if it came too late for a record that you
/// name or for one whose destruction is under way, or if a row of the file will not do.
#[derive(Args)]
#[command(group = ArgGroup::new("scope").required(true).multiple(true), after_help = r#"Examples:
  dispono hold place tax-audit --dossier D-07 --reason 'Letter of 3 March'
  dispono hold place case-114 --parent team/legal --reason 'Letter of 3 March'
  dispono hold place case-114 --record INV-0042 --record INV-0043 --reason 'Disputed invoices'
  dispono hold place case-114 --file disputed.xlsx --reason 'Disputed invoices'
  dispono hold place case-114 --where 'resource.class == "email"' --dry-run"#)]
pub struct Place {
    name: String,
    #[command(flatten)]
    named: Named,
    /// For the log
    #[arg(long, value_name = "TEXT", required_unless_present = "dry_run")]
    reason: Option<String>,
    /// Show what it would cover, and place nothing
    #[arg(long, visible_alias = "preview")]
    dry_run: bool,
}

/// End a hold, or the part of it that you name. Every other hold on its records stays
#[derive(Args)]
#[command(group = ArgGroup::new("scope").multiple(true), after_help = "\
Examples:
  dispono hold release tax-audit --reason 'The audit closed on 9 June'
  dispono hold release case-114 --record INV-0042 --reason 'No longer in dispute'")]
pub struct Release {
    name: String,
    #[command(flatten)]
    named: Named,
    /// For the log
    #[arg(long, value_name = "TEXT")]
    reason: String,
}

#[derive(Args)]
struct Named {
    /// An id, bare or as Extended JSON, or a registration number. May be repeated
    #[arg(long, group = "scope", value_name = "ID", allow_negative_numbers = true)]
    record: Vec<String>,
    /// Every record that is in this dossier, now or later. May be repeated
    #[arg(long, group = "scope", value_name = "ID", allow_negative_numbers = true)]
    dossier: Vec<String>,
    /// Every record that is under this parent, now or later: its id, or `NAME/ID`. May be repeated
    #[arg(long, group = "scope", value_name = "ID", allow_negative_numbers = true)]
    parent: Vec<String>,
    /// Every record that matches this Cedar condition, now or later
    #[arg(long = "where", group = "scope", value_name = "EXPR")]
    condition: Option<String>,
    /// A CSV or xlsx file with a column `record`, `dossier` or `parent`
    #[arg(long, group = "scope", value_name = "FILE")]
    file: Option<PathBuf>,
    #[command(flatten)]
    table: TableFlags,
}

impl From<Named> for Scope {
    fn from(Named { record, dossier, parent, condition, file, table }: Named) -> Self {
        Self { records: record, dossiers: dossier, parents: parent, file: table.of_any(file), condition }
    }
}

impl Place {
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        let Self { name, named, reason, dry_run } = self;
        let (scope, most_earlier) = (named.into(), if output.json { u64::MAX } else { MOST_SHOWN });
        if dry_run {
            return preview((&name, &scope), most_earlier, session, output).await;
        }
        let request = holds::Place { name, scope, reason: reason.unwrap_or_default(), most_earlier };
        let on_in_force = |Change { hold, actor }: &Change| {
            output.say(format!("The hold `{hold}` is in force, placed by {actor}."));
            output.finish()
        };
        let on_event = |event: &Event| match event {
            Event::Decision(_) if !output.json => {}
            _ => output.event(event),
        };
        let on_bad_row = |line: usize, cause: &Error| output.bad_row(line, cause);
        let Placed { coverage, restored, more_earlier, warning, needs_a_person } =
            holds::place(session, request, &on_in_force, &on_bad_row, &on_event).await?;
        output.end_progress();
        output.lines(
            (more_earlier > 0)
                .then(|| format!("... and {more_earlier} more. `dispono hold show` names them.")),
        );
        warning.inspect(|warning| output.warning(warning));
        print_coverage(output, &coverage, (restored, "were marked, and are restored"));
        let mut summary = json!(coverage);
        summary["restored"] = json!(restored);
        output.data("coverage", summary);
        Ok(Exit::done(needs_a_person))
    }
}

async fn preview(hold: (&str, &Scope), most_shown: u64, session: &Session, output: &Output) -> Result<Exit> {
    let (seen, is_too_late) = (Cell::new(0), Cell::new(false));
    let on_member = |member: Member| {
        is_too_late.update(|any| any || member.is_named && member.cover == Cover::TooLate);
        if seen.replace(seen.get() + 1) < most_shown {
            print_member(output, &member, "would be held");
        }
    };
    let (coverage, needs_a_person) =
        holds::preview(session, hold, &|line, cause| output.bad_row(line, cause), &on_member).await?;
    output.end_progress();
    output.lines((seen.get() > most_shown).then_some("... and more. `--json` names them all."));
    print_coverage(output, &coverage, (coverage.marked, "are marked for destruction, and would be restored"));
    output.say("This is a preview: nothing is held until you place it without `--dry-run`.");
    output.data("preview", coverage);
    Ok(Exit::done(needs_a_person || is_too_late.get()))
}

impl Release {
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        let released = holds::release(session, &self.name, &self.named.into(), &self.reason).await?;
        let Change { hold, actor } = &released.change;
        output.say(match released.left {
            0 => format!("The hold `{hold}` is released by {actor}. Every other hold stays."),
            _ => format!(
                "That part of the hold `{hold}` is released by {actor}. The rest is in force, and may cover the same \
                 records: see `dispono hold show`."
            ),
        });
        output.lines(describe::some_of(&format!("Released, {} in all", released.ids.len()), &released.ids));
        output.data("released", released);
        Ok(Exit::Done)
    }
}
