//! A bundle in a folder, with no config and no database.

use std::collections::HashMap;

use bson::Bson;

use super::platform::Record;
use super::{Folder, Ran};

pub fn bundle(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("policies")).unwrap();
    for (name, text) in files {
        folder.write(format!("policies/{name}"), text);
    }
    folder
}

/// As `mongoexport` writes them.
pub fn export(rows: impl IntoIterator<Item = bson::Document>) -> String {
    rows.into_iter().map(|row| format!("{}\n", Bson::from(row).into_relaxed_extjson())).collect()
}

impl Folder {
    /// The rows of a CSV file, each by its columns' names.
    pub fn table(&self, name: &str) -> Vec<HashMap<String, String>> {
        csv::Reader::from_path(self.path(name)).unwrap().deserialize().map(Result::unwrap).collect()
    }

    pub fn import(&self, arguments: &str) -> Ran {
        self.dispono(&format!("schedule import --out policies/schedule.csv {arguments}"))
    }

    /// Each row of `schedule.csv` on a line, with the cells of those `columns`.
    pub fn imported(&self, columns: &str) -> Vec<String> {
        let line =
            |row: HashMap<String, String>| Vec::from_iter(columns.split(',').map(|it| &*row[it])).join(",");
        self.table("policies/schedule.csv").into_iter().map(line).collect()
    }

    pub fn eval(&self, records: impl IntoIterator<Item = Record>) -> Ran {
        self.write("records.json", export(records.into_iter().map(|record| record.document)));
        self.dispono("policy eval policies records.json --json --as-of 2025-01-01")
    }

    pub fn build(&self, arguments: &str) -> Ran {
        self.compiling(&format!("policy build {arguments}"))
    }

    /// With the Rust compiler that `GUEST_RUSTC` names if it is set.
    pub fn compiling(&self, arguments: &str) -> Ran {
        let mut command = self.command(arguments);
        command.envs(std::env::var_os("GUEST_RUSTC").map(|rustc| ("RUSTC", rustc)));
        command.env("CARGO_TARGET_DIR", super::project("guests/target"));
        // Panic messages would otherwise put this machine's paths into a component that is checked in.
        let home =
            std::env::var_os("CARGO_HOME").map_or(std::env::home_dir().unwrap().join(".cargo"), Into::into);
        let sources = std::fs::read_dir(home.join("registry/src")).into_iter().flatten().flatten();
        let flags: Vec<_> =
            sources.map(|it| format!("--remap-path-prefix={}=crates", it.path().display())).collect();
        command.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")).output().unwrap().into()
    }

    /// Asserts that the bundle is refused with these words, and a hint with those.
    #[track_caller]
    pub fn is_refused(&self, words: &str, hint: &str) -> Ran {
        let ran = self.eval([super::record("a")]).exits(2).says(words);
        assert!(ran.of_kind("error")[0]["hint"].as_str().unwrap().contains(hint), "{}", ran.stderr);
        ran
    }
}
