//! `[run]`.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

use super::written::{Text, length};
use crate::content::Expectations;
use crate::error::Result;
use crate::source::Source;

const SECOND: Duration = Duration::from_secs(1);
/// A worker has a fraction of the quarantine in which to delete. Less than this leaves it no time.
const MIN_QUARANTINE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug)]
pub struct RunSettings {
    pub grace: Duration,
    pub quarantine: Duration,
    /// How often every stamp is checked.
    pub recheck: Duration,
    pub max_disposals: u64,
    pub lease: Duration,
    pub time_budget: Option<Duration>,
    /// Records a second, for each worker.
    pub max_rate: Option<NonZeroU32>,
    pub content: Expectations,
}

impl Default for RunSettings {
    fn default() -> Self {
        const DAY: Duration = Duration::from_hours(24);
        Self {
            // No signed URL of S3 lives longer.
            grace: 7 * DAY,
            quarantine: DAY,
            recheck: 7 * DAY,
            max_disposals: 10_000,
            // Outlasts the election of a new primary.
            lease: 30 * SECOND,
            time_budget: None,
            max_rate: None,
            content: Expectations::default(),
        }
    }
}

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
            ..default
        })
    }
}
