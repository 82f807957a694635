use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use crate::authoring::templates::{self, GUEST_FOLDER, Language};
use crate::cli::output::Output;
use crate::cli::{Exit, files};
use crate::error::Result;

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

impl New {
    pub fn execute(self, output: &Output) -> Result<Exit> {
        let bundle = templates::files(self.language);
        files::new_folder(&self.dir)?;
        files::write_all(&self.dir, &bundle)?;
        let written: Vec<String> =
            bundle.iter().map(|(name, _)| self.dir.join(name).display().to_string()).collect();
        written.iter().for_each(|path| output.say(format!("Wrote {path}")));
        output.say("Next:");
        if self.language != Language::Cedar {
            output
                .say(format!("  dispono policy build {}", files::for_a_shell(&self.dir.join(GUEST_FOLDER))));
        }
        output.say(format!("  dispono policy test {}", files::for_a_shell(&self.dir)));
        output.data("new", json!({ "written": written }));
        Ok(Exit::Done)
    }
}
