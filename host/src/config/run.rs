//! `[run]`.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

use super::text::{Text, length};
use crate::base::{Result, Source};
use crate::work::RunSettings;

const SECOND: Duration = Duration::from_secs(1);
/// A worker has a fraction of the quarantine in which to delete. Less than this leaves it no time.
const MIN_QUARANTINE: Duration = Duration::from_secs(60);

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Written {
    grace: Option<Text>,
    quarantine: Option<Text>,
    recheck: Option<Text>,
    max_disposals: Option<u64>,
    lease: Option<Text>,
    time_budget: Option<Text>,
    max_rate: Option<NonZeroU32>,
    pub metrics_file: Option<PathBuf>,
}

impl Written {
    pub fn settings(self, source: &Source) -> Result<RunSettings> {
        let default = RunSettings::default();
        Ok(RunSettings {
            grace: length(source, self.grace, default.grace, Duration::ZERO)?,
            quarantine: length(source, self.quarantine, default.quarantine, MIN_QUARANTINE)?,
            recheck: length(source, self.recheck, default.recheck, Duration::ZERO)?,
            max_disposals: self.max_disposals.unwrap_or(default.max_disposals),
            lease: length(source, self.lease, default.lease, SECOND)?,
            time_budget: self
                .time_budget
                .map(|text| length(source, Some(text), SECOND, SECOND))
                .transpose()?,
            max_rate: self.max_rate,
        })
    }
}
