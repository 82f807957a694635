//! The flags that choose entries.

use clap::Args;

use crate::api::search;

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

impl From<Filter> for search::Filter {
    fn from(Filter { id, run, decision, policy_hash, period }: Filter) -> Self {
        Self { id, run, decisions: decision, policy_hash, period: period.into() }
    }
}

impl From<Period> for search::Period {
    fn from(Period { since, until }: Period) -> Self {
        Self { since, until }
    }
}
