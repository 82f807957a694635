//! `dispono.toml`.

mod derived;
mod duration;
mod location;
mod roles;
mod written;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use roles::{ReviewSettings, same_role};

use crate::content::Location;
use crate::error::{Error, Result};
use crate::log::notary::LogSettings;
use crate::record::Layout;
use crate::source::Source;
use crate::store::Address;

pub const STARTER: &str = include_str!("starter.toml");

/// Checked, with every path resolved. It has no `Debug`, because it may hold a password.
pub struct Config {
    pub policies: PathBuf,
    /// The only bundle that may run.
    pub policy_hash: Option<String>,
    pub store: Address,
    pub log: LogSettings,
    pub content: Location,
    pub archive: Option<Location>,
    pub layouts: Vec<Layout>,
    pub run: RunSettings,
    pub review: ReviewSettings,
}

#[derive(Clone, Copy, Debug)]
pub struct RunSettings {
    pub grace: Duration,
    pub quarantine: Duration,
    /// How often every stamp is checked.
    pub recheck: Duration,
    pub max_disposals: u64,
}

impl Default for RunSettings {
    fn default() -> Self {
        const DAY: Duration = Duration::from_hours(24);
        // No signed URL of S3 lives longer than seven days.
        Self { grace: 7 * DAY, quarantine: DAY, recheck: 7 * DAY, max_disposals: 10_000 }
    }
}

/// Whether `DISPONO_STORE_URL` has its say.
#[derive(Clone, Copy, PartialEq)]
pub enum Environment {
    Overrides,
    Ignored,
}

impl Config {
    pub fn load(path: &Path, environment: Environment) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(|cause| {
            Error::file(path, cause).hint("name a config with `--config`, or make one with `dispono init`")
        })?;
        Self::parse(path, &bytes, environment)
    }

    pub fn parse(path: &Path, bytes: &[u8], environment: Environment) -> Result<Self> {
        let url = std::env::var_os(written::URL_VARIABLE).filter(|_| environment == Environment::Overrides);
        let url = url.map(|url| url.to_string_lossy().into_owned());
        let folder = path.parent().unwrap_or(Path::new(""));
        written::parse(&Source::new(path, bytes)?.secret(), folder, url)
    }
}
