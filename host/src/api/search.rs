//! Choosing entries of the log, and reading them.

use std::time::Duration;

use futures_util::TryStreamExt;
use jiff::tz::TimeZone;
use serde_json::Value;

use super::bundle;
use super::session::Session;
use crate::base::names::same_name;
use crate::base::{Error, Moment, Result, did_you_mean};
use crate::config::Config;
use crate::evidence::history;
use crate::governance;
use crate::log::search::{Logged, Search};
use crate::log::{Subject, bundles};
use crate::policy::Outcome;
use crate::store::{Query, Store};

/// An entry must pass every part that is given.
pub struct Filter {
    /// A record's id or registration number.
    pub id: Option<String>,
    pub run: Option<String>,
    /// The names of outcomes.
    pub decisions: Vec<String>,
    pub policy_hash: Option<String>,
    pub period: Period,
}

/// Each end is RFC 3339, or a day in UTC. Both are included.
pub struct Period {
    pub since: Option<String>,
    pub until: Option<String>,
}

impl Filter {
    pub(super) async fn search(&self, config: &Config, store: &dyn Store) -> Result<Search> {
        let mut search = about_record(config, store, self.id.as_deref()).await?;
        if let Some(run) = &self.run {
            search.run = Some(governance::known_run(store, run).await?);
        }
        self.period.narrow(&mut search, config, store).await?;
        let outcomes = known_names(&self.decisions, &Outcome::ALL.map(Outcome::name), "a decision")?;
        let hash = self.policy_hash.as_deref().map(bundles::hash_from).transpose()?;
        if let Some(hash) = &hash {
            require_a_trace_of(store, hash).await?;
        }
        Ok(search.with("decision", outcomes).with("policy_hash", hash))
    }
}

/// Without an `id`, it finds every entry.
pub(super) async fn about_record(config: &Config, store: &dyn Store, id: Option<&str>) -> Result<Search> {
    let Some(text) = id else { return Ok(Search::default()) };
    let (layout, id) = history::identify(store, &config.layouts, text).await?;
    Ok(Search::about(&Subject::new(layout, id)))
}

/// Adds its `position` to each entry, and returns their number. They stay JSON, as the log keeps them,
/// because another release may have written them.
pub(super) async fn each_entry(
    session: &Session,
    store: &dyn Store,
    search: Search,
    mut visit: impl FnMut(Value),
) -> Result<u64> {
    let (mut entries, mut count) = (search.read(store).await?, 0);
    while let Some(Logged { position, mut entry, .. }) =
        entries.try_next().await?.filter(|_| !session.observer.is_closed())
    {
        entry.as_object_mut().map(|fields| fields.insert("position".into(), position.into()));
        visit(entry);
        count += 1;
    }
    Ok(count)
}

/// The `known` name that each of `typed` means.
pub(super) fn known_names(typed: &[String], known: &[&'static str], what: &str) -> Result<Vec<&'static str>> {
    let name = |typed: &String| {
        let unknown = || Error::input(format!("`{typed}` is not {what}")).hint(did_you_mean(typed, known));
        known.iter().copied().find(|name| same_name(typed, name)).ok_or_else(unknown)
    };
    typed.iter().map(name).collect()
}

/// The log can name a bundle that the store has lost.
async fn require_a_trace_of(store: &dyn Store, hash: &str) -> Result<()> {
    if store.find(bundles::BUNDLES, &Query::by_id([hash]).ids_only()).await?.is_empty()
        && Search::default().with("policy_hash", [hash]).read(store).await?.try_next().await?.is_none()
    {
        return Err(Error::input(format!("no bundle `{hash}` has run on this store"))
            .hint("`dispono log show --kind run_started` gives the hash of each run"));
    }
    Ok(())
}

impl Period {
    pub(super) async fn narrow(&self, search: &mut Search, config: &Config, store: &dyn Store) -> Result<()> {
        if self.since.is_none() && self.until.is_none() {
            return Ok(());
        }
        // The log can be read while the bundle is broken.
        let order = bundle::vocabulary(config, store).await.ok().and_then(|it| it.date_order);
        let read = |text: &String| {
            Moment::typed(text, &TimeZone::UTC, order).map_err(|cause| {
                Error::input(format!("the time `{text}` {cause}"))
                    .hint("write `2031-01-01` or `2031-01-01T09:00:00Z`")
            })
        };
        let length = |text: &String| {
            if text.contains(':') { Duration::from_millis(1) } else { Duration::from_hours(24) }
        };
        search.since = self.since.as_ref().map(read).transpose()?;
        search.until =
            self.until.as_ref().map(|text| read(text).map(|at| at.plus(length(text)))).transpose()?;
        if search.since.zip(search.until).is_some_and(|(since, until)| since >= until) {
            return Err(Error::input("`--from` is later than `--to`"));
        }
        Ok(())
    }
}
