use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::describe;
use super::log::Period;
use super::output::Output;
use crate::api::certificate::{self, Request};
use crate::api::{Exit, Session};
use crate::base::Result;

/// Write a certificate of destruction to sign, its annex as xlsx, and a proof file that verifies with no database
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
    /// Your own number for it. By default, one that is the same whenever the records are
    #[arg(long, value_name = "TEXT")]
    number: Option<String>,
    /// In place of that under `[paperwork]` in the config
    #[arg(long, alias = "organization", value_name = "TEXT")]
    organisation: Option<String>,
    /// What lets you destroy records, in place of that under `[paperwork]`
    #[arg(long, value_name = "TEXT")]
    authority: Option<String>,
    /// Beside it go `NAME.annex.xlsx` and `NAME.proof.jsonl`. Earlier ones there are replaced
    #[arg(long, value_name = "FILE", default_value = "certificate.html")]
    out: PathBuf,
}

impl Certificate {
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        let Self { id, run, period, number, organisation, authority, out } = self;
        let issued = certificate::issue(
            session,
            Request { id, run, period: period.into(), organisation, authority, number, out },
        )
        .await?;
        output.end_progress();
        issued.findings.iter().for_each(|finding| output.event(finding));
        let records = describe::plural(issued.records, "record");
        output.say(format!(
            "Wrote {} and {}, for {records}.",
            issued.written.display(),
            issued.proof.display()
        ));
        output.say(format!("Its number is {}, and {} has its annex.", issued.number, issued.annex.display()));
        output.data("certificate", &issued);
        Ok(Exit::done(!issued.findings.is_empty()))
    }
}
