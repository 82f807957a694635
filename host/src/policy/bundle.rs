//! A folder of policies, ready to decide.

use std::path::Path;
use std::sync::Arc;

use jiff::tz::TimeZone;
use rayon::prelude::*;

use super::cedar::CedarRules;
use super::decision::{Decision, Ruling, Verdict};
use super::files::{self, BundleFile, Role};
use super::floor;
use super::manifest::Manifest;
use super::wasm::Guests;
use crate::error::{Error, Result};
use crate::record::{Moment, Reading, Vocabulary};

/// Cedar recurses once for each level of a rule, and gives up when the stack runs low. Policies are
/// loaded and run only on threads with this much, which fits the deepest rule allowed in any build.
const STACK_BYTES: usize = 256 << 20;
/// Deciding is a small part of a run, and each thread reserves address space for guests.
const MAX_THREADS: usize = 8;

pub struct Bundle {
    pub hash: Arc<str>,
    pub files: Vec<BundleFile>,
    pub vocabulary: Vocabulary,
    cedar: CedarRules,
    guests: Guests,
    threads: rayon::ThreadPool,
}

impl Bundle {
    pub fn load(folder: &Path) -> Result<Self> {
        let files = files::read(folder)?;
        let with_role = |role| files.iter().filter(move |file| file.role == role);
        let Manifest { vocabulary, limits } = Manifest::among(&files)?;
        let count = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        let threads = rayon::ThreadPoolBuilder::new().num_threads(count).stack_size(STACK_BYTES);
        let threads = threads.build().map_err(Error::unfinished)?;
        let cedar = threads.install(|| CedarRules::load(with_role(Role::Cedar), &vocabulary))?;
        let guests = threads.install(|| Guests::load(with_role(Role::Wasm), limits, count))?;
        if cedar.is_empty() && guests.is_empty() {
            return Err(Error::file(folder, "the bundle has no policy")
                .hint("add a `*.cedar` file with at least one rule, or a `*.wasm` component"));
        }
        let hash = files::policy_hash(&files).into();
        Ok(Self { hash, files, vocabulary, cedar, guests, threads })
    }

    /// Compiles no policy.
    pub fn time_zone(folder: &Path) -> Result<TimeZone> {
        Ok(Manifest::among(&files::read(folder)?)?.vocabulary.zone)
    }

    /// The decision on a record that could not even be read.
    pub fn failure(&self, rule: &str, reason: &str) -> Decision {
        self.by_host(Ruling::by_host(rule, Verdict::Fail, reason))
    }

    /// The decision on a record about which there is nothing to ask.
    pub fn retention(&self, rule: &str, reason: &str) -> Decision {
        self.by_host(Ruling::by_host(rule, Verdict::Retain, reason))
    }

    fn by_host(&self, ruling: Ruling) -> Decision {
        Decision::of(vec![ruling], None, self.hash.clone())
    }

    /// A pure function of the bundle, the facts and the time. Every command decides through it.
    pub fn decide(&self, readings: &[Reading], now: Moment) -> Vec<Decision> {
        let decide_one = |reading: &Reading| {
            let mut rulings = floor::rulings(reading, now);
            if let Ok(facts) = &reading.facts {
                rulings.extend(self.cedar.rulings(facts, now));
                rulings.extend(self.guests.rulings(facts, now));
            }
            Decision::of(rulings, reading.due, self.hash.clone())
        };
        self.threads.install(|| readings.par_iter().map(decide_one).collect())
    }
}
