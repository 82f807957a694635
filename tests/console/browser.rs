//! Every role's jobs on the demo's console, in Chromium, with a check of each page's accessibility.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::support::*;

/// It ends when it is dropped.
struct Demo(Child);

impl Demo {
    fn link(&mut self) -> String {
        let lines = BufReader::new(self.0.stdout.as_mut().unwrap()).lines();
        let mut lines = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        let serving = lines.find(|line| line["kind"] == "serving").expect("the console did not start");
        serving["link"].as_str().unwrap().to_owned()
    }
}

impl Drop for Demo {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

#[test]
fn every_role_does_its_jobs_in_a_browser() {
    assert!(std::env::var_os("BROWSER_TOOLS").is_some(), "BROWSER_TOOLS is not set: `tests/run` sets it");
    let folder = Folder::new();
    let mut demo = Demo(folder.command("demo sample --serve --json").stdout(Stdio::piped()).spawn().unwrap());
    let link = demo.link();
    let jobs = Command::new("node").arg(project("tests/browser/jobs.mjs")).arg(link).output().unwrap();
    Ran::from(jobs).exits(0).says("The auditor is done.");
}
