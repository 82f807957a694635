use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use crate::authoring::trial::Trial;
use crate::authoring::{cases, junit};
use crate::cli::output::Output;
use crate::cli::{Exit, describe};
use crate::error::{Error, Result};
use crate::policy::Bundle;

/// Run the cases in a bundle's `tests` folder
///
/// It exits 1 if a case fails, or if there are none.
#[derive(Args)]
#[command(after_help = r#"Examples:
  dispono policy test policies
  dispono policy test policies --junit results.xml

A case, in policies/tests/cases.toml:
  [[case]]
  name = "An invoice goes once it is due"
  record = { class = "invoice", due = 2030-01-01 }
  as_of = 2030-01-01
  expect = "dispose""#)]
pub struct Test {
    /// The bundle's folder
    dir: PathBuf,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

impl Test {
    pub fn execute(self, output: &Output) -> Result<Exit> {
        let bundle = Bundle::load(&self.dir)?;
        super::warn_of_stale_components(output, &self.dir, &bundle);
        let trial = Trial::of(&bundle, cases::read(&self.dir, &bundle.vocabulary)?);
        for result in &trial.results {
            output.data("case", result);
            if result.passed {
                output.say(format!("ok    {}", result.name));
            } else {
                output.say(format!("FAIL  {}  ({}:{})", result.name, result.file, result.line));
                result.comparison().iter().for_each(|line| output.say(format!("        {line}")));
            }
        }
        self.junit.map_or(Ok(()), |path| junit::write(&trial, &path))?;
        if trial.results.is_empty() {
            let error = Error::file(&self.dir.join("tests"), "there are no tests");
            output.problem(
                "warning",
                &error.hint("write a `*.toml` file there, as `dispono policy test --help` shows"),
            );
        }
        describe::some_of("No case is decided by", &trial.undecisive).inspect(|line| output.say(line));
        describe::some_of("No case tries the schedules", &trial.untried_schedules)
            .inspect(|line| output.say(line));
        let (passed, failed) = (trial.results.len() - trial.failures(), trial.failures());
        output.say(format!("Cases: {passed} passed, {failed} failed, under {}", bundle.hash));
        output.data(
            "tests",
            json!({
                "passed": passed, "failed": failed, "undecisive": trial.undecisive,
                "untried_schedules": trial.untried_schedules, "policy_hash": bundle.hash,
            }),
        );
        Ok(Exit::done(failed > 0 || passed == 0))
    }
}
