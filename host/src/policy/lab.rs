//! The slow and the unsafe ways of deciding, to compare the real ones with.

use super::Bundle;
use super::cedar::CedarRules;
use super::decision::Ruling;
use super::files::Role;
use crate::base::{Moment, Result};
use crate::record::Facts;

impl Bundle {
    /// Puts every fact of every record to every rule.
    pub fn without_the_index(self) -> Result<Self> {
        let files = self.files.iter().filter(|file| file.role == Role::Cedar);
        let load = || CedarRules::load_with(files, &self.vocabulary, |_| &[]);
        Ok(Self { cedar: self.threads.install(load)?.with_every_fact(), ..self })
    }

    pub fn cedar_rulings(&self, facts: &Facts, now: Moment) -> Vec<Ruling> {
        self.cedar.rulings(facts, now)
    }

    #[cfg(feature = "lab")]
    pub fn count_guest_rulings(&self, all: &[Facts], now: Moment, reuses: bool) -> usize {
        match reuses {
            true => self.guests.count_rulings_of_one_instance(all, now).unwrap_or(0),
            false => all.iter().map(|facts| self.guests.rulings(facts, now).len()).sum(),
        }
    }
}
