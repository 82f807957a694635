//! From one trusted key to all that have signed the log, each for its own stretch.

use tlog_tiles::{Checkpoint, Hash};

use super::key::{self, Key};
use crate::base::{Error, Result};

/// The first line of a handover. With its spaces it is no log's origin, so none passes for a checkpoint.
const HANDOVER: &str = "dispono key handover 1";

/// A checkpoint whose signature has been checked.
#[derive(Clone)]
pub struct Seal {
    pub size: u64,
    pub root: Hash,
    pub note: String,
}

/// Oldest first: each public key, with the least and the greatest size that it may sign.
pub struct Keyring(Vec<(String, u64, u64)>);

impl Seal {
    pub fn sign(key: &Key, size: u64, root: Hash) -> Result<Self> {
        let text = Checkpoint::new(key.origin(), size, root, "").map_err(Error::unfinished)?.to_bytes();
        Ok(Self { size, root, note: key::sign(&String::from_utf8_lossy(&text), &[key])? })
    }
}

/// Says that the key `from` signs up to `size`, and `to` from there on.
pub fn handover(from: &str, to: &str, size: u64, signers: &[&Key]) -> Result<String> {
    key::sign(&format!("{HANDOVER}\n{from}\n{to}\n{size}\n"), signers)
}

impl Keyring {
    /// A handover counts only if it is signed by the key that is trusted already.
    pub fn new(trusted: &str, handovers: &[String]) -> Self {
        let signed_by = |note: &String, public: &str| {
            let text = key::signed_text(note, public)?;
            let [HANDOVER, from, to, size] = text.lines().collect::<Vec<_>>()[..] else { return None };
            Some((from.to_owned(), to.to_owned(), size.parse::<u64>().ok()?))
        };
        let mut keys = vec![(trusted.to_owned(), 0, u64::MAX)];
        for note in handovers.iter().rev() {
            if let Some((from, _, size)) = signed_by(note, &keys[0].0).filter(|(_, to, _)| *to == keys[0].0) {
                keys[0].1 = size;
                keys.insert(0, (from, 0, size));
            }
        }
        for note in handovers {
            let last = keys.len() - 1;
            if let Some((_, to, size)) =
                signed_by(note, &keys[last].0).filter(|(from, ..)| *from == keys[last].0)
            {
                keys[last].2 = size;
                keys.push((to, size, u64::MAX));
            }
        }
        Self(keys)
    }

    pub fn newest(&self) -> &str {
        self.0.last().map_or("", |(public, ..)| public)
    }

    /// The error completes a sentence about the checkpoint.
    pub fn open(&self, note: &str) -> Result<Seal, &'static str> {
        let signed = |(public, least, most): &(String, u64, u64)| {
            let checkpoint = Checkpoint::from_bytes(key::signed_text(note, public)?.as_bytes()).ok()?;
            let is_allowed = (*least..=*most).contains(&checkpoint.size())
                && checkpoint.origin() == key::origin_of(public);
            Some(is_allowed.then(|| Seal {
                size: checkpoint.size(),
                root: *checkpoint.hash(),
                note: note.to_owned(),
            }))
        };
        let seal = self.0.iter().rev().find_map(signed).ok_or("is not signed by the log's key")?;
        seal.ok_or("is signed by a key that was not in use then")
    }
}

/// The size that a checkpoint states, whoever signed it.
pub fn claimed_size(note: &str) -> u64 {
    note.lines().nth(1).and_then(|size| size.parse::<i64>().ok()?.try_into().ok()).unwrap_or(0)
}
