//! Running `dispono` in a folder, as a user does.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

use super::{meilisearch, receiver, seaweed};

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
        self
    }

    /// Every file below the folder, with its bytes.
    pub fn files(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let entries = walkdir::WalkDir::new(self.0.path()).sort_by_file_name();
        let files = entries.into_iter().map(Result::unwrap).filter(|it| it.file_type().is_file());
        files.map(|file| (file.path().to_owned(), fs::read(file.path()).unwrap())).collect()
    }

    /// `arguments` are split as a shell splits them.
    pub fn command(&self, arguments: &str) -> Command {
        self.command_through(Command::new(env!("CARGO_BIN_EXE_dispono")), arguments)
    }

    /// Whatever the terminal is sent comes back as standard output.
    pub fn on_a_terminal(&self, arguments: &str) -> Ran {
        let spawn = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
        let mut python = Command::new("python3");
        python.args(["-c", spawn, env!("CARGO_BIN_EXE_dispono")]).env("TERM", "xterm").env_remove("NO_COLOR");
        self.command_through(python, arguments).output().unwrap().into()
    }

    pub fn command_through(&self, mut command: Command, arguments: &str) -> Command {
        command.args(shlex::split(arguments).unwrap()).current_dir(self.0.path());
        command.env("XDG_CACHE_HOME", self.0.path().join(".cache"));
        // To zero huge pages is a third of a short command's time.
        command.env("MIMALLOC_ALLOW_THP", if cfg!(debug_assertions) { "0" } else { "1" });
        // No test may reach AWS, or the machine's own credentials.
        command
            .envs(seaweed::KEYS)
            .env("AWS_REGION", seaweed::REGION)
            .env("AWS_EC2_METADATA_DISABLED", "true");
        command.env("AWS_ENDPOINT_URL", "http://127.0.0.1:1").env_remove("AWS_ENDPOINT_URL_S3");
        command.env_remove("AWS_SESSION_TOKEN").env_remove("AWS_PROFILE");
        command.env("MEILI_KEY", meilisearch::KEY).env("WEBHOOK_SECRET", receiver::SECRET);
        command
            .env_remove("DISPONO_STORE_URL")
            .env_remove("DISPONO_SMTP_URL")
            .env_remove("CARGO_MANIFEST_DIR");
        command
    }

    pub fn dispono(&self, arguments: &str) -> Ran {
        Ran::from(self.command(arguments).output().unwrap())
    }

    pub fn dispono_at(&self, store_url: &str, arguments: &str) -> Ran {
        Ran::from(self.command(arguments).env("DISPONO_STORE_URL", store_url).output().unwrap())
    }
}

/// A path in the project.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        assert!(!String::from_utf8_lossy(&output.stderr).contains("panicked"), "{output:?}");
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{:.4000}", self.text());
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.text().contains(words), "no {words:?} in:\n{:.4000}", self.text());
        self
    }

    #[track_caller]
    pub fn never_says(self, words: &str) -> Self {
        assert!(!self.text().contains(words), "{words:?} is in:\n{:.4000}", self.text());
        self
    }

    pub fn lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn of_kind(&self, kind: &str) -> Vec<Value> {
        self.lines().into_iter().filter(|line| line["kind"] == kind).collect()
    }

    /// The counts at the end of `run --json`.
    #[track_caller]
    pub fn tally(&self) -> Value {
        self.of_kind("run_finished").pop().expect("the run did not finish")
    }

    /// The last decision on a record.
    #[track_caller]
    pub fn decision(&self, id: &str) -> Value {
        let found = self.of_kind("decision").into_iter().rfind(|line| line["id"] == id);
        found.unwrap_or_else(|| panic!("no decision on `{id}` in:\n{:.4000}", self.text()))
    }

    /// Asserts a record's last decision, and some words of its reason.
    #[track_caller]
    pub fn decides(self, id: &str, outcome: &str, words: &str) -> Self {
        let line = self.decision(id);
        assert_eq!(line["decision"], outcome, "{line}");
        assert!(line["reason"].as_str().unwrap().contains(words), "no {words:?} in {line}");
        self
    }

    fn text(&self) -> String {
        format!("{}{}", self.stderr, self.stdout)
    }
}
