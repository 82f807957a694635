//! The first thing that anyone types.

use crate::support::*;

#[test]
fn the_demo_shows_each_decision_a_stub_and_commands_that_work() {
    let folder = Folder::new();
    // It never reaches the store that the environment names.
    let mut demo = folder.dispono_at("mongodb://127.0.0.1:1", "demo 'my demo'").exits(0);
    for words in [
        "dispose ",
        "needs_approval",
        "retain ",
        "error ",
        "blocked ",
        "[adult-patients]",
        "[routine-paperwork]",
        "stub ",
        "1  in profiles destroyed",
        "3  in documents redacted: `metadata.person`",
    ] {
        demo = demo.says(words);
    }
    let next: Vec<&str> = demo.stdout.lines().filter_map(|line| line.strip_prefix("  dispono ")).collect();
    assert_eq!(next.len(), 8);
    for command in next {
        let ran = folder.dispono(command);
        assert!(
            ran.code < Some(2)
                && ["blocked", "case-114", "awaiting", "It verifies", "Wrote"]
                    .iter()
                    .any(|it| ran.stdout.contains(it)),
            "{command}: {}",
            ran.stderr
        );
    }
    folder.dispono("demo 'my demo'").exits(2).says("the folder is not empty");
}

#[test]
fn the_demo_really_destroys_what_it_reports() {
    let folder = Folder::new();
    let tally = folder.dispono("demo . --json").exits(0).of_kind("demo")[0]["tally"].clone();
    let disposed = folder.dispono("log show --json").exits(0).of_kind("disposed");
    // The last one is the erasure's, in a run of its own.
    assert!(
        disposed.len() > 100 && tally["disposed"] == disposed.len() - 1 && tally["copies"]["shared"] != 0
    );
    for copy in disposed.iter().flat_map(|entry| entry["copies"].as_array().unwrap()) {
        let is_there = folder.path("content").join(copy["key"].as_str().unwrap()).exists();
        assert_eq!(copy["outcome"], if is_there { "shared" } else { "deleted" });
    }
}
