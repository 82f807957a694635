//! A folder of policies, ready to decide.

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::cedar::{CedarRules, Remembered, Rule};
use super::decision::{Decision, RuleVerdict, Ruling};
use super::files::{self, BundleFile, Role};
use super::manifest::Manifest;
use super::wasm::Guests;
use super::{Reading, Vocabulary, floor, threads};
use crate::base::{Error, Moment, Result, is_off};
use crate::record::Facts;
use crate::record::redaction::REDACT;
use crate::record::subject::ERASURE_REQUESTED;

pub struct Bundle {
    pub hash: Arc<str>,
    pub files: Vec<BundleFile>,
    pub vocabulary: Vocabulary,
    pub(super) warnings: Vec<Error>,
    pub(super) cedar: CedarRules,
    pub(super) guests: Guests,
    pub(super) threads: &'static rayon::ThreadPool,
}

impl Bundle {
    pub fn load(folder: &Path) -> Result<Self> {
        let (bundle, faults) = Self::load_with_faults(folder)?;
        faults.into_iter().next().map_or(Ok(bundle), Err)
    }

    /// Also accepts the keys that an earlier release passed over.
    pub fn load_for_replay(folder: &Path) -> Result<Self> {
        Ok(Self::load_with_faults(folder)?.0)
    }

    fn load_with_faults(folder: &Path) -> Result<(Self, Vec<Error>)> {
        let files = files::read(folder)?;
        let with_role = |role| files.iter().filter(move |file| file.role == role);
        let Manifest { vocabulary, limits, faults, mut warnings } = Manifest::among(&files)?;
        let threads = threads::pool()?;
        let mut cedar = threads.install(|| CedarRules::load(with_role(Role::Cedar), &vocabulary))?;
        warnings.append(&mut cedar.warnings);
        let guests =
            threads.install(|| Guests::load(with_role(Role::Wasm), limits, threads.current_num_threads()))?;
        if cedar.is_empty() && guests.is_empty() {
            return Err(Error::file(folder, "the bundle has no policy")
                .hint("add a `*.cedar` file with at least one rule, or make a `*.wasm` component with `dispono policy build`"));
        }
        let hash =
            files::policy_hash(files.iter().map(|file| (file.name.as_str(), file.sha256.clone()))).into();
        Ok((Self { hash, files, vocabulary, warnings, cedar, guests, threads }, faults))
    }

    /// Reads what the bundle declares, and compiles no policy.
    pub fn vocabulary_of(folder: &Path) -> Result<Vocabulary> {
        Ok(Manifest::among(&files::read(folder)?)?.vocabulary)
    }

    pub fn rules(&self) -> &[Rule] {
        &self.cedar.rules
    }

    /// The roles that its Cedar rules and its schedules name.
    pub fn roles(&self) -> impl Iterator<Item = &str> {
        let scheduled = self.vocabulary.schedules.iter().flat_map(|file| &file.rows).flat_map(|it| &it.roles);
        self.cedar.roles().chain(scheduled.map(String::as_str))
    }

    /// The components' files.
    pub fn guests(&self) -> impl Iterator<Item = &str> {
        self.guests.names()
    }

    /// Warnings about what is valid, but probably a mistake.
    pub fn warnings(&self) -> &[Error] {
        &self.warnings
    }

    /// Changes when the rule that gave `ruling` does. A component can only be told apart as a whole.
    pub fn fingerprint<'a>(&'a self, ruling: &'a Ruling) -> &'a str {
        let fingerprint = match &ruling.guest {
            Some(name) => self.files.iter().find(|file| file.name == *name).map(|file| &file.sha256),
            None => self.cedar.fingerprints.get(&ruling.rule),
        };
        fingerprint.unwrap_or(&ruling.reason)
    }

    /// The decision on a record that could not even be read.
    pub fn failure(&self, rule: &str, reason: &str) -> Decision {
        self.by_host(Ruling::by_host(rule, RuleVerdict::Fail, reason))
    }

    /// The decision on a record about which there is nothing to ask.
    pub fn retention(&self, rule: &str, reason: &str) -> Decision {
        self.by_host(Ruling::by_host(rule, RuleVerdict::Retain, reason))
    }

    /// The decision on a record of which nothing is left to read but a hold.
    pub fn blocking(&self, hold: &str) -> Decision {
        self.by_host(floor::hold(hold))
    }

    fn by_host(&self, ruling: Ruling) -> Decision {
        Decision::of(vec![ruling], None, self.hash.clone())
    }

