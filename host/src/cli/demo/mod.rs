mod people;
mod sample;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::{Value, json};

use super::output::Output;
use super::session::Session;
use super::{Exit, describe, files, show};
use crate::config::{Config, Environment};
use crate::disposition::{Job, history};
use crate::error::{Error, Result};
use crate::log::{Event, Step, Tally};
use crate::policy::{Bundle, Outcome};
use crate::record::Id;
use crate::store::{Access, Write, atomically};

const FILES: [(&str, &[u8]); 4] = [
    ("dispono.toml", include_bytes!("dispono.toml")),
    ("policies/bundle.toml", include_bytes!("bundle.toml")),
    ("policies/paperwork.cedar", include_bytes!("paperwork.cedar")),
    ("policies/patient-files.wasm", include_bytes!("../../../policies/patient-files/patient-files.wasm")),
];

/// See the whole job on sample records, with no set-up
///
/// It makes a new folder with an embedded store, files and policies, and does a real run there.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono demo
  dispono demo ./try-dispono")]
pub struct Demo {
    /// A folder to make. By default, a temporary one
    dir: Option<PathBuf>,
}

/// For each decision and its rules: how many records got it, and the first of them.
type Examples = BTreeMap<(Outcome, Vec<String>), (u64, Id, Value)>;

impl Demo {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        let (folder, output) = (self.new_folder()?, &session.output);
        let sample = sample::Sample::new();
        let job = set_up(session, &folder, &sample).await.map_err(Error::midway)?;
        output.say(format!(
            "{} sample records and {} files are in {}",
            sample.documents.len(),
            sample.files.len(),
            folder.display()
        ));
        output.say("Two policies decide: paperwork.cedar, and patient-files.wasm, which is written in Rust.");

        people::act(output, &job).await.map_err(Error::midway)?;

        let examples = RefCell::new(Examples::new());
        let watcher = |event: &Event, _: &Tally| {
            if let Event::Decision(decided) = event
                && matches!(decided.step, Some(Step::Keep | Step::Mark))
            {
                let kind = (decided.decision.outcome, decided.decision.rules.clone());
                let first = || (0, decided.subject.id.clone(), json!(event));
                examples.borrow_mut().entry(kind).or_insert_with(first).0 += 1;
            }
        };
        let (run, tally) = job.run(None, &watcher).await?;
        let examples = examples.into_inner();
        print_decisions(output, &examples);
        output.say("");
        output.say("The run, with no grace period:");
        describe::tally(&tally, false).into_iter().for_each(|line| output.say(line));

        let example =
            |outcome| examples.iter().find(|(kind, _)| kind.0 == outcome).map(|(_, it)| it.1.clone());
        if let Some((layout, id)) = job.layouts.first().zip(example(Outcome::Dispose)) {
            let status = history::status(&*job.store, layout, id, Some(&job.bundle.vocabulary)).await?;
            output.say("");
            output.data("record", &status);
            show::print_status(output, &status);
        }
        let config = folder.join("dispono.toml");
        print_next_steps(output, &config, example(Outcome::Blocked));
        output.data("demo", json!({ "config": config.display().to_string(), "run": run, "tally": tally }));
        // The errors among the samples are there on purpose.
        Ok(Exit::Done)
    }

    fn new_folder(&self) -> Result<PathBuf> {
        let Some(folder) = &self.dir else {
            let made = tempfile::Builder::new().prefix("dispono-demo-").tempdir();
            return Ok(made.map_err(Error::unfinished)?.keep());
        };
        files::new_folder(folder).map(|()| folder.clone())
    }
}

async fn set_up(session: &Session, folder: &Path, sample: &sample::Sample) -> Result<Job> {
    files::write_all(folder, &FILES)?;
    people::grant_roles(&folder.join("dispono.toml"))?;
    // Whatever the environment says, the demo never reaches a real store.
    let config = Config::load(&folder.join("dispono.toml"), Environment::Ignored)?;
    files::write_all(&folder.join("content"), &sample.files)?;
    let store = config.store.open(Access::Create).await?;
    atomically(&*store, async |tx| {
        for (collection, rows) in sample.collections() {
            tx.write(collection, Write::Insert(rows)).await?;
        }
        Ok(())
    })
    .await?;
    let bundle = Bundle::load(&config.policies)?;
    let job = session.job(config, bundle, store);
    job.set_up(&mut job.examine().await?, false).await?;
    Ok(job)
}

fn print_decisions(output: &Output, examples: &Examples) {
    output.say("");
    output.say("The decisions on those that are due, each with the reason for one of its records:");
    for ((outcome, rules), (count, _, entry)) in examples {
        let reason = entry["reason"].as_str().unwrap_or_default();
        output.say(format!("{count:>9}  {outcome:<14}  {reason} [{}]", rules.join(", ")));
        if output.json {
            output.entry(entry);
        }
    }
}

fn print_next_steps(output: &Output, config: &Path, held: Option<Id>) {
    // Cargo sets this for the programs that it runs.
    let program = if std::env::var_os("CARGO_MANIFEST_DIR").is_some() { "cargo run --" } else { "dispono" };
    let config = files::for_a_shell(config);
    output.say("");
    output.say("Try next:");
    let show = held.map(|id| format!("show {id}"));
    for command in show.as_deref().into_iter().chain([
        "hold list",
        "review list",
        "log show",
        "log verify",
        "report",
        "plan --as-of 2040-01-01",
    ]) {
        output.say(format!("  {program} --config {config} {command}"));
    }
    output.say(format!("To rehearse on your own records: {program} init"));
}
