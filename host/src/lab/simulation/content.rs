//! A worker's way to the content and the archive, with a gate before each deletion and around each bag.

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::gates::{Fault, Gates};
use crate::base::{Error, Result};
use crate::content::{Chunks, ContentStore, FileWriter, Presence, Removal, Revision, Warrant};

/// What a file has in its revision `number`.
pub fn bytes_of(key: &str, number: u32) -> Vec<u8> {
    format!("{key} {number}").into_bytes()
}

impl Gates {
    fn revision(&self, key: &str) -> Option<(u32, Revision)> {
        let state = self.stage.state();
        let number = *state.files.get(key).filter(|_| !state.is_unmounted)?;
        Some((number, Revision { id: String::new(), stamp: number.to_string() }))
    }
}

#[async_trait]
impl ContentStore for Gates {
    fn location(&self) -> String {
        "the simulated content".into()
    }

    async fn marker(&self) -> Result<Option<String>> {
        let state = self.stage.state();
        Ok(state.marker.clone().filter(|_| !state.is_unmounted))
    }

    async fn leave_marker(&self, text: &str) -> Result<()> {
        self.stage.state().marker = Some(text.to_owned());
        Ok(())
    }

    async fn contains(&self, key: &str) -> Result<bool> {
        Ok(self.revision(key).is_some())
    }

    async fn look(&self, keys: &[&str]) -> Result<Vec<Presence>> {
        Ok(keys
            .iter()
            .map(|key| self.revision(key).map_or(Presence::Absent, |it| Presence::There(vec![it.1])))
            .collect())
    }

    async fn revisions(&self, key: &str) -> Result<Vec<Revision>> {
        Ok(Vec::from_iter(self.revision(key).map(|it| it.1)))
    }

    async fn read<'a>(&'a self, key: &str, _: &Revision) -> Result<Chunks<'a>> {
        let (number, _) = self.revision(key).ok_or_else(|| Error::input("missing"))?;
        Ok(stream::iter([Ok(bytes_of(key, number))]).boxed())
    }

    async fn under(&self, prefixes: &[String]) -> Result<Vec<Result<Vec<String>, String>>> {
        let state = self.stage.state();
        let keys = || state.files.keys().filter(|_| !state.is_unmounted);
        Ok(prefixes
            .iter()
            .map(|prefix| Ok(keys().filter(|key| key.starts_with(prefix)).cloned().collect()))
            .collect())
    }

    async fn destroy(&self, warrant: Warrant) -> Result<Vec<Removal>> {
        let mut removals = Vec::new();
        for key in warrant.keys() {
            removals.push(match (self.pass().await, self.revision(key)) {
                _ if !warrant.is_valid() => Removal::TooLate,
                (Fault::Refusal, _) => Removal::Refused("simulated".into()),
                (Fault::Outage, _) => Removal::Failed("simulated".into()),
                (_, None) => Removal::Absent,
                (_, Some((_, revision))) if !warrant.covers(key, &revision) => Removal::Rewritten,
                (fault, _) => {
                    let mut state = self.stage.state();
                    state.files.remove(key);
                    state.deleted.push(key.clone());
                    if fault == Fault::None { Removal::Deleted } else { Removal::Failed("simulated".into()) }
                }
            });
        }
        self.pass().await;
        Ok(removals)
    }
}

#[async_trait]
impl FileWriter for Gates {
    fn place(&self, path: &str) -> String {
        path.to_owned()
    }

    async fn put(&self, path: &str, chunks: Chunks<'_>) -> Result<()> {
        let bytes = chunks.try_concat().await?;
        let has_a_gate = path.ends_with("/document.json") || path.ends_with("/bagit.txt");
        if has_a_gate && self.pass().await != Fault::None {
            return Err(Error::unfinished("simulated"));
        }
        self.stage.state().archive.insert(path.to_owned(), bytes);
        Ok(())
    }

    async fn get<'a>(&'a self, path: &str) -> Result<Option<Chunks<'a>>> {
        Ok(self.stage.state().archive.get(path).map(|bytes| stream::iter([Ok(bytes.clone())]).boxed()))
    }

    async fn list(&self, folder: &str) -> Result<Vec<String>> {
        Ok(self.stage.state().archive.keys().filter(|path| path.starts_with(folder)).cloned().collect())
    }
}
