mod build;
mod check;
mod diff;
mod eval;
mod new;
mod records;
mod test;

use std::path::Path;

use clap::Subcommand;

use super::output::Output;
use super::session::Session;
use super::{Exit, files};
use crate::authoring::stale;
use crate::error::{Error, Result};
use crate::policy::Bundle;

/// Work on policies, with no config and no database
#[derive(Subcommand)]
pub enum Policy {
    New(new::New),
    Build(build::Build),
    Check(check::Check),
    Test(test::Test),
    Eval(eval::Eval),
    Diff(diff::Diff),
}

impl Policy {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        let output = &session.output;
        match self {
            Self::New(command) => command.execute(output),
            Self::Build(command) => command.execute(output),
            Self::Check(command) => command.execute(output),
            Self::Test(command) => command.execute(output),
            Self::Eval(command) => command.execute(session),
            Self::Diff(command) => command.execute(session).await,
        }
    }
}

/// It changes no exit code, since a checkout sets the times of files as it likes.
fn warn_of_stale_components(output: &Output, folder: &Path, bundle: &Bundle) {
    for component in bundle.guests().map(|name| folder.join(name)) {
        if let Some(source) = stale::newer_source(&component) {
            let error =
                Error::file(&component, format!("it is older than its source `{}`", source.display()));
            let project = files::for_a_shell(&component.with_extension(""));
            output.problem("warning", &error.hint(format!("build it again: dispono policy build {project}")));
        }
    }
}
