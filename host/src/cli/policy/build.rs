use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use crate::authoring::build;
use crate::cli::output::Output;
use crate::cli::{Exit, files};
use crate::error::{Error, Result};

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
        let component = build::component(&self.project)?;
        let named = match self.project.file_name() {
            Some(_) => self.project.components().collect(),
            None => self.project.canonicalize().map_err(|cause| Error::file(&self.project, cause))?,
        };
        let out = self.out.unwrap_or_else(|| named.with_added_extension("wasm"));
        files::replace(&out, &component)?;
        output.say(format!("Wrote {} ({} KiB)", out.display(), component.len().div_ceil(1024)));
        output.data("build", json!({ "written": out.display().to_string(), "bytes": component.len() }));
        Ok(Exit::Done)
    }
}
