//! A certificate of destruction, with a proof file that verifies with no database.

use std::io::BufWriter;
use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;
use serde::Serialize;

use super::files;
use super::search::{self, Period};
use super::session::Session;
use crate::base::{Error, Result, for_a_shell};
use crate::evidence::report::certificate::{self, Heading};
use crate::evidence::report::series::Letterhead;
use crate::log::Event;
use crate::log::proof::Prover;
use crate::store::Access;

pub struct Request {
    /// A record's id or registration number.
    pub id: Option<String>,
    pub run: Option<String>,
    pub period: Period,
    /// These three take the place of the config's words, and of the number that Dispono would give it.
    pub organisation: Option<String>,
    pub authority: Option<String>,
    pub number: Option<String>,
    /// The page. The proof and the annex go beside it.
    pub out: PathBuf,
}

#[derive(Serialize)]
pub struct Issued {
    pub written: PathBuf,
    pub proof: PathBuf,
    pub annex: PathBuf,
    pub number: String,
    pub records: u64,
    /// Where the store disagrees with the log.
    #[serde(skip)]
    pub findings: Vec<Event>,
}

pub async fn issue(session: &Session, request: Request) -> Result<Issued> {
    let Request { id, run, period, organisation, authority, number, out } = request;
    let [organisation, authority, number] =
        [organisation, authority, number].map(|it| it.as_deref().map(Letterhead::line).transpose());
    let (organisation, authority, number) = (organisation?, authority?, number?);
    files::require_a_page(&out)?;
    let (config, store) = session.open(Access::Read).await?;
    let mut search = search::about_record(&config, &*store, id.as_deref()).await?;
    search.run = run.map(|run| run.trim().to_lowercase());
    period.narrow(&mut search, &config, &*store).await?;
    let scope = [
        id.map(|text| format!("with the id or number {text}")),
        search.run.as_ref().map(|run| format!("disposed of by the run {run}")),
        search.since.map(|at| format!("destroyed on or after {}", at.in_words(&TimeZone::UTC))),
        search.until.map(|at| format!("destroyed before {}", at.in_words(&TimeZone::UTC))),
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
    let (annex, number) =
        (out.with_extension("annex.xlsx"), number.unwrap_or_else(|| certificate::number_of(&disposals)));
    let own = config.letterhead.clone();
    let heading = Heading {
        letterhead: Letterhead {
            organisation: organisation.or(own.organisation),
            authority: authority.or(own.authority),
        },
        number: &number,
        annex: annex.file_name().unwrap_or_default().display().to_string(),
        database,
        scope,
        proof: name.display().to_string(),
        proof_in_a_shell,
    };
    let mut prover = Prover::start(&*store, &config.log, BufWriter::new(files::draft(&proof)?)).await?;
    let actor = session.actor(&*store).await?;
    let issued =
        certificate::issue(&*store, &actor, &config.layouts, &disposals, &mut prover, heading).await?;
    let file = prover.file.into_inner().map_err(std::io::Error::from);
    file.and_then(|file| Ok(file.persist(&proof)?)).map_err(|cause| Error::file(&proof, cause))?;
    files::replace(&annex, &issued.annex)?;
    files::replace(&out, issued.page.as_bytes())?;
    Ok(Issued {
        written: out,
        proof,
        annex,
        number,
        records: issued.records as u64,
        findings: issued.findings,
    })
}
