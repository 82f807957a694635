//! Checking the store's log, an export or a proof file against a public key.

use std::cell::Cell;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::keys;
use super::session::{OnEvent, Session};
use crate::base::{Error, Result, decoded};
use crate::evidence::agreement::Agreement;
use crate::log::verify::{Fault, Verification, folder, stored};
use crate::log::{Event, key, proof};
use crate::store::Access;

pub struct Request {
    /// An export's folder, or a proof file. By default, the store.
    pub path: Option<PathBuf>,
    /// The public key, or a file that has it. By default, that of the config's log.
    pub key: Option<String>,
    /// A folder of published checkpoints, all of which the log must contain.
    pub checkpoints: Option<PathBuf>,
}

#[derive(Serialize, JsonSchema)]
pub struct Verified {
    pub entries: u64,
    pub checkpoints: u64,
    /// The entries that are not sealed yet.
    pub pending: u64,
    /// The `faults`, and the places where the store disagrees with the log.
    pub findings: u64,
    pub public_key: String,
    #[serde(skip)]
    pub faults: Vec<Fault>,
}

/// `on_entry` gets the entries of a proof file, and `on_finding` each place where the store disagrees.
pub async fn verify(
    session: &Session,
    request: Request,
    on_entry: &dyn Fn(&Value),
    on_finding: OnEvent<'_>,
) -> Result<Verified> {
    let (key, others) = (request.key(session).await?, request.other_checkpoints().await?);
    let (disagreements, progress) = (Cell::new(0), |count| session.progress(|| format!("{count} entries")));
    let (Verification { entries, checkpoints, faults }, pending) = match &request.path {
        Some(path) if path.is_dir() => (folder::verify(path, &key, others, &progress).await?, 0),
        Some(path) if others.is_empty() => (verify_proof(path, &key, on_entry)?, 0),
        Some(_) => {
            return Err(Error::input(
                "`--checkpoints` is for the store or an export, and not for a proof file",
            ));
        }
        None => {
            let (config, store) = session.open(Access::Read).await?;
            let report = |finding: Event| {
                disagreements.update(|count| count + 1);
                on_finding(&finding);
            };
            let mut agreement = Agreement::new(&*store, &config.layouts, &report);
            let disposals = async |count, lines: Vec<&str>| {
                progress(count);
                let entries = Vec::from_iter(lines.into_iter().flat_map(serde_json::from_str));
                agreement.check_entries(&entries).await
            };
            let verified = stored::verify(&*store, &config.log, &key, others, disposals).await?;
            let rest = agreement.check_the_rest().await;
            // A damaged log may not be searchable, and its damage is what matters.
            if verified.0.faults.is_empty() {
                rest?;
            }
            verified
        }
    };
    let findings = faults.len() as u64 + disagreements.get();
    Ok(Verified { entries, checkpoints: checkpoints as u64, pending, findings, public_key: key, faults })
}

impl Request {
    /// The key is never taken from what is being checked.
    async fn key(&self, session: &Session) -> Result<String> {
        if let Some(given) = &self.key {
            return key::public_from(given);
        }
        if self.path.is_some() && !session.config_path.exists() {
            return Err(Error::input("there is no key to check against").hint(
                "give `--key`, with the public key from whoever keeps the log: `dispono key show` prints it",
            ));
        }
        keys::public_key(session).await
    }

    async fn other_checkpoints(&self) -> Result<Vec<(String, String)>> {
        let Some(path) = &self.checkpoints else { return Ok(Vec::new()) };
        let all = folder::checkpoints_in(path).await?;
        if all.is_empty() { Err(Error::file(path, "it has no checkpoints")) } else { Ok(all) }
    }
}

fn verify_proof(path: &Path, key: &str, on_entry: &dyn Fn(&Value)) -> Result<Verification> {
    let (file, mut entries) = (File::open(path).map_err(|cause| Error::file(path, cause))?, 0);
    let faults = proof::verify(BufReader::new(decoded(file)), key, |position, mut entry| {
        entries += 1;
        entry["position"] = position.into();
        on_entry(&entry);
    })?;
    Ok(Verification { entries, checkpoints: 1, faults })
}
