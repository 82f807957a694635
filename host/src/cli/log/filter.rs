//! The flags that choose entries.

use std::time::Duration;

use clap::Args;
use futures_util::TryStreamExt;
use jiff::tz::TimeZone;

use crate::config::Config;
use crate::disposition::history;
use crate::error::{Error, Result, did_you_mean};
use crate::governance;
use crate::log::search::Search;
use crate::log::{Subject, bundles};
use crate::policy::Outcome;
use crate::record::Moment;
use crate::store::{Query, Store};
use crate::table::same_name;

#[derive(Args)]
pub struct Filter {
    /// An id, bare or as Extended JSON, or a registration number
    #[arg(allow_negative_numbers = true)]
    id: Option<String>,
    /// Only what this run, or other command, wrote
    #[arg(long)]
    run: Option<String>,
    /// Only decisions with this outcome. May be repeated
    #[arg(long, value_name = "OUTCOME")]
    decision: Vec<String>,
    /// Only entries under this bundle
    #[arg(long, value_name = "HASH")]
    policy_hash: Option<String>,
    #[command(flatten)]
    period: Period,
}

#[derive(Args)]
pub struct Period {
    /// From this time on: RFC 3339, or YYYY-MM-DD in UTC
    #[arg(long = "from", visible_alias = "since", value_name = "TIME")]
    since: Option<String>,
    /// Up to this time, or to the end of this day
    #[arg(long = "to", visible_alias = "until", value_name = "TIME")]
    until: Option<String>,
}

impl Filter {
    pub async fn search(self, config: &Config, store: &dyn Store) -> Result<Search> {
        let mut search = match &self.id {
            Some(text) => history::identify(store, &config.layouts, text)
                .await
                .map(|(layout, id)| Search::about(&Subject::new(layout, id)))?,
            None => Search::default(),
        };
        if let Some(run) = &self.run {
            search.run = Some(governance::known_run(store, run).await?);
        }
        self.period.narrow(&mut search)?;
        let outcomes = chosen(&self.decision, &Outcome::ALL.map(Outcome::name), "a decision")?;
        let hash = self.policy_hash.as_deref().map(bundles::hash_from).transpose()?;
        if let Some(hash) = &hash {
            require_a_trace_of(store, hash).await?;
        }
        Ok(search.with("decision", outcomes).with("policy_hash", hash))
    }
}

/// The `known` name that each of `typed` means.
pub fn chosen(typed: &[String], known: &[&'static str], what: &str) -> Result<Vec<&'static str>> {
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
    pub fn narrow(&self, search: &mut Search) -> Result<()> {
        let read = |text: &String| {
            Moment::typed(text, &TimeZone::UTC).map_err(|cause| {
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
