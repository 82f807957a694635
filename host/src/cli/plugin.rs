use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::json;

use super::output::Output;
use crate::api::{Exit, plugins};
use crate::base::{Result, for_a_shell};

/// Work on a purge plugin, with no config and no database
#[derive(Subcommand)]
pub enum Plugin {
    New(New),
    Build(Build),
    Test(Test),
}

/// Start a plugin in Rust that works, with tests
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono plugin new cache")]
pub struct New {
    /// A folder to make
    dir: PathBuf,
}

/// Turn a plugin's project into a component
///
/// It runs `cargo`, and so the project's own code.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono plugin build cache                       Writes cache.wasm
  dispono plugin build . --out ../plugins/cache.wasm")]
pub struct Build {
    /// The folder that holds `Cargo.toml`
    project: PathBuf,
    /// By default beside the project, under its name
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

/// Build a plugin, and run the cases in its `tests/cases.toml`
///
/// Each case has the replies to the plugin's requests, so nothing reaches the network. It exits 1 if a case fails, or
/// if there are none.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono plugin test cache
  dispono plugin test my-cases --component builtin:webhook")]
pub struct Test {
    /// The folder that holds `tests`
    project: PathBuf,
    /// Test this file or built-in plugin, and build nothing
    #[arg(long, value_name = "FILE")]
    component: Option<String>,
}

impl Plugin {
    pub async fn execute(self, output: &Output) -> Result<Exit> {
        match self {
            Self::New(New { dir }) => {
                let written = plugins::create(&dir)?;
                output.wrote(&written);
                output.say("Next:");
                output.lines(
                    ["test", "build"].map(|verb| format!("  dispono plugin {verb} {}", for_a_shell(&dir))),
                );
                output.data("new", json!({ "written": written }));
            }
            Self::Build(Build { project, out }) => output.built(plugins::build(&project, out)?),
            Self::Test(command) => return command.execute(output).await,
        }
        Ok(Exit::Done)
    }
}

impl Test {
    async fn execute(self, output: &Output) -> Result<Exit> {
        let cases = plugins::test(&self.project, self.component.as_deref()).await?;
        for case in &cases {
            output.data("plugin_case", case);
            output.say(format!("{}  {}", if case.passed { "ok  " } else { "FAIL" }, case.name));
            output.lines(case.mismatches.iter().map(|line| format!("        {line}")));
        }
        let passed = cases.iter().filter(|case| case.passed).count();
        let failed = cases.len() - passed;
        output.say(format!("Cases: {passed} passed, {failed} failed"));
        output.data("plugin_tests", json!({ "passed": passed, "failed": failed }));
        Ok(Exit::done(failed > 0 || passed == 0))
    }
}
