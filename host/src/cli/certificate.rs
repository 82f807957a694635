use std::io::BufWriter;
use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use serde_json::json;

use super::log::Period;
use super::session::{Session, open_store};
use super::{Exit, describe, files};
use crate::disposition::history;
use crate::error::{Error, Result};
use crate::log::Subject;
use crate::log::proof::Prover;
use crate::log::search::Search;
use crate::report::certificate::{self, Heading};
use crate::store::Access;

/// Write a certificate of destruction, and a proof file that verifies with no database
///
/// It exits 1 if the store disagrees with the log, as where a backup has brought a record back.
#[derive(Args)]
#[command(group = ArgGroup::new("scope").required(true).multiple(true).args(["id", "run", "since", "until"]), after_help = "\
Examples:
  dispono certificate INV-0042
  dispono certificate --run 65f1c0de9a1b2c3d4e5f6071 --out run.html
  dispono certificate --from 2030-01-01 --to 2030-03-31 --out first-quarter.html")]
pub struct Certificate {
    /// An id, bare or as Extended JSON, or a registration number
    #[arg(allow_negative_numbers = true)]
    id: Option<String>,
    /// The records that this run disposed of
    #[arg(long)]
    run: Option<String>,
    #[command(flatten)]
    period: Period,
    /// The proof goes beside it, as `NAME.proof.jsonl`. Earlier ones there are replaced
    #[arg(long, value_name = "FILE", default_value = "certificate.html")]
    out: PathBuf,
}

impl Certificate {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        files::require_a_page(&self.out)?;
        let (config, output) = (session.config()?, &session.output);
        let store = open_store(&config, Access::Read).await?;
        let (mut search, mut scope) = (Search::default(), Vec::new());
        if let Some(text) = &self.id {
            let (layout, id) = history::identify(&*store, &config.layouts, text).await?;
            search = Search::about(&Subject::new(layout, id));
            scope.push(format!("with the id or number {text}"));
        }
        search.run = self.run.as_ref().map(|run| run.trim().to_lowercase());
        self.period.narrow(&mut search)?;
        scope.extend(search.run.iter().map(|run| format!("disposed of by the run {run}")));
        scope.extend(search.since.map(|at| format!("destroyed on or after {at}")));
        scope.extend(search.until.map(|at| format!("destroyed before {at}")));
        let scope = scope.join(", ");

        output.progress(|| "reading the log".into());
        let disposals = certificate::disposals(&*store, search).await?;
        if disposals.is_empty() {
            return Err(Error::input(format!("the log has no destroyed record {scope}"))
                .hint("a record that is kept, marked or unfinished has no certificate: see `dispono show`"));
        }
        let proof = self.out.with_extension("proof.jsonl");
        let name = Path::new(proof.file_name().unwrap_or_default());
        let (database, proof_in_a_shell) = (config.store.name(), files::for_a_shell(name));
        let heading = Heading { database, scope, proof: name.display().to_string(), proof_in_a_shell };
        let mut prover = Prover::start(&*store, &config.log, BufWriter::new(files::draft(&proof)?)).await?;
        let issued = certificate::issue(&*store, &config.layouts, &disposals, &mut prover, heading).await?;
        let kept =
            prover.file.into_inner().map_err(std::io::Error::from).and_then(|file| Ok(file.persist(&proof)?));
        kept.map_err(|cause| Error::file(&proof, cause))?;
        files::replace(&self.out, issued.page.as_bytes())?;

        output.end_progress();
        issued.findings.iter().for_each(|finding| output.entry(&json!(finding)));
        output.say(format!(
            "Wrote {} and {}, for {}.",
            self.out.display(),
            proof.display(),
            describe::plural(issued.records as u64, "record")
        ));
        output.data("certificate", json!({ "written": self.out, "proof": proof, "records": issued.records }));
        Ok(Exit::done(!issued.findings.is_empty()))
    }
}
