use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use serde_json::json;

use crate::cli::session::Session;
use crate::cli::{Exit, describe, files};
use crate::disposition::pass::Pass;
use crate::error::{Error, Result};
use crate::governance::queue::{self, Waiting};
use crate::governance::queue_filter::Filter;
use crate::governance::review_list::Writer;
use crate::record::field;
use crate::store::Access;
use crate::table::{MAX_FILE_MIB, is_a_workbook, nearly_same};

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
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        let output = &session.output;
        if let Some(path) = self.fields.iter().find(|path| !field::is_path(path)) {
            return Err(Error::input(format!("`{path}` is not the path of a field"))
                .hint("write it like `metadata.amount`"));
        }
        let job = session.open_job(Access::Read).await?;
        let file = RefCell::new(self.csv.as_deref().map(|path| self.create(path)).transpose()?);
        let (zone, listed) = (&job.bundle.vocabulary.zone, Cell::new(0));
        let (roles, unfilled) =
            (RefCell::new(BTreeSet::new()), RefCell::new(BTreeSet::from_iter(&self.fields)));
        let visit = |page: Vec<Waiting>| {
            listed.update(|count| count + page.len() as u64);
            output.progress(|| format!("{} records", listed.get()));
            for waiting in &page {
                roles.borrow_mut().extend(waiting.decision.roles.iter().cloned());
                let filled = self.fields.iter().zip(&waiting.fields).filter(|(_, value)| !value.is_empty());
                filled.for_each(|(path, _)| _ = unfilled.borrow_mut().remove(path));
                match &mut *file.borrow_mut() {
                    Some(file) => file.add(waiting, zone).map_err(Error::unfinished)?,
                    None => output.write(&output.rendered("waiting", waiting, || in_words(waiting))),
                }
            }
            Ok(())
        };
        let filter = Filter {
            roles: self.role.iter().cloned().collect(),
            classes: self.class.iter().cloned().collect(),
            schedules: self.schedule.iter().cloned().collect(),
        };
        let (left_out, warnings) =
            queue::list(&Pass::start(&job, &|_, _| {}).await?, &filter, &self.fields, &visit).await?;
        output.end_progress();
        let empty = unfilled.into_inner().into_iter().filter(|_| listed.get() > 0).map(|path| {
            Error::input(format!("no listed record has the field `{path}`"))
                .hint("check how `--field` spells it")
        });
        warnings.into_iter().chain(empty).for_each(|warning| output.problem("warning", &warning));
        let counts = [(listed.get(), "awaiting approval"), (left_out, "more, which the filters leave out")];
        describe::counted(&counts, "No record awaits approval.").iter().for_each(|line| output.say(line));
        for role in roles.into_inner().iter().filter(|role| !job.review.has_holders(role)) {
            let alike =
                job.review.roles.keys().find(|own| nearly_same(own, role) && job.review.has_holders(own));
            let alike =
                alike.map(|own| format!(" It has `{own}`, which is another role.")).unwrap_or_default();
            output.say(format!(
                "Nobody can approve as `{role}`: name its users under `[roles]` in the config.{alike}"
            ));
        }
        if let Some((file, path)) = file.into_inner().zip(self.csv.as_deref()) {
            let written = file.finish().and_then(|file| file.persist(path)?.metadata());
            if written.map_err(|cause| Error::file(path, cause))?.len() > MAX_FILE_MIB << 20 {
                let error =
                    Error::file(path, format!("at more than {MAX_FILE_MIB} MiB, it cannot be read back"));
                output.problem("warning", &error.hint("split it, or list fewer records with a filter"));
            }
            output.say(format!(
                "Fill in its column `decision`, then: dispono review import {}",
                files::for_a_shell(path)
            ));
        }
        output.data("queue", json!({ "listed": listed.get(), "left_out": left_out, "written": self.csv }));
        Ok(Exit::Done)
    }

    fn create(&self, path: &Path) -> Result<Writer<tempfile::NamedTempFile>> {
        if is_a_workbook(path) {
            return Err(Error::file(path, "the list is written as CSV").hint("end its name in `.csv`"));
        }
        if !self.force && path.exists() {
            return Err(Error::file(path, "it exists, and may hold someone's decisions")
                .hint("replace it with `--force`"));
        }
        Writer::new(files::draft(path)?, self.separator as u8, &self.fields)
            .map_err(|cause| Error::file(path, cause))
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
