use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde_json::json;

use crate::api::reviews::{self, Csv, Queue, Waiting};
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
    #[command(flatten)]
    filters: Filters,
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

/// Write a destruction list: what will go, by series, to approve or reject as a whole. Writes nothing to the store
///
/// It has the records that await approval, and those that will go with none. An answer on it counts only for the
/// records as they were listed.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono review destruction-list --role legal --out december.html
  dispono review approve --file december.csv --except CON-0049")]
pub struct DestructionList {
    #[command(flatten)]
    filters: Filters,
    /// The page to print and sign. Its rows go beside it, as `NAME.csv`
    #[arg(long, value_name = "FILE", default_value = "destruction-list.html")]
    out: PathBuf,
    /// The one that your spreadsheet expects
    #[arg(long, value_enum, ignore_case = true, default_value = "comma")]
    separator: Separator,
    /// Replace an earlier list of that name
    #[arg(long)]
    force: bool,
}

#[derive(Args)]
struct Filters {
    /// Of those that need approval, only those that still need this role. Each filter may be repeated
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
        let Self { filters, csv: path, separator, force } = self;
        let request =
            filters.of(path.clone().map(|path| Csv { path, separator: separator as u8, force }), None);
        let print =
            |waiting: &Waiting| output.write(&output.rendered("waiting", waiting, || in_words(waiting)));
        let queue = reviews::list(session, request, &print).await?;
        let summary = json!({ "listed": queue.listed, "left_out": queue.left_out, "written": path });
        print_queue(output, queue, "No record awaits approval.")?;
        if let Some(path) = path.as_deref().map(for_a_shell) {
            output.say(format!("Fill in its column `decision`, then: dispono review import {path}"));
        }
        output.data("queue", summary);
        Ok(Exit::Done)
    }
}

impl DestructionList {
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        let Self { filters, out, separator, force } = self;
        let path = out.with_extension("csv");
        let csv = Csv { path: path.clone(), separator: separator as u8, force };
        let queue = reviews::list(session, filters.of(Some(csv), Some(out.clone())), &|_| {}).await?;
        let Queue { listed, going, left_out, .. } = queue;
        let number = queue.number.clone();
        print_queue(output, queue, "No record is to go.")?;
        output.say(format!("Wrote the list {number}: {} and {}.", out.display(), path.display()));
        output.lines(
            (listed > 0)
                .then(|| format!("To approve it: dispono review approve --file {}", for_a_shell(&path))),
        );
        let summary = json!({ "number": number, "listed": listed, "going": going, "left_out": left_out, "written": out, "rows": path });
        output.data("destruction_list", summary);
        Ok(Exit::Done)
    }
}

impl Filters {
    fn of(self, csv: Option<Csv>, page: Option<PathBuf>) -> reviews::List {
        reviews::List {
            roles: self.role,
            classes: self.class,
            schedules: self.schedule,
            fields: self.fields,
            csv,
            page,
        }
    }
}

fn print_queue(output: &Output, queue: Queue, none: &str) -> Result<()> {
    output.end_progress();
    let counts = [
        (queue.listed - queue.going, "awaiting approval"),
        (queue.going, "will go with no further approval, unless they are rejected"),
        (queue.left_out, "more, which the filters leave out"),
    ];
    output.lines(describe::counted(&counts, none));
    for (role, alike) in queue.vacant_roles {
        let alike = alike.map(|own| format!(" It has `{own}`, which is another role.")).unwrap_or_default();
        output.say(format!(
            "Nobody can approve as `{role}`: name its users under `[roles]` in the config.{alike}"
        ));
    }
    queue.saved?.inspect(|warning| output.warning(warning));
    Ok(())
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
