//! The bundle that a config means: its folder or, where it pins a hash and has no folder, the store's copy.

use std::path::Path;

use tempfile::TempDir;

use crate::base::{Error, Moment, Result};
use crate::config::Config;
use crate::log::bundles;
use crate::policy::{Bundle, Vocabulary};
use crate::store::Store;

pub fn has_a_folder(config: &Config) -> bool {
    std::fs::read_dir(&config.policies).map_or(config.policies.exists(), |mut files| files.next().is_some())
}

/// `None` where the bundle has to come from the store.
pub fn from_its_folder(config: &Config) -> Result<Option<Bundle>> {
    if config.policy_hash.is_some() && !has_a_folder(config) {
        return Ok(None);
    }
    let bundle = Bundle::load(&config.policies)?;
    match config.policy_hash.as_ref().filter(|pinned| ***pinned != *bundle.hash) {
        // To run the stored one instead would silently ignore a new `forbid`.
        Some(pinned) => Err(Error::file(
            &config.policies,
            format!("the bundle is {}, and the config pins {pinned}", bundle.hash),
        )
        .hint("approve it by changing `policy_hash`, or take the folder away to run the store's copy")),
        None => Ok(Some(bundle)),
    }
}

pub async fn load(config: &Config, store: &dyn Store) -> Result<Bundle> {
    match from_its_folder(config)? {
        Some(bundle) => Ok(bundle),
        None => with_files(config, store, Bundle::load).await,
    }
}

/// Reads what the bundle declares, and compiles no policy.
pub async fn vocabulary(config: &Config, store: &dyn Store) -> Result<Vocabulary> {
    with_files(config, store, Bundle::vocabulary_of).await
}

async fn with_files<T>(config: &Config, store: &dyn Store, read: fn(&Path) -> Result<T>) -> Result<T> {
    let stored: Option<TempDir> = match config.policy_hash.as_ref().filter(|_| !has_a_folder(config)) {
        Some(hash) => Some(bundles::unpack(store, hash).await?),
        None => None,
    };
    read(stored.as_ref().map_or(&config.policies, TempDir::path))
}

/// A day with no time is read in the bundle's time zone.
pub fn parse_as_of(text: Option<&str>, bundle: &Bundle) -> Result<Option<Moment>> {
    let parse = |text| {
        bundle.vocabulary.typed_date(text).map_err(|cause| {
            Error::input(format!("`--as-of {text}` {cause}"))
                .hint("write `2031-01-01` or `2031-01-01T09:00:00Z`")
        })
    };
    text.map(parse).transpose()
}
