//! `policy eval` and `policy diff`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use crate::api::policies::{self, Change, Decision, Difference, Explanation, RecordFile, Side};
use crate::api::{Event, Exit, Observer, Session};
use crate::base::{Error, Result, quoted};
use crate::cli::output::{self, Output};
use crate::cli::plan::AsOf;
use crate::cli::table::TableFlags;

/// Decide the records in a file
///
/// It reads no store, so it sees no hold from `hold place`. It exits 1 on an `error`, or if there are no records.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono policy eval policies documents.json --explain
  dispono policy eval policies records.xlsx
  dispono policy eval policies documents.json --dossiers dossiers.json --as-of 2031-01-01")]
pub struct Eval {
    /// The bundle's folder
    dir: PathBuf,
    /// Documents, as `mongoexport` writes them or as plain JSON with ISO dates. Or CSV or xlsx, with a column for each fact
    file: PathBuf,
    #[command(flatten)]
    table: TableFlags,
    /// An export of their dossiers. Without it, no dossier has a hold
    #[arg(long, value_name = "FILE")]
    dossiers: Option<PathBuf>,
    /// Say how each due date came about, which rules spoke, and what would have to change
    #[arg(long)]
    explain: bool,
    /// Decide as with an archive to transfer records to
    #[arg(long)]
    with_archive: bool,
    /// Read the documents as the config maps this collection
    #[arg(long, value_name = "NAME")]
    collection: Option<String>,
    #[command(flatten)]
    time: AsOf,
}

impl Eval {
    pub fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        let Self { dir: bundle, file, table, dossiers, explain, with_archive, collection, time } = self;
        let records = RecordFile { file: table.of(file), dossiers, collection, with_archive };
        let request = policies::Eval { bundle, records, as_of: time.as_of, explain };
        let done = policies::eval(session, request, &|event, explanation| {
            print_decision(output, event, explanation)
        })?;
        note_unread_dossiers(output, done.assumed_no_holds)?;
        output.say(format!(
            "Records decided: {}, as of {}, under {}",
            done.records, done.as_of, done.policy_hash
        ));
        done.warnings.iter().for_each(|warning| output.warning(warning));
        Ok(Exit::done(done.needs_a_person))
    }
}

fn print_decision(output: &Output, event: &Event, explanation: Option<Explanation>) {
    let Some(explanation) = explanation else { return output.event(event) };
    let mut entry = json!(event);
    entry["explanation"] = json!(explanation);
    output.entry(&entry);
    let Explanation { due, rules, change } = explanation;
    for (heading, sentences) in [("Due date", due), ("Rules", rules), ("For it to go", change)] {
        output.say(format!("  {heading}:"));
        output.lines(sentences.iter().map(|sentence| format!("    {sentence}")));
    }
    output.say("");
}

fn note_unread_dossiers(output: &Output, any: bool) -> Result<()> {
    if any {
        output.finish()?;
        output::note("note: holds on dossiers were not looked at; give their export with `--dossiers`");
    }
    Ok(())
}

/// List the records whose decision or due date differs between two bundles
///
/// The newly destroyed come first. It exits 1 if any record differs, so that it can gate a review.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono policy diff approved proposed documents.json
  dispono policy diff approved proposed --as-of 2031-01-01     Over the config's store")]
pub struct Diff {
    /// The bundle that is in force
    old: PathBuf,
    /// The bundle that would replace it
    new: PathBuf,
    /// Documents, as for `policy eval`. Without it, those in the config's store, which is only read
    file: Option<PathBuf>,
    #[command(flatten)]
    table: TableFlags,
    /// An export of their dossiers. Without it, no dossier has a hold
    #[arg(long, value_name = "FILE", requires = "file")]
    dossiers: Option<PathBuf>,
    /// Decide as with an archive to transfer records to. Without a file, the config says
    #[arg(long, requires = "file")]
    with_archive: bool,
    /// Read the file's documents as the config maps this collection
    #[arg(long, value_name = "NAME", requires = "file")]
    collection: Option<String>,
    #[command(flatten)]
    time: AsOf,
}

/// The lines of one kind of change. They wait on disk, since any record could be newly destroyed.
struct Spool {
    file: BufWriter<File>,
    count: u64,
}

impl Diff {
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        let Self { old, new, file, table, dossiers, with_archive, collection, time } = self;
        let records = table.of_any(file).map(|file| RecordFile { file, dossiers, collection, with_archive });
        let spool = |_| Ok(Spool { file: BufWriter::new(tempfile::tempfile()?), count: 0 });
        let mut spools: Vec<Spool> =
            Change::ALL.iter().map(spool).collect::<io::Result<_>>().map_err(Error::unfinished)?;
        let mut add = |difference: Difference| {
            let spool = &mut spools[difference.change as usize];
            spool.count += 1;
            let line = output.rendered("difference", &difference, || in_words(&difference));
            writeln!(spool.file, "{line}").map_err(Error::unfinished)
        };
        let done = policies::diff(session, policies::Diff { old, new, records, as_of: time.as_of }, &mut add)
            .await?;
        note_unread_dossiers(output, done.assumed_no_holds)?;
        output.end_progress();
        let counts: Vec<u64> = spools.iter().map(|spool| spool.count).collect();
        spools.into_iter().try_for_each(|spool| spool.print(output)).map_err(Error::unfinished)?;
        output.say(format!("Records compared: {}, as of {}", done.records, done.as_of));
        let mut summary = json!({ "records": done.records, "as_of": done.as_of, "old": done.old_hash, "new": done.new_hash });
        for (kind, count) in Change::ALL.iter().zip(&counts) {
            output.say(format!("{count:>9}  {}", kind.label()));
            summary[json!(kind).as_str().unwrap_or_default()] = json!(count);
        }
        output.data("diff", summary);
        done.warnings.iter().for_each(|warning| output.warning(warning));
        Ok(Exit::done(done.needs_a_person))
    }
}

impl Spool {
    fn print(self, output: &Output) -> io::Result<()> {
        let mut file = self.file.into_inner()?;
        file.rewind()?;
        BufReader::new(file)
            .lines()
            .take_while(|_| !output.is_closed())
            .try_for_each(|line| line.map(|it| output.write(&it)))
    }
}

fn in_words(Difference { change, subject, old, new }: &Difference) -> String {
    let side = |Side { decision, action, approval }: &Side| match change {
        Change::Terms if approval.is_empty() => action.clone().unwrap_or_default(),
        Change::Terms => {
            format!("{}, approved by {}", action.as_deref().unwrap_or_default(), quoted(approval))
        }
        _ => format!(
            "{} ({})",
            decision.outcome,
            decision.due.map_or("no due date".into(), |due| format!("due {due}"))
        ),
    };
    let Decision { reason, rules, .. } = &new.decision;
    format!(
        "{:<15}  {}  {} -> {}: {reason} [{}]",
        change.label(),
        subject,
        side(old),
        side(new),
        rules.join(", ")
    )
}
