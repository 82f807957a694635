//! Reading a config from its file.

use std::path::Path;

use super::checked::Config;
use super::{no_effect, written};
use crate::base::{Error, Result, Source, did_you_mean};
use crate::record::Layout;

/// Whether `DISPONO_STORE_URL` overrides the store's URL.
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
