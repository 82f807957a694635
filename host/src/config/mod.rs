//! `dispono.toml`.

mod derived;
pub mod duration;
mod location;
mod roles;
mod run;
mod written;

use std::path::{Path, PathBuf};

pub use roles::{ReviewSettings, same_role};
pub use run::RunSettings;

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
    pub metrics_file: Option<PathBuf>,
    pub review: ReviewSettings,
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
