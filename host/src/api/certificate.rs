//! A certificate of destruction, with a proof file that verifies with no database.

use std::io::BufWriter;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::files;
use super::search::{self, Period};
use super::session::Session;
use crate::base::{Error, Result, for_a_shell};
use crate::evidence::report::certificate::{self, Heading};
use crate::log::Event;
use crate::log::proof::Prover;
use crate::store::Access;

pub struct Request {
    /// A record's id or registration number.
    pub id: Option<String>,
    pub run: Option<String>,
    pub period: Period,
    /// The page. The proof goes beside it.
    pub out: PathBuf,
}

#[derive(Serialize)]
pub struct Issued {
    pub written: PathBuf,
    pub proof: PathBuf,
    pub records: u64,
    /// Where the store disagrees with the log.
    #[serde(skip)]
    pub findings: Vec<Event>,
}

pub async fn issue(session: &Session, Request { id, run, period, out }: Request) -> Result<Issued> {
    files::require_a_page(&out)?;
    let (config, store) = session.open(Access::Read).await?;
    let mut search = search::about_record(&config, &*store, id.as_deref()).await?;
    search.run = run.map(|run| run.trim().to_lowercase());
    period.narrow(&mut search)?;
    let scope = [
        id.map(|text| format!("with the id or number {text}")),
        search.run.as_ref().map(|run| format!("disposed of by the run {run}")),
        search.since.map(|at| format!("destroyed on or after {at}")),
        search.until.map(|at| format!("destroyed before {at}")),
    ];
    let scope = Vec::from_iter(scope.into_iter().flatten()).join(", ");

    session.progress(|| "reading the log".into());
    let disposals = certificate::disposals(&*store, search).await?;
    if disposals.is_empty() {
        return Err(Error::input(format!("the log has no destroyed record {scope}"))
            .hint("a record that is kept, marked or unfinished has no certificate: see `dispono show`"));
    }
    let proof = out.with_extension("proof.jsonl");
    let name = Path::new(proof.file_name().unwrap_or_default());
    let (database, proof_in_a_shell) = (config.store.name(), for_a_shell(name));
    let heading = Heading { database, scope, proof: name.display().to_string(), proof_in_a_shell };
    let mut prover = Prover::start(&*store, &config.log, BufWriter::new(files::draft(&proof)?)).await?;
    let actor = session.actor(&*store).await?;
    let issued =
        certificate::issue(&*store, &actor, &config.layouts, &disposals, &mut prover, heading).await?;
    let file = prover.file.into_inner().map_err(std::io::Error::from);
    file.and_then(|file| Ok(file.persist(&proof)?)).map_err(|cause| Error::file(&proof, cause))?;
    files::replace(&out, issued.page.as_bytes())?;
    Ok(Issued { written: out, proof, records: issued.records as u64, findings: issued.findings })
}
