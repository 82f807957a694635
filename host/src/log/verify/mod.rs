//! Checking entries against signed checkpoints, in one pass and in memory that does not grow with them.

mod difference;
mod fault;
pub mod folder;
pub mod stored;

pub use fault::Fault;

use std::fs::File;
use std::io::{BufWriter, Write};

use tlog_tiles::record_hash;

use self::fault::MOST_FAULTS;
use super::keyring::{Keyring, Seal};
use super::tree::Frontier;
use crate::base::{Error, Result};

pub struct Verification {
    pub entries: u64,
    pub checkpoints: usize,
    pub faults: Vec<Fault>,
}

pub struct Check {
    /// The log's own latest checkpoint.
    own: Option<Seal>,
    /// That one and all others, each with its place, by size.
    seals: Vec<(Seal, String)>,
    /// For the first of them, whether the entries gave its root.
    matches: Vec<bool>,
    frontier: Frontier,
    leaves: BufWriter<File>,
    faults: Vec<Fault>,
}

impl Check {
    /// Checkpoints come with their places.
    pub fn start(
        keyring: &Keyring,
        own: Option<(String, String)>,
        others: Vec<(String, String)>,
    ) -> Result<Self> {
        let (mut seals, mut faults) = (Vec::new(), Vec::new());
        let mut open = |(place, note): (String, String)| match keyring.open(&note) {
            Ok(seal) => {
                seals.push((Seal { note: String::new(), ..seal.clone() }, place));
                Some(seal)
            }
            Err(cause) => {
                faults.push(Fault::new("bad_signature", None, format!("The checkpoint {place} {cause}")));
                None
            }
        };
        let has_own = own.is_some();
        let own = own.and_then(&mut open);
        others.into_iter().for_each(|other| drop(open(other)));
        faults.truncate(MOST_FAULTS);
        faults.extend(
            (!has_own).then(|| Fault::new("cut_off", None, "The log's own checkpoint is gone".into())),
        );
        seals.sort_by_key(|(seal, _)| seal.size);
        seals.dedup_by_key(|(seal, _)| (seal.size, seal.root));
        let leaves = BufWriter::new(tempfile::tempfile().map_err(Error::unfinished)?);
        let mut check =
            Self { own, seals, matches: Vec::new(), frontier: Frontier::default(), leaves, faults };
        check.compare();
        Ok(check)
    }

    pub fn entries(&self) -> u64 {
        self.frontier.size
    }

    pub fn add(&mut self, entry: &[u8]) -> Result<()> {
        let leaf = record_hash(entry);
        self.frontier.push(leaf);
        self.compare();
        self.leaves.write_all(&leaf.0).map_err(Error::unfinished)
    }

    fn compare(&mut self) {
        while let Some((seal, _)) =
            self.seals.get(self.matches.len()).filter(|it| it.0.size == self.frontier.size)
        {
            self.matches.push(seal.root == self.frontier.root());
        }
    }

    /// `signed_leaves` gives a file of the leaf hashes that were signed, if they are needed to say more.
    pub async fn finish(
        mut self,
        signed_leaves: impl AsyncFnOnce() -> Result<Option<File>>,
    ) -> Result<Verification> {
        let judged = || self.seals.iter().zip(&self.matches);
        let vouched = judged().filter(|it| *it.1).map(|it| it.0.0.size).next_back().unwrap_or(0);
        let (entries, largest) = (self.frontier.size, self.seals.last().map_or(0, |it| it.0.size));
        let mut faults = Vec::new();
        let own_matches = |own: &&Seal| {
            judged().any(|((seal, _), matches)| *matches && (seal.size, seal.root) == (own.size, own.root))
        };
        let is_signed = self.own.as_ref().filter(own_matches).is_some();
        if let Some(((seal, place), _)) = judged().find(|it| !it.1).filter(|it| it.0.0.size <= vouched) {
            let agreed = judged()
                .take_while(|it| *it.1)
                .map(|it| it.0.0.size)
                .filter(|size| *size < seal.size)
                .last()
                .unwrap_or(0);
            let reason = format!(
                "Two histories are signed. They part between entries {agreed} and {}, which {place} covers",
                seal.size - 1
            );
            faults.push(Fault::new("fork", Some(agreed), reason));
        }
        if let Some(own) = self.own.as_ref().filter(|_| !is_signed)
            && let Some(signed) = signed_leaves().await?
        {
            self.leaves.flush().map_err(Error::unfinished)?;
            faults
                .extend(difference::between(&signed, self.leaves.get_ref(), own).map_err(Error::unfinished)?);
        }
        match judged().find(|it| !it.1) {
            _ if !faults.is_empty() => {}
            Some(((seal, place), _)) => {
                let reason = format!(
                    "Something among entries {vouched} to {} is not what {place} covers",
                    seal.size - 1
                );
                faults.push(Fault::new("changed", Some(vouched), reason));
            }
            None if entries > largest && self.own.is_some() => {
                faults.push(Fault::new(
                    "added",
                    Some(largest),
                    format!("No checkpoint covers the entries from {largest} on"),
                ));
            }
            None => {}
        }
        if entries < largest && (is_signed || faults.is_empty()) {
            let place = self.seals.last().map_or("", |it| &it.1);
            let reason =
                format!("Entries {entries} to {} are cut off, although {place} covers them", largest - 1);
            faults.push(Fault::new("cut_off", Some(entries), reason));
        }
        self.faults.extend(faults);
        Ok(Verification { entries, checkpoints: self.seals.len(), faults: self.faults })
    }
}
