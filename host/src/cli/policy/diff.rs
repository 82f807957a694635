use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::path::PathBuf;

use bson::Document;
use clap::Args;
use serde_json::json;

use super::records;
use crate::authoring::diff::{self, Difference, Kind, Side};
use crate::cli::Exit;
use crate::cli::output::Output;
use crate::cli::plan::AsOf;
use crate::cli::session::{Session, open_store};
use crate::disposition::survey;
use crate::error::{Error, Result, quoted};
use crate::policy::{Bundle, Decision};
use crate::record::export::Exported;
use crate::record::holds::DossiersById;
use crate::record::{Layout, Moment};
use crate::store::Access;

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
    /// Their dossiers, likewise. Without it, no dossier has a hold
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
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        let (old, new, output) = (Bundle::load(&self.old)?, Bundle::load(&self.new)?, &session.output);
        super::warn_of_stale_components(output, &self.new, &new);
        let now = self.time.moment(&new)?.unwrap_or_else(Moment::now);
        let spool = |_| Ok(Spool { file: BufWriter::new(tempfile::tempfile()?), count: 0 });
        let mut spools: Vec<Spool> =
            Kind::ALL.iter().map(spool).collect::<io::Result<_>>().map_err(Error::unfinished)?;
        let (mut records, mut decided) = (0, 0);
        let mut compare = |layout: &Layout, documents: &[Document], dossiers: &DossiersById| {
            records += documents.len();
            output.progress(|| format!("{records} records"));
            let (differences, readable) = diff::differences([&old, &new], layout, documents, dossiers, now);
            decided += readable;
            for difference in differences {
                let spool = &mut spools[difference.change as usize];
                spool.count += 1;
                let line = output.rendered("difference", &difference, || in_words(&difference));
                writeln!(spool.file, "{line}").map_err(Error::unfinished)?;
            }
            Ok(())
        };
        if let Some(file) = &self.file {
            let layout = records::layout(session, self.collection.as_deref(), self.with_archive)?;
            let readable = |Exported { line, document }| {
                document.map_err(|cause| Error::file(file, format!("line {line}: {cause}")))
            };
            records::each_page(output, &layout, (file, self.dossiers.as_deref()), |page, dossiers| {
                compare(&layout, &page.into_iter().map(readable).collect::<Result<Vec<_>>>()?, dossiers)
            })?;
        } else {
            let config = session.config()?;
            let store = open_store(&config, Access::Read).await?;
            for layout in &config.layouts {
                let fields = [old.vocabulary.fields(layout), new.vocabulary.fields(layout)].concat();
                survey::each_page(&*store, layout, &fields, |page, dossiers| compare(layout, page, dossiers))
                    .await?;
            }
        }
        output.end_progress();
        let counts: Vec<u64> = spools.iter().map(|spool| spool.count).collect();
        spools.into_iter().try_for_each(|spool| spool.print(output)).map_err(Error::unfinished)?;
        output.say(format!("Records compared: {records}, as of {now}"));
        let mut summary = json!({ "records": records, "as_of": now, "old": old.hash, "new": new.hash });
        for (kind, count) in Kind::ALL.iter().zip(&counts) {
            output.say(format!("{count:>9}  {}", kind.label()));
            summary[json!(kind).as_str().unwrap_or_default()] = json!(count);
        }
        output.data("diff", summary);
        records::warn_of_unseen_holds(session);
        if decided == 0 {
            let error = Error::input("no record could be decided, so this comparison shows nothing");
            output.problem("warning", &error.hint("look at the records with `dispono policy eval`"));
        }
        Ok(Exit::done(decided == 0 || counts.iter().any(|count| *count > 0)))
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
        Kind::Terms if approval.is_empty() => action.clone().unwrap_or_default(),
        Kind::Terms => format!("{}, approved by {}", action.as_deref().unwrap_or_default(), quoted(approval)),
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
