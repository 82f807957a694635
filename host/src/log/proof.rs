//! A proof file: some entries, each with its path to the root of one signed checkpoint.

use std::io::{BufRead, Write};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tlog_tiles::{Hash, check_record, prove_record, record_hash};

use super::hashes::Hashes;
use super::keyring::{Keyring, Seal};
use super::notary::{self, LogSettings};
use super::published::broken;
use super::search::Logged;
use super::tree::Head;
use super::verify::Fault;
use crate::base::{Error, Result};
use crate::store::{FORMAT, Scan};

/// The file's first line.
#[derive(Serialize, Deserialize)]
struct Header {
    format: i32,
    checkpoint: String,
    handovers: Vec<String>,
}

/// Each of its other lines.
#[derive(Serialize, Deserialize)]
struct Inclusion {
    position: u64,
    entry: String,
    path: Vec<String>,
}

pub struct Prover<'a, W> {
    store: &'a dyn Scan,
    pub seal: Seal,
    pub public_key: String,
    hashes: Hashes,
    pub file: W,
}

impl<'a, W: Write> Prover<'a, W> {
    /// Fails unless the store's log is the published one.
    pub async fn start(store: &'a dyn Scan, settings: &LogSettings, mut file: W) -> Result<Self> {
        let first = Head::read(store).await?;
        let (trusted, note) = (
            settings.trusted_key(first.as_ref()).await?,
            settings.published(first.as_ref())?.latest().await?,
        );
        let head = Head::read(store).await?.ok_or_else(|| broken("it has no checkpoint"))?;
        let (mut hashes, Head { checkpoint, handovers, .. }) = (Hashes::of(&head), head);
        let keyring = Keyring::new(&trusted, &handovers);
        let open = |note: &str| keyring.open(note).map_err(|cause| broken(&format!("a checkpoint {cause}")));
        let seal = open(&checkpoint)?;
        notary::extends(store, &mut hashes, &seal, note.as_deref().map(open).transpose()?.as_ref()).await??;
        write_line(&mut file, &Header { format: FORMAT, checkpoint, handovers })?;
        Ok(Self { store, seal, public_key: keyring.newest().to_owned(), hashes, file })
    }

    pub async fn prove(&mut self, logged: &Logged) -> Result<()> {
        let Seal { size, root, .. } = self.seal;
        let Some(position) = logged.position.filter(|position| *position < size) else {
            return Err(Error::unfinished("some of the entries are not sealed yet")
                .hint("wait for the next run, or give `dispono log seal`"));
        };
        let path = self.hashes.compute(self.store, |it| prove_record(size, position, it)).await?;
        let path = path.filter(|path| {
            check_record(path, size, root, position, record_hash(logged.line.as_bytes())).is_ok()
        });
        let path = path.ok_or_else(|| broken(&format!("entry {position} is not the one that was signed")))?;
        let path = path.iter().map(Hash::to_string).collect();
        write_line(&mut self.file, &Inclusion { position, entry: logged.line.clone(), path })
    }
}

fn write_line(file: &mut impl Write, line: &impl Serialize) -> Result<()> {
    writeln!(file, "{}", serde_json::json!(line)).map_err(Error::unfinished)
}

/// Gives `visit` each entry that is proved. Returns the faults.
pub fn verify(file: impl BufRead, key: &str, mut visit: impl FnMut(u64, Value)) -> Result<Vec<Fault>> {
    let mut lines =
        (1..).zip(file.lines()).filter(|(_, line)| !line.as_ref().is_ok_and(|line| line.trim().is_empty()));
    let header = lines.next().and_then(|(_, line)| serde_json::from_str::<Header>(&line.ok()?).ok());
    let header = header.filter(|header| header.format == FORMAT).ok_or_else(|| {
        Error::input("this is no proof file that this release can read")
            .hint("give the `.proof.jsonl` that came with the certificate, or an export's folder")
    })?;
    let seal = match Keyring::new(key, &header.handovers).open(&header.checkpoint) {
        Ok(seal) => seal,
        Err(cause) => return Ok(vec![Fault::new("bad_signature", None, format!("The checkpoint {cause}"))]),
    };
    let proved = |line: &str| {
        let Inclusion { position, entry, path } = serde_json::from_str(line).ok()?;
        let path = path.iter().map(|hash| Hash::parse_hash(hash).ok()).collect::<Option<Vec<_>>>()?;
        check_record(&path, seal.size, seal.root, position, record_hash(entry.as_bytes())).ok()?;
        Some((position, serde_json::from_str(&entry).ok()?))
    };
    let (mut faults, mut any) = (Vec::new(), false);
    for (number, line) in lines {
        any = true;
        match proved(&line.map_err(Error::input)?) {
            Some((position, entry)) => visit(position, entry),
            None => faults.push(Fault::new(
                "changed",
                None,
                format!("The entry on line {number} is not one that was signed"),
            )),
        }
    }
    faults.extend((!any).then(|| Fault::new("cut_off", None, "The file has no entries".into())));
    Ok(faults)
}
