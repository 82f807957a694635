use std::cell::Cell;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use crate::audit::agreement::Agreement;
use crate::cli::key::public_key;
use crate::cli::session::{Session, open_store};
use crate::cli::{Exit, describe};
use crate::error::{Error, Result};
use crate::log::verify::{Verdict, folder, stored};
use crate::log::{Event, key, proof};
use crate::source::decoded;
use crate::store::Access;

/// Check the store's log, an export or a proof file against a public key
///
/// It exits 1 if an entry was changed, removed, added or moved, or the log was cut short or forked. On the
/// store, it also checks that the stubs and the disposition records agree with the log.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono log verify
  dispono log verify audit-2031 --key public-key --checkpoints published     With no config and no database
  dispono log verify certificate.proof.jsonl --key public-key")]
pub struct Verify {
    /// A folder from `log export`, or a certificate's proof file. By default, the store
    path: Option<PathBuf>,
    /// The public key, or a file that has it. By default, that of the config's log
    #[arg(long, visible_alias = "public-key")]
    key: Option<String>,
    /// A folder of published checkpoints, all of which the log must contain
    #[arg(long, value_name = "DIR")]
    checkpoints: Option<PathBuf>,
}

impl Verify {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        let output = &session.output;
        let (key, others) = (self.key(session).await?, self.other_checkpoints().await?);
        let (disagreements, progress) =
            (Cell::new(0), |count| output.progress(|| format!("{count} entries")));
        let (verdict, pending) = match &self.path {
            Some(path) if path.is_dir() => (folder::verify(path, &key, others, &progress).await?, 0),
            Some(path) if others.is_empty() => (verify_proof(session, path, &key)?, 0),
            Some(_) => {
                return Err(Error::input(
                    "`--checkpoints` is for the store or an export, and not for a proof file",
                ));
            }
            None => {
                let config = session.config()?;
                let store = open_store(&config, Access::Read).await?;
                let report = |finding: Event| {
                    disagreements.update(|count| count + 1);
                    output.entry(&json!(finding));
                };
                let mut agreement = Agreement::new(&*store, &config.layouts, &report);
                let disposals = async |count, lines: Vec<&str>| {
                    progress(count);
                    agreement
                        .check_entries(&Vec::from_iter(lines.into_iter().flat_map(serde_json::from_str)))
                        .await
                };
                let verified = stored::verify(&*store, &config.log, &key, others, disposals).await?;
                // A damaged log may not be searchable, and its damage is what matters.
                agreement
                    .check_the_rest()
                    .await
                    .or_else(|cause| if verified.0.faults.is_empty() { Err(cause) } else { Ok(()) })?;
                verified
            }
        };
        output.end_progress();
        for fault in &verdict.faults {
            output.say(format!("{:<14}  {}", fault.finding, fault.reason));
            output.data("finding", fault);
        }
        let (Verdict { entries, checkpoints, faults }, disagreements) = (verdict, disagreements.get());
        let findings = faults.len() as u64 + disagreements;
        let rows = [
            (
                entries,
                if faults.is_empty() { "entries are as they were signed" } else { "entries were read" },
            ),
            (checkpoints as u64, "signed checkpoints were compared"),
            (pending, "entries are not sealed yet, so nothing vouches for them"),
            (findings, "to look into (above)"),
        ];
        describe::nonzero(&rows).iter().for_each(|line| output.say(line));
        output.say(format!(
            "{} under the key {key}",
            if findings == 0 { "It verifies" } else { "It does NOT verify" }
        ));
        output.data("verify", json!({ "entries": entries, "checkpoints": checkpoints, "pending": pending, "findings": findings, "public_key": key }));
        Ok(Exit::done(findings > 0))
    }

    /// Never the one that comes with what is being checked.
    async fn key(&self, session: &Session) -> Result<String> {
        if let Some(given) = &self.key {
            return key::public_from(given);
        }
        if self.path.is_some() && !session.config_path.exists() {
            return Err(Error::input("there is no key to check against").hint(
                "give `--key`, with the public key from whoever keeps the log: `dispono key show` prints it",
            ));
        }
        public_key(&session.config()?).await
    }

    async fn other_checkpoints(&self) -> Result<Vec<(String, String)>> {
        let Some(path) = &self.checkpoints else { return Ok(Vec::new()) };
        let all = folder::checkpoints_in(path).await?;
        if all.is_empty() { Err(Error::file(path, "it has no checkpoints")) } else { Ok(all) }
    }
}

fn verify_proof(session: &Session, path: &Path, key: &str) -> Result<Verdict> {
    let (file, mut entries) = (File::open(path).map_err(|cause| Error::file(path, cause))?, 0);
    let faults = proof::verify(BufReader::new(decoded(file)), key, |position, mut entry| {
        entries += 1;
        entry["position"] = position.into();
        session.output.entry(&entry);
    })?;
    Ok(Verdict { entries, checkpoints: 1, faults })
}
