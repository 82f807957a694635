//! The tutorial is a script: its files are written, its commands run, and what it quotes must be printed.

use std::path::Path;
use std::process::Command;

use crate::support::*;

#[test]
fn the_tutorial_works_as_written() {
    let (tutorial, folder) = (std::fs::read_to_string(project("docs/tutorial.md")).unwrap(), Folder::new());
    let parts: Vec<&str> = tutorial.split("```").collect();
    let mut commands = 0;
    for [prose, block] in parts.as_chunks().0 {
        match block.split_once('\n').unwrap() {
            ("console", session) => {
                for step in session.replace("\\\n", "").split("$ ").skip(1) {
                    run(&folder, step);
                    commands += 1;
                }
            }
            // The prose ends with the file's name.
            (_, text) => drop(folder.write(prose.rsplit('`').nth(1).unwrap(), text)),
        }
    }
    assert!(commands > 8);
}

fn run(folder: &Folder, step: &str) {
    let (command, quoted) = step.split_once('\n').unwrap();
    let programs = Path::new(env!("CARGO_BIN_EXE_dispono")).parent().unwrap();
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    let output =
        Command::new("sh").args(["-c", command]).env("PATH", path).current_dir(folder.path("")).output();
    let finds_something = ["FAIL", "unresolved", "newly destroyed"].iter().any(|word| quoted.contains(word));
    quoted.lines().fold(Ran::from(output.unwrap()).exits(finds_something.into()), Ran::says);
}
