use std::path::PathBuf;

use bson::Bson;
use clap::Args;
use serde_json::json;

use super::records;
use crate::authoring::explain::Explanation;
use crate::cli::Exit;
use crate::cli::output::Output;
use crate::cli::plan::AsOf;
use crate::cli::session::Session;
use crate::error::{Error, Result};
use crate::log::{Decided, Event, Subject};
use crate::policy::{Bundle, Reading};
use crate::record::export::Exported;
use crate::record::{Id, Moment};

/// Decide the records in a file
///
/// It reads no store, so it sees no hold from `hold place`. It exits 1 on an `error`, or if there are no records.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono policy eval policies documents.json --explain
  dispono policy eval policies documents.json --dossiers dossiers.json --as-of 2031-01-01")]
pub struct Eval {
    /// The bundle's folder
    dir: PathBuf,
    /// Documents, as `mongoexport` writes them, or as plain JSON with ISO dates
    file: PathBuf,
    /// Their dossiers, likewise. Without it, no dossier has a hold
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
    pub fn execute(self, session: &Session) -> Result<Exit> {
        let (bundle, output) = (Bundle::load(&self.dir)?, &session.output);
        super::warn_of_stale_components(output, &self.dir, &bundle);
        let now = self.time.moment(&bundle)?.unwrap_or_else(Moment::now);
        let (layout, vocabulary) =
            (records::layout(session, self.collection.as_deref(), self.with_archive)?, &bundle.vocabulary);
        let (mut records, mut any_error) = (0, false);
        records::each_page(output, &layout, (&self.file, self.dossiers.as_deref()), |page, dossiers| {
            let read = |Exported { line, document }| match document {
                Ok(document) => (Id::of(&document), vocabulary.read(&document, &layout, dossiers)),
                Err(cause) => (Id::new(Bson::Null), Reading::failed(format!("line {line}: {cause}"))),
            };
            let (ids, readings): (Vec<Id>, Vec<Reading>) = page.into_iter().map(read).unzip();
            records += readings.len();
            for ((id, reading), decision) in ids.into_iter().zip(&readings).zip(bundle.decide(&readings, now))
            {
                let decided = Decided::new(Subject::new(&layout, id), reading, decision, vocabulary, now);
                let event = Event::Decision(Box::new(decided));
                any_error |= event.needs_a_person();
                print(output, &event, self.explain.then(|| Explanation::of(&bundle, reading, now)));
            }
            Ok(())
        })?;
        output.say(format!("Records decided: {records}, as of {now}, under {}", bundle.hash));
        records::warn_of_unseen_holds(session);
        if records == 0 {
            let error = Error::file(&self.file, "it has no records, so nothing was decided");
            output.problem("warning", &error.hint("check the collection and the query of the export"));
        }
        Ok(Exit::done(any_error || records == 0))
    }
}

fn print(output: &Output, event: &Event, explanation: Option<Explanation>) {
    let mut entry = json!(event);
    let Some(explanation) = explanation else { return output.entry(&entry) };
    entry["explanation"] = json!(explanation);
    output.entry(&entry);
    let Explanation { due, rules, change } = explanation;
    for (heading, sentences) in [("Due date", due), ("Rules", rules), ("For it to go", change)] {
        output.say(format!("  {heading}:"));
        sentences.iter().for_each(|sentence| output.say(format!("    {sentence}")));
    }
    output.say("");
}
