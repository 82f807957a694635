//! The checkpoints that are kept outside the database, where whoever controls it cannot take them back.

use futures_util::{StreamExt, TryStreamExt, stream};

use super::key;
use super::keyring::Seal;
use crate::base::{Error, Result};
use crate::content::FileWriter;

pub const LATEST: &str = "checkpoint";
pub const PUBLIC_KEY: &str = "public-key";
const HISTORY: &str = "history/";
const READS_AT_ONCE: usize = 16;

pub struct Published(pub Box<dyn FileWriter>);

/// A checkpoint as it was found, with its path.
pub type Found = (String, String);

impl Published {
    pub async fn publish(&self, seal: &Seal) -> Result<()> {
        let path = format!("{HISTORY}{:020}", seal.size);
        // The signatures may differ, after a change of key.
        let tree = |note: &str| note.split("\n\n").next().map(String::from);
        match self.text(&path).await? {
            Some(earlier) if tree(&earlier) != tree(&seal.note) => {
                return Err(broken(&format!("it differs from the checkpoint `{}`", self.0.place(&path))));
            }
            Some(_) => {}
            None => self.0.put_bytes(&path, seal.note.clone().into()).await?,
        }
        self.0.put_bytes(LATEST, seal.note.clone().into()).await
    }

    pub async fn announce(&self, public: &str) -> Result<()> {
        if self.public_key().await?.as_deref() != Some(public) {
            self.0.put_bytes(PUBLIC_KEY, format!("{public}\n").into()).await?;
        }
        Ok(())
    }

    pub async fn latest(&self) -> Result<Option<String>> {
        self.text(LATEST).await
    }

    pub async fn public_key(&self) -> Result<Option<String>> {
        Ok(self.text(PUBLIC_KEY).await?.and_then(|text| key::public_in(&text)))
    }

    /// Every one, and the latest again at the end.
    pub async fn all(&self) -> Result<Vec<Found>> {
        let is_ours = |path: &String| path[HISTORY.len()..].bytes().all(|digit| digit.is_ascii_digit());
        let paths = self.0.list(HISTORY).await?.into_iter().filter(is_ours).chain([LATEST.to_owned()]);
        let read = async |path: String| Ok(self.text(&path).await?.map(|note| (path, note)));
        stream::iter(paths)
            .map(read)
            .buffered(READS_AT_ONCE)
            .try_filter_map(async |found| Ok(found))
            .try_collect()
            .await
    }

    async fn text(&self, path: &str) -> Result<Option<String>> {
        Ok(self.0.get_bytes(path).await?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }
}

pub fn broken(cause: &str) -> Error {
    Error::input(format!("the store's log cannot be trusted: {cause}"))
        .hint("`dispono log verify` says where. The database may have been restored from a backup, or tampered with")
}
