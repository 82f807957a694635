//! The config as it is written, and the checks that turn it into a [`Config`].

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use toml::Spanned;

use super::{Config, ReviewSettings, RunSettings, duration};
use crate::error::{Error, Result};
use crate::record::{Layout, field};
use crate::source::Source;
use crate::store::Address;

pub const URL_VARIABLE: &str = "DISPONO_STORE_URL";

const HINT: &str = "the config takes `policies`, `[store]` (url, database, tenant), `[content]` (url, \
    scratch), `[run]` (grace, max_disposals, quarantine, recheck), `[stub]` (keep), `[review]` (valid_for) \
    and `[roles]` (a list of users for each). Text goes in double quotes";
/// A worker has a fraction of the quarantine in which to delete. Less than this leaves it no time.
const MIN_QUARANTINE: Duration = Duration::from_secs(60);

type Text = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    policies: Option<PathBuf>,
    store: Spanned<Store>,
    content: Content,
    #[serde(default)]
    run: Run,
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Content {
    url: Text,
    #[serde(default)]
    scratch: bool,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Run {
    grace: Option<Text>,
    quarantine: Option<Text>,
    recheck: Option<Text>,
    max_disposals: Option<u64>,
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
    let Content { url, scratch } = written.content;
    if matches!(address, Address::Embedded(_)) && !scratch {
        let error =
            Error::input("the embedded store is a copy with stale holds, so it may not destroy real content")
                .hint("point `url` under `[content]` at a copy of the files, and set `scratch = true` there");
        return Err(source.at(url.span(), error));
    }
    let content = content_folder(url.get_ref(), folder).map_err(|error| source.at(url.span(), error))?;
    Ok(Config {
        policies: folder.join(written.policies.unwrap_or_else(|| "policies".into())),
        store: address,
        content,
        layouts: vec![Layout::standard(store.tenant, &written.stub.paths(source)?)],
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

fn content_folder(url: &str, folder: &Path) -> Result<PathBuf> {
    let hint = "name a folder: `file:///srv/content`, or a path that starts at the config";
    let path = match url::Url::parse(url) {
        Err(url::ParseError::RelativeUrlWithoutBase) if !url.trim().is_empty() => Some(url.into()),
        // A URL parser would move `file:content` to the root, and drop what follows a `#`.
        Ok(parsed) if parsed.scheme() == "file" && url[5..].starts_with('/') => {
            parsed.to_file_path().ok().filter(|_| !url.contains(['?', '#']))
        }
        _ => None,
    };
    let path: PathBuf = path.ok_or_else(|| Error::input("the content's `url` is not a folder").hint(hint))?;
    Ok(folder.join(path))
}

impl Run {
    fn settings(self, source: &Source) -> Result<RunSettings> {
        let default = RunSettings::default();
        Ok(RunSettings {
            grace: length(source, self.grace, default.grace, Duration::ZERO)?,
            quarantine: length(source, self.quarantine, default.quarantine, MIN_QUARANTINE)?,
            recheck: length(source, self.recheck, default.recheck, Duration::ZERO)?,
            max_disposals: self.max_disposals.unwrap_or(default.max_disposals),
        })
    }
}

fn length(source: &Source, text: Option<Text>, default: Duration, least: Duration) -> Result<Duration> {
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
