use std::path::{Path, PathBuf};

use bson::{Bson, doc};
use clap::{Args, Subcommand};
use serde_json::json;

use super::plan::AsOf;
use super::session::Session;
use super::{Exit, output};
use crate::error::Result;
use crate::log::{Decided, Event, Subject};
use crate::policy::Bundle;
use crate::record::export::{Export, Exported};
use crate::record::holds::{self, DossiersById};
use crate::record::{Id, Layout, Moment, Reading};

/// Enough to keep every thread busy, in memory that does not grow with the file.
const RECORDS_AT_ONCE: usize = 500;

/// Work on policies, with no config and no database
#[derive(Subcommand)]
pub enum Policy {
    Eval(Eval),
}

/// Decide the records in a file
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono policy eval policies documents.json
  dispono policy eval policies documents.json --dossiers dossiers.json --as-of 2031-01-01")]
pub struct Eval {
    /// The bundle's folder
    dir: PathBuf,
    /// Documents, as `mongoexport` writes them
    file: PathBuf,
    /// Their dossiers, likewise. Without it, no dossier has a hold
    #[arg(long, value_name = "FILE")]
    dossiers: Option<PathBuf>,
    #[command(flatten)]
    time: AsOf,
}

impl Policy {
    pub fn execute(self, session: &Session) -> Result<Exit> {
        let Self::Eval(eval) = self;
        eval.execute(&session.output)
    }
}

impl Eval {
    fn execute(self, output: &output::Output) -> Result<Exit> {
        let bundle = Bundle::load(&self.dir)?;
        let now = self.time.moment(&bundle)?.unwrap_or_else(Moment::now);
        let layout = Layout::standard(None, &[]);
        let dossiers = self.dossiers.as_deref().map(read_dossiers).transpose()?;
        let mut export = Export::open(&self.file)?;
        let (mut records, mut any_error, mut any_assumed) = (0, false, false);
        while !output.is_closed() {
            let (mut ids, mut readings) = (Vec::new(), Vec::new());
            while readings.len() < RECORDS_AT_ONCE
                && let Some(Exported { line, document }) = export.next_document()?
            {
                ids.push(document.as_ref().map_or(Id::new(Bson::Null), Id::of));
                readings.push(match document {
                    Err(cause) => Reading::failed(format!("line {line}: {cause}")),
                    Ok(document) => {
                        let named = holds::dossier_id(&layout, &document).ok().flatten();
                        let assumed = DossiersById::from_iter(named.map(|id| (id, doc! {})));
                        any_assumed |= dossiers.is_none() && !assumed.is_empty();
                        Reading::of(
                            &document,
                            &layout,
                            &bundle.vocabulary,
                            dossiers.as_ref().unwrap_or(&assumed),
                        )
                    }
                });
            }
            if readings.is_empty() {
                break;
            }
            records += readings.len();
            for ((id, reading), decision) in ids.into_iter().zip(&readings).zip(bundle.decide(&readings, now))
            {
                let decided =
                    Decided::new(Subject::new(&layout, id), reading, decision, &bundle.vocabulary, now);
                let event = Event::Decision(Box::new(decided));
                any_error |= event.needs_a_person();
                output.entry(&json!(event));
            }
        }
        output.say(format!("Records decided: {records}, as of {now}, under {}", bundle.hash));
        output.finish()?;
        if any_assumed {
            output::note("note: holds on dossiers were not looked at; give their export with `--dossiers`");
        }
        Ok(Exit::done(any_error))
    }
}

fn read_dossiers(path: &Path) -> Result<DossiersById> {
    let (mut export, mut dossiers) = (Export::open(path)?, DossiersById::new());
    while let Some(row) = export.next_row()? {
        dossiers.insert(Id::of(&row), row);
    }
    Ok(dossiers)
}
