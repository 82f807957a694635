//! The config as it is written, and the checks that turn it into a [`Config`].

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use toml::Spanned;

use super::location::{Context, Place};
use super::{Config, ReviewSettings, derived, duration, run};
use crate::error::{Error, Result};
use crate::log::bundles;
use crate::log::notary::LogSettings;
use crate::record::{Layout, field};
use crate::source::Source;
use crate::store::Address;

pub const URL_VARIABLE: &str = "DISPONO_STORE_URL";

const HINT: &str = "the config takes `policies`, `policy_hash`, `[store]` (url, database, tenant), `[content]`, \
    `[archive]` and `[checkpoints]` (url, scratch, endpoint, region, timeout), `[[derived]]` (name, collection, \
    field, as_text, prefix), `[run]` (grace, max_disposals, quarantine, recheck, lease, time_budget, \
    max_rate, metrics_file), `[log]` (key), `[stub]` (keep), \
    `[review]` (valid_for) and `[roles]` (a list of users for each). Text goes in double quotes";

pub type Text = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    policies: Option<PathBuf>,
    policy_hash: Option<Text>,
    store: Spanned<Store>,
    #[serde(default)]
    log: Log,
    checkpoints: Option<Place>,
    content: Place,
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
    keep: Vec<Text>,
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

pub fn parse(source: &Source, folder: &Path, url_override: Option<String>) -> Result<Config> {
    let written: Written = source.toml(HINT).map_err(without_passwords)?;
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
    let content = written.content.content(&context)?;
    let archive = written.archive.map(|place| place.archive(&context)).transpose()?;
    let mut layout = Layout::standard(store.tenant, &written.stub.paths(source)?);
    let governed: Vec<String> = layout.collections().cloned().collect();
    layout.derived = derived::all(source, written.derived, &governed)?;
    if layout.derived.iter().any(|it| it.template().is_some())
        && archive.as_ref().is_some_and(|it| it.lies_in(&content))
    {
        return Err(Error::input(
            "the archive lies inside the content, where a derived prefix could reach its bags",
        )
        .hint("give `[archive]` a folder or a prefix of its own"));
    }
    layout.has_archive = archive.is_some();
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
        layouts: vec![layout],
        metrics_file: written.run.metrics_file.as_ref().map(|path| folder.join(path)),
        run: written.run.settings(source)?,
        review: ReviewSettings {
            valid_for: length(
                source,
                written.review.valid_for,
                ReviewSettings::default().valid_for,
                Duration::from_secs(1),
            )?,
            roles: written.roles,
        },
    })
}

/// serde quotes a value of the wrong type, and that value may be the store's URL.
fn without_passwords(error: Error) -> Error {
    match (error.message.contains("://"), error.message.rsplit_once(", expected")) {
        (false, _) => error,
        (true, Some((_, wanted))) => Error { message: format!("found a URL, expected{wanted}"), ..error },
        (true, None) => Error { message: "found a URL where none belongs".into(), ..error },
    }
}

pub fn length(source: &Source, text: Option<Text>, default: Duration, least: Duration) -> Result<Duration> {
    let Some(text) = text else { return Ok(default) };
    let cause = match duration::parse(text.get_ref()) {
        Ok(length) if length >= least => return Ok(length),
        Ok(_) => format!("`{}` is less than {} seconds", text.get_ref(), least.as_secs()),
        Err(cause) => cause,
    };
    Err(source.at(text.span(), without_passwords(Error::input(cause)).hint(duration::HINT)))
}

impl Stub {
    fn paths(self, source: &Source) -> Result<Vec<String>> {
        let checked = |path: Text| {
            // An index would take a number for a position in a list, and a stub for a name.
            let has_position = path.get_ref().split('.').any(|name| name.parse::<u64>().is_ok());
            if field::is_path(path.get_ref()) && !has_position {
                return Ok(path.into_inner());
            }
            let error = Error::input(format!("`{}` is not the path of a field", path.get_ref()));
            Err(source.at(path.span(), error.hint("write it like `title` or `metadata.department`")))
        };
        self.keep.into_iter().map(checked).collect()
    }
}
