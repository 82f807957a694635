//! The key that signs the log.

use std::path::PathBuf;

use super::session::Session;
use crate::base::Result;
use crate::log::key::Key;
use crate::log::rotation;
use crate::log::tree::Head;
use crate::store::Access;

pub struct Rotated {
    /// Where the new private key is.
    pub file: PathBuf,
    pub public_key: String,
}

/// With the key file at hand, this needs no database.
pub async fn public_key(session: &Session) -> Result<String> {
    let config = session.config()?;
    if let Ok(key) = Key::load(&config.log.key) {
        return Ok(key.public);
    }
    config.log.trusted_key(Head::read(&*session.store(&config, Access::Read).await?).await?.as_ref()).await
}

/// Hands the log over to a new key, which replaces the config's file unless there is an `out`.
pub async fn rotate(session: &Session, out: Option<PathBuf>, old_is_lost: bool) -> Result<Rotated> {
    let (config, store) = session.open(Access::Write).await?;
    let actor = session.actor(&*store).await?;
    let public_key = rotation::rotate(&*store, &actor, &config.log, out.as_deref(), old_is_lost).await?;
    Ok(Rotated { file: out.unwrap_or(config.log.key), public_key })
}
