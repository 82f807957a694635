use clap::{Args, Command};
use clap_complete::Shell;

use super::output::Output;
use crate::api::Exit;

/// Print the script that completes commands and flags in a shell
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono completions bash > ~/.local/share/bash-completion/completions/dispono
  dispono completions zsh > ~/.zfunc/_dispono
  dispono completions fish > ~/.config/fish/completions/dispono.fish")]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn execute(self, mut dispono: Command, output: &Output) -> Exit {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut dispono, "dispono", &mut script);
        let script = String::from_utf8_lossy(&script);
        output.data("completions", serde_json::json!({ "script": script }));
        if !output.json {
            output.write(script.trim_end());
        }
        Exit::Done
    }
}
