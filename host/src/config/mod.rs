//! `dispono.toml`.

mod bundle_fit;
mod derived;
pub mod duration;
mod fields;
mod keys;
mod layouts;
mod location;
mod mapping;
mod no_effect;
mod parts;
mod roles;
mod run;
mod written;

use std::path::{Path, PathBuf};

pub use fields::pattern_in;
pub use layouts::is_ordinary;
pub use roles::{ReviewSettings, same_role};
pub use run::RunSettings;

use crate::content::Location;
use crate::error::{Error, Result, did_you_mean};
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
    /// `stub.keep`, which the layouts have too, among their own fields.
    pub also_in_stub: Vec<String>,
    source: Source,
}

/// Whether `DISPONO_STORE_URL` has its say.
#[derive(Clone, Copy, PartialEq)]
pub enum Environment {
    Overrides,
    Ignored,
}

impl Config {
    pub fn load(path: &Path, environment: Environment) -> Result<Self> {
        Self::parse(path, &read(path)?, environment)
    }

    /// The layout of one collection in the config at `path`, whose store and places are not looked at.
    pub fn layout_in(path: &Path, collection: &str) -> Result<Layout> {
        let layouts = written::parse_layouts(&Source::new(path, &read(path)?)?.secret())?;
        let known = Vec::from_iter(layouts.iter().map(|layout| layout.documents.as_str()));
        layouts.iter().find(|layout| layout.documents == collection).cloned().ok_or_else(|| {
            Error::file(path, format!("it governs no collection `{collection}`"))
                .hint(did_you_mean(collection, &known))
        })
    }

    pub fn parse(path: &Path, bytes: &[u8], environment: Environment) -> Result<Self> {
        let url = std::env::var_os(written::URL_VARIABLE).filter(|_| environment == Environment::Overrides);
        let url = url.map(|url| url.to_string_lossy().into_owned());
        let folder = path.parent().unwrap_or(Path::new(""));
        let config = written::parse(Source::new(path, bytes)?.secret(), folder, url)?;
        no_effect::refuse(&config).map(|()| config)
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|cause| {
        Error::file(path, cause).hint("name a config with `--config`, or make one with `dispono init`")
    })
}
