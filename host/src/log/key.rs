//! A key that signs checkpoints, or the console's approvals. It lives in a file, and never in the database.

use std::io::Write;
use std::path::Path;

use signed_note::{Note, Signer, StandardSigner, StandardVerifier, VerifierList};

use crate::base::{Error, Result, Source};

const PRIVATE: &str = "PRIVATE+KEY+";

pub struct Key {
    signer: StandardSigner,
    pub public: String,
}

impl Key {
    /// Never replaces a file. `origin` names the log.
    pub fn create(path: &Path, origin: &str) -> Result<Self> {
        let (private, public) = signed_note::generate_key(&mut rand_core::OsRng, origin);
        let write = || -> std::io::Result<()> {
            let folder = std::path::absolute(path)?.with_file_name("");
            std::fs::create_dir_all(&folder)?;
            // A temporary file is readable by its owner alone.
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            writeln!(file, "{private}\n{public}")?;
            file.as_file().sync_all()?;
            file.persist_noclobber(path)?;
            std::fs::File::open(folder)?.sync_all()
        };
        match write() {
            // Another process was first.
            Err(cause) if cause.kind() == std::io::ErrorKind::AlreadyExists => Self::load(path),
            Err(cause) => Err(Error::file(path, format!("the key cannot be written: {cause}"))
                .hint("name a place for it with `key` under `[log]`, and run `dispono init`")),
            Ok(()) => Self::load(path),
        }
    }

    pub fn load(path: &Path) -> Result<Self> {
        let source = Source::read(path, 1).map_err(|error| {
            error.hint("this is the log's key. Mount it, or run `dispono init`. If it is lost: `dispono key rotate --lost`")
        })?;
        let signer = source.text.split_whitespace().find_map(|word| StandardSigner::new(word).ok());
        let key = signer.zip(public_in(&source.text)).map(|(signer, public)| Self { signer, public });
        key.filter(|key| sign("test\n", &[key]).is_ok_and(|note| signed_text(&note, &key.public).is_some()))
            .ok_or_else(|| {
                Error::file(path, "it does not hold a private key and its public key, each on a line")
            })
    }

    pub fn origin(&self) -> &str {
        self.signer.name()
    }
}

/// A public key as a person gives it: its text, or a file that has it.
pub fn public_from(given: &str) -> Result<String> {
    if given.contains(PRIVATE) && !Path::new(given).exists() {
        return Err(Error::input("that is a private key")
            .hint("give the public one, which `dispono key show` prints"));
    }
    public_in(given).map_or_else(
        || {
            let path = Path::new(given);
            public_in(&Source::read(path, 1)?.text).ok_or_else(|| Error::file(path, "it holds no public key"))
        },
        Ok,
    )
}

pub fn public_in(text: &str) -> Option<String> {
    text.split_whitespace().find(|word| StandardVerifier::new(word).is_ok()).map(String::from)
}

pub fn origin_of(public: &str) -> &str {
    public.split('+').next().unwrap_or_default()
}

/// A C2SP signed note.
pub fn sign(text: &str, keys: &[&Key]) -> Result<String> {
    let signers: Vec<&dyn Signer> = keys.iter().map(|key| &key.signer as _).collect();
    let mut note = Note::new(text.as_bytes(), &[]).map_err(Error::unfinished)?;
    note.add_sigs(&signers).map_err(Error::unfinished)?;
    String::from_utf8(note.to_bytes()).map_err(Error::unfinished)
}

/// The note's text, if the key `public` has signed it.
pub fn signed_text(note: &str, public: &str) -> Option<String> {
    let note = Note::from_bytes(note.as_bytes()).ok()?;
    note.verify(&VerifierList::new(vec![Box::new(StandardVerifier::new(public).ok()?)])).ok()?;
    String::from_utf8(note.text().to_vec()).ok()
}
