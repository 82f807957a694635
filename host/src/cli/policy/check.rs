use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use crate::authoring::cases;
use crate::cli::output::Output;
use crate::cli::{Exit, describe};
use crate::error::{Error, Result};
use crate::policy::Bundle;
use crate::schedule::Status;

/// Validate a bundle, and print its policy hash
///
/// It exits 2 if a run would refuse the bundle, and 1 for what is valid but probably a mistake.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono policy check policies
  dispono policy check policies --json | jq -r .policy_hash")]
pub struct Check {
    /// The bundle's folder
    dir: PathBuf,
}

impl Check {
    pub fn execute(self, output: &Output) -> Result<Exit> {
        let bundle = Bundle::load(&self.dir)?;
        super::warn_of_stale_components(output, &self.dir, &bundle);
        let cases = cases::read(&self.dir, &bundle.vocabulary)?.len();
        let (rules, guests) = (bundle.rules().len(), bundle.guests().count());
        let keeps_all = guests == 0 && !bundle.rules().iter().any(|rule| rule.is_permit);
        let keeps_all = keeps_all.then(|| {
            Error::input("no rule is a `permit`, so no record will ever go")
                .hint("add one for the classes that may")
        });
        let warnings: Vec<&Error> = bundle.warnings().iter().chain(&keeps_all).collect();
        warnings.iter().for_each(|warning| output.problem("warning", warning));

        let schedules: Vec<_> = bundle.vocabulary.schedules.iter().flat_map(|file| &file.rows).collect();
        let unresolved = schedules.iter().filter(|schedule| schedule.status == Status::Unresolved);
        let unresolved: Vec<&str> = unresolved.map(|schedule| schedule.id.as_str()).collect();
        let events = &bundle.vocabulary.events;
        output.say(format!(
            "Cedar rules: {rules}. Components: {guests}. Schedules: {}. Test cases: {cases}.",
            schedules.len()
        ));
        describe::some_of("Events", events).inspect(|line| output.say(line));
        describe::some_of("Never due until they are resolved", &unresolved).inspect(|line| output.say(line));
        output.say(&bundle.hash);
        output.data("bundle", json!({
            "policy_hash": bundle.hash, "rules": rules, "components": guests, "schedules": schedules.len(),
            "unresolved": unresolved, "events": events, "cases": cases, "warnings": warnings.len(),
        }));
        Ok(Exit::done(!warnings.is_empty()))
    }
}
