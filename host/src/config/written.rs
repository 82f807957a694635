//! The config as it is written, and the checks that turn it into a [`Config`].

use std::collections::BTreeMap;
use std::mem::take;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use toml::Spanned;

use super::fields::Field;
use super::location::{Context, Place};
use super::mapping::Mapping;
use super::text::{Text, length, without_passwords};
use super::{Config, derived, layouts, run};
use crate::base::{Error, Result, Source};
use crate::content::Location;
use crate::log::bundles;
use crate::log::notary::LogSettings;
use crate::record::Layout;
use crate::store::Address;
use crate::work::{ReviewSettings, RunSettings};

pub const URL_VARIABLE: &str = "DISPONO_STORE_URL";

const HINT: &str = "the config takes `policies`, `policy_hash`, `[store]` (url, database, tenant), `[content]`, \
    `[archive]` and `[checkpoints]` (url, scratch, endpoint, region, timeout; for content also absent, revisions), \
    `[[derived]]` (name, collection, field, as_text, only, prefix, of), `[collections.NAME]` (date, unit, after, holds, keys and more), `[run]` (grace, max_disposals, quarantine, recheck, lease, time_budget, \
    max_rate, metrics_file), `[log]` (key), `[stub]` (keep), \
    `[review]` (valid_for) and `[roles]` (a list of users for each). Text goes in double quotes";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    policies: Option<PathBuf>,
    policy_hash: Option<Text>,
    store: Spanned<Store>,
    #[serde(default)]
    log: Log,
    checkpoints: Option<Place>,
    content: Option<Place>,
    #[serde(default)]
    collections: BTreeMap<String, Spanned<Mapping>>,
    archive: Option<Place>,
    #[serde(default)]
    derived: Vec<Spanned<derived::Written>>,
    #[serde(default)]
    run: run::Written,
    #[serde(default)]
    stub: Stub,
    #[serde(default)]
    review: Review,
    #[serde(default)]
    roles: BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Store {
    url: Option<Text>,
    database: Option<String>,
    tenant: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stub {
    #[serde(default)]
    keep: Vec<Field>,
}

impl Stub {
    fn fields(&self) -> Vec<String> {
        self.keep.iter().map(|field| field.0.clone()).collect()
    }
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Review {
    valid_for: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Log {
    key: Option<PathBuf>,
}

/// Reads only the layouts, for commands that need no store.
pub fn parse_layouts(source: &Source) -> Result<Vec<Layout>> {
    source.toml::<Written>(HINT).map_err(without_passwords)?.take_layouts(source)
}

impl Written {
    fn take_layouts(&mut self, source: &Source) -> Result<Vec<Layout>> {
        let standard = Layout::standard(self.store.get_ref().tenant.clone(), &[]);
        let mut layouts = layouts::all(source, take(&mut self.collections), standard)?;
        // After the mappings, which drop from the stub the default names that they no longer use.
        for lifecycle in layouts.iter_mut().flat_map(|layout| layout.lifecycle_mut()) {
            lifecycle.stub.extend(self.stub.fields());
        }
        derived::add_all(source, take(&mut self.derived), &mut layouts)?;
        layouts.iter_mut().for_each(|layout| layout.has_archive = self.archive.is_some());
        Ok(layouts)
    }
}

pub fn parse(file: Source, folder: &Path, url_override: Option<String>) -> Result<Config> {
    let source = &file;
    let mut written: Written = source.toml(HINT).map_err(without_passwords)?;
    let layouts = written.take_layouts(source)?;
    let (table, store) = (written.store.span(), written.store.into_inner());
    let address = match (url_override, &store.url) {
        (Some(url), _) => Address::parse(&url, store.database, folder)
            .map_err(|error| Error { message: format!("{URL_VARIABLE}: {}", error.message), ..error }),
        (None, Some(url)) => Address::parse(url.get_ref(), store.database, folder)
            .map_err(|error| source.at(url.span(), error)),
        (None, None) => {
            let hint = format!("set `url` under `[store]`, or the variable {URL_VARIABLE}");
            Err(source.at(table, Error::input("the store has no URL").hint(hint)))
        }
    }?;
    let context = Context { source, folder, is_a_rehearsal: matches!(address, Address::Embedded(_)) };
    let expectations = written.content.as_ref().map(Place::expectations).unwrap_or_default();
    let content = match (written.content, layouts.iter().find(|layout| layout.has_content())) {
        (Some(place), _) => place.content(&context)?,
        (None, None) => Location::Nowhere,
        (None, Some(layout)) => {
            let error =
                Error::input(format!("`{}` has content, but there is no `[content]`", layout.documents));
            return Err(source.at(0..0, error.hint("add that table, with the `url` of the files")));
        }
    };
    let archive = written.archive.map(|place| place.archive(&context)).transpose()?;
    if layouts.iter().flat_map(|layout| &layout.derived).any(|it| it.template().is_some())
        && archive.as_ref().is_some_and(|it| it.lies_in(&content))
    {
        return Err(Error::input(
            "the archive lies inside the content, where a derived prefix could reach its bags",
        )
        .hint("give `[archive]` a folder or a prefix of its own"));
    }
    let log = LogSettings {
        key_is_named: written.log.key.is_some(),
        key: folder.join(written.log.key.unwrap_or_else(|| format!("{}.key", address.name()).into())),
        checkpoints: written.checkpoints.map(|place| place.checkpoints(&context)).transpose()?,
        folder: folder.to_owned(),
        database: (!context.is_a_rehearsal).then(|| address.name().to_owned()),
    };
    let pinned =
        |text: Text| bundles::hash_from(text.get_ref()).map_err(|error| source.at(text.span(), error));
    Ok(Config {
        policy_hash: written.policy_hash.map(pinned).transpose()?,
        log,
        policies: folder.join(written.policies.unwrap_or_else(|| "policies".into())),
        store: address,
        content,
        archive,
        layouts,
        metrics_file: written.run.metrics_file.as_ref().map(|path| folder.join(path)),
        run: RunSettings { content: expectations, ..written.run.settings(source)? },
        review: ReviewSettings {
            valid_for: length(
                source,
                written.review.valid_for,
                ReviewSettings::default().valid_for,
                Duration::from_secs(1),
            )?,
            roles: written.roles,
        },
        also_in_stub: written.stub.fields(),
        source: file,
    })
}
