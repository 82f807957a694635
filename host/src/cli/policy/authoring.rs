//! `policy new`, `build`, `check` and `test`.

use std::path::PathBuf;

use clap::builder::PossibleValue;
use clap::{Args, ValueEnum};
use serde_json::json;

use crate::api::policies::{self, GUEST_FOLDER, Language};
use crate::api::{Exit, Observer, Session};
use crate::base::{Error, Result, for_a_shell};
use crate::cli::describe;
use crate::cli::output::Output;
use crate::cli::table::TableFlags;

/// Start a bundle that works, with tests
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono policy new policies
  dispono policy new policies --language python")]
pub struct New {
    /// A folder to make
    dir: PathBuf,
    /// Any but Cedar gives a guest project, for `policy build`
    #[arg(long, visible_alias = "lang", value_enum, ignore_case = true, default_value = "cedar")]
    language: Language,
}

impl ValueEnum for Language {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Cedar, Self::Rust, Self::Python, Self::Javascript]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(["cedar", "rust", "python", "javascript"][*self as usize]))
    }
}

impl New {
    pub fn execute(self, output: &Output) -> Result<Exit> {
        let written = policies::create(&self.dir, self.language)?;
        output.wrote(&written);
        output.say("Next:");
        if self.language != Language::Cedar {
            output.say(format!("  dispono policy build {}", for_a_shell(&self.dir.join(GUEST_FOLDER))));
        }
        output.say(format!("  dispono policy test {}", for_a_shell(&self.dir)));
        output.data("new", json!({ "written": written }));
        Ok(Exit::Done)
    }
}

/// Turn a Rust, Python or JavaScript guest into a component
///
/// It runs `cargo`, `componentize-py` or `jco`, and so the project's own code.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono policy build policies/guest                    Writes policies/guest.wasm
  dispono policy build . --out ../policies/rules.wasm")]
pub struct Build {
    /// The folder that holds `Cargo.toml`, `policy.py` or `policy.js`
    project: PathBuf,
    /// By default beside the project, under its name
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Build {
    pub fn execute(self, output: &Output) -> Result<Exit> {
        output.built(policies::build(&self.project, self.out)?);
        Ok(Exit::Done)
    }
}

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
    pub fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        let bundle = policies::check(session, &self.dir)?;
        output.say(format!(
            "Cedar rules: {}. Components: {}. Schedules: {}. Test cases: {}.",
            bundle.rules, bundle.components, bundle.schedules, bundle.cases
        ));
        output.lines(describe::some_of("Events", &bundle.events));
        output.lines(describe::some_of("Never due until they are resolved", &bundle.unresolved));
        output.say(&bundle.policy_hash);
        output.data("bundle", &bundle);
        Ok(Exit::done(bundle.warnings > 0))
    }
}

/// Run the cases in a bundle's `tests` folder
///
/// It exits 1 if a case fails, or if there are none.
#[derive(Args)]
#[command(after_help = r#"Examples:
  dispono policy test policies
  dispono policy test policies --junit results.xml
  dispono policy test policies cases.xlsx     With the columns `class`, `as_of` and `expect`

A case, in policies/tests/cases.toml:
  [[case]]
  name = "An invoice goes once it is due"
  record = { class = "invoice", due = 2030-01-01 }
  as_of = 2030-01-01
  expect = "dispose""#)]
pub struct Test {
    /// The bundle's folder
    dir: PathBuf,
    /// A CSV or xlsx file of cases to run, in place of those in its `tests`
    file: Option<PathBuf>,
    #[command(flatten)]
    table: TableFlags,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

impl Test {
    pub fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        let mut tested =
            policies::test(session, &self.dir, self.table.of_any(self.file).as_ref(), self.junit.as_deref())?;
        for case in &tested.cases {
            output.data("case", case);
            if case.passed {
                output.say(format!("ok    {}", case.name));
            } else {
                output.say(format!("FAIL  {}  ({}:{})", case.name, case.file, case.line));
                output.lines(case.comparison().iter().map(|line| format!("        {line}")));
            }
        }
        std::mem::replace(&mut tested.junit_written, Ok(()))?;
        if tested.cases.is_empty() {
            let error = Error::file(&self.dir.join("tests"), "there are no tests");
            output.warning(
                &error.hint(
                    "write a `*.toml` file or a spreadsheet there, as `dispono policy test --help` shows",
                ),
            );
        }
        output.lines(describe::some_of("No case is decided by", &tested.undecisive));
        output.lines(describe::some_of("No case tries the schedules", &tested.untried_schedules));
        let (passed, failed) = (tested.passed, tested.failed);
        output.say(format!("Cases: {passed} passed, {failed} failed, under {}", tested.policy_hash));
        output.data("tests", tested);
        Ok(Exit::done(failed > 0 || passed == 0))
    }
}