    /// A pure function of the bundle, the facts and the time. Every command decides through it.
    pub fn decide(&self, readings: &[Reading], now: Moment) -> Vec<Decision> {
        let decide_one = |remembered: &mut Remembered, reading: &Reading| {
            Decision::of(self.rulings(reading, now, remembered), reading.due(), self.hash.clone())
        };
        self.threads.install(|| readings.par_iter().map_init(Remembered::default, decide_one).collect())
    }

    /// The decision that [`Self::decide`] gives, with every ruling that went into it.
    pub fn decide_with_rulings(&self, reading: &Reading, now: Moment) -> (Decision, Vec<Ruling>) {
        let rulings = self.threads.install(|| self.rulings(reading, now, &mut Remembered::default()));
        (Decision::of(rulings.clone(), reading.due(), self.hash.clone()), rulings)
    }

    /// A rule that asks only whether a record has an event cannot tell that its day is still to come. So the
    /// record must also be able to go without its future events. To hide them could lift a `forbid`.
    fn rulings(&self, reading: &Reading, now: Moment, remembered: &mut Remembered) -> Vec<Ruling> {
        let mut rulings = self.rulings_as_read(reading, now, remembered);
        let could_go = |rulings: &[Ruling]| {
            rulings.iter().any(|it| it.verdict == RuleVerdict::Dispose)
                && rulings.iter().all(|it| it.verdict < RuleVerdict::Retain)
        };
        let Ok(facts) = &reading.facts else { return rulings };
        let to_come = facts.events.iter().filter(|(name, at)| **at > now && *name != ERASURE_REQUESTED);
        if let Some((name, at)) = to_come.max_by_key(|(_, at)| **at)
            && could_go(&rulings)
            && !is_off("an event to come")
        {
            let mut so_far = facts.clone();
            so_far.events.retain(|name, at| *at <= now || name == ERASURE_REQUESTED);
            let without =
                self.rulings_as_read(&Reading { facts: Ok(so_far), ..reading.clone() }, now, remembered);
            if !could_go(&without) || without.iter().any(|it| it.adds_to(&rulings)) {
                rulings.push(floor::event_to_come(name, *at));
            }
        }
        rulings
    }

    fn rulings_as_read(&self, reading: &Reading, now: Moment, remembered: &mut Remembered) -> Vec<Ruling> {
        let mut rulings = floor::rulings(reading, now);
        let Ok(facts) = &reading.facts else { return rulings };
        let permits = |ruling: &Ruling| ruling.verdict == RuleVerdict::Dispose;
        let mut is_permitted = true;
        for own in facts.under_each_schedule() {
            let mut ask = |facts: &Facts, may_permit: bool| {
                let answers = [
                    self.cedar.rulings_unless_known(facts, now, remembered),
                    self.guests.rulings(facts, now),
                ];
                is_permitted &= !may_permit || answers.iter().flatten().any(permits);
                let answers = answers
                    .into_iter()
                    .flatten()
                    .filter(|it| may_permit || !permits(it) && !rulings.contains(it));
                rulings.extend(Vec::from_iter(
                    answers.filter(|it| !is_off("a rule that fails") || it.verdict != RuleVerdict::Fail),
                ));
                rulings.extend(self.guests.near_miss(facts, now, &rulings));
            };
            if own.redacts.is_empty() {
                ask(&own, true);
                continue;
            }
            ask(&Facts { action: REDACT.into(), ..(*own).clone() }, true);
            // A rule that was written to protect the record protects its fields too.
            if !is_off("the record's own action") {
                ask(&own, false);
            }
        }
        rulings.retain(|ruling| is_permitted || !permits(ruling));
        if is_permitted && rulings.iter().all(|ruling| ruling.verdict < RuleVerdict::Retain) {
            for unmapped in reading.unmapped.iter().filter(|_| !is_off("a rule on an unmapped fact")) {
                let stricter = self
                    .cedar
                    .rulings_unless_known(&unmapped.facts, now, remembered)
                    .into_iter()
                    .find(|it| it.adds_to(&rulings));
                let reason = |it: Ruling| format!("Rule `{}` would keep it, {}", it.rule, unmapped.advice());
                rulings.extend(stricter.map(|it| Ruling::by_host("unmapped", RuleVerdict::Fail, reason(it))));
            }
            let is_read = |name: &String| !self.guests.is_empty() || self.vocabulary.events.contains(name);
            rulings.extend(floor::event_at_the_end_of_time(facts, is_read));
        }
        rulings
    }
}
