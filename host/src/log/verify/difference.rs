//! Where, and how, the entries that were found differ from those that were signed.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use tlog_tiles::{HASH_SIZE, Hash};

use super::Fault;
use super::fault::MOST_FAULTS;
use crate::log::keyring::Seal;
use crate::log::tree::Frontier;

/// Both files hold leaf hashes. Nothing can be told unless the `signed` ones have the root of `seal`.
pub fn between(signed: &File, found: &File, seal: &Seal) -> io::Result<Vec<Fault>> {
    let mut frontier = Frontier::default();
    leaves(signed, 0)?.take(seal.size as usize).for_each(|leaf| frontier.push(leaf));
    let mut faults = Vec::new();
    if frontier.root() != seal.root {
        return Ok(faults);
    }
    let (count, mut from) = (found.metadata()?.len() / HASH_SIZE as u64, 0);
    while faults.len() < MOST_FAULTS {
        let pairs = (from..seal.size).zip(leaves(signed, from)?.zip(leaves(found, from)?));
        let Some((at, (wanted, seen))) = pairs.into_iter().find(|(_, (wanted, seen))| wanted != seen) else {
            break;
        };
        let ahead = |file, leaf| {
            io::Result::Ok(leaves(file, at)?.position(|other| other == leaf).map(|steps| at + steps as u64))
        };
        let (finding, reason) = match (ahead(signed, seen)?, ahead(found, wanted)?) {
            (None, None) => ("changed", format!("Entry {at} was changed")),
            (Some(home), Some(_)) if count == seal.size => {
                ("moved", format!("Entry {home} was moved, and stands where entry {at} belongs"))
            }
            (Some(next), None) => ("removed", format!("{} removed", span(at, next))),
            (_, Some(next)) => ("added", format!("{} added", span(at, next))),
        };
        faults.push(Fault::new(finding, Some(at), reason));
        // After any other kind, the two no longer line up.
        if finding != "changed" || count != seal.size {
            break;
        }
        from = at + 1;
    }
    Ok(faults)
}

fn span(first: u64, end: u64) -> String {
    if end == first + 1 {
        format!("Entry {first} was")
    } else {
        format!("Entries {first} to {} were", end - 1)
    }
}

fn leaves(mut file: &File, from: u64) -> io::Result<impl Iterator<Item = Hash>> {
    file.seek(SeekFrom::Start(from * HASH_SIZE as u64))?;
    let mut file = BufReader::new(file);
    Ok(std::iter::from_fn(move || {
        let mut leaf = Hash::default();
        file.read_exact(&mut leaf.0).ok().map(|()| leaf)
    }))
}
