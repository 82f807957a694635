use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde_json::json;

use crate::api::reviews::{self, Csv, Waiting};
use crate::api::{Exit, Observer, Session};
use crate::base::{Result, for_a_shell};
use crate::cli::describe;
use crate::cli::output::Output;

/// List the records that await approval, with their reasons and waiting times. Writes nothing to the store
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono review list
  dispono review list --role legal --class contract
  dispono review list --role legal --field title --csv queue.csv     To fill in, then `review import`")]
pub struct List {
    /// Only those that still need this role. Each filter may be repeated
    #[arg(long)]
    role: Vec<String>,
    /// Only those of this class
    #[arg(long)]
    class: Vec<String>,
    /// Only those under this schedule
    #[arg(long, value_name = "ID")]
    schedule: Vec<String>,
    /// Also show this field of each document, such as `title`
    #[arg(long = "field", value_name = "PATH")]
    fields: Vec<String>,
    /// Write the list to this file, for a spreadsheet
    #[arg(long, visible_alias = "out", value_name = "FILE")]
    csv: Option<PathBuf>,
    /// The one that your spreadsheet expects
    #[arg(long, value_enum, ignore_case = true, default_value = "comma", requires = "csv")]
    separator: Separator,
    /// Replace the file if it exists
    #[arg(long, requires = "csv")]
    force: bool,
}

#[derive(Clone, Copy, ValueEnum)]
#[repr(u8)]
enum Separator {
    #[value(alias = ",")]
    Comma = b',',
    #[value(alias = ";")]
    Semicolon = b';',
    Tab = b'\t',
}

impl List {
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        let Self { role: roles, class: classes, schedule: schedules, fields, csv: path, separator, force } =
            self;
        let csv = path.clone().map(|path| Csv { path, separator: separator as u8, force });
        let print =
            |waiting: &Waiting| output.write(&output.rendered("waiting", waiting, || in_words(waiting)));
        let queue =
            reviews::list(session, reviews::List { roles, classes, schedules, fields, csv }, &print).await?;
        output.end_progress();
        let counts =
            [(queue.listed, "awaiting approval"), (queue.left_out, "more, which the filters leave out")];
        output.lines(describe::counted(&counts, "No record awaits approval."));
        for (role, alike) in queue.vacant_roles {
            let alike =
                alike.map(|own| format!(" It has `{own}`, which is another role.")).unwrap_or_default();
            output.say(format!(
                "Nobody can approve as `{role}`: name its users under `[roles]` in the config.{alike}"
            ));
        }
        queue.saved?.inspect(|warning| output.warning(warning));
        if let Some(path) = path.as_deref().map(for_a_shell) {
            output.say(format!("Fill in its column `decision`, then: dispono review import {path}"));
        }
        output.data("queue", json!({ "listed": queue.listed, "left_out": queue.left_out, "written": path }));
        Ok(Exit::Done)
    }
}

fn in_words(waiting: &Waiting) -> String {
    let Waiting { subject, class, decision, waiting_days, .. } = waiting;
    let number =
        waiting.registration_number.as_ref().map(|number| format!(" ({number})")).unwrap_or_default();
    let approved = decision.approvals.iter().map(|it| format!("  Approved by {} as `{}`", it.by, it.role));
    let more: String = approved.chain(waiting.fields.iter().map(|value| format!("  {value:.250}"))).collect();
    let (id, roles, reason) = (subject, decision.roles.join(", "), &decision.reason);
    format!(
        "{id}{number}  {class}  waiting {}  for {roles}: {reason}{more}",
        describe::plural(*waiting_days as u64, "day")
    )
}
