use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use clap::Args;
use serde_json::json;

use super::session::Session;
use super::{Exit, describe};
use crate::audit;
use crate::disposition::Mode;
use crate::disposition::pass::Pass;
use crate::error::{Error, Result};
use crate::log::{Event, Tally};
use crate::store::Access;

/// `--json` has them all.
const MOST_SHOWN_OF_A_KIND: usize = 10;

/// Report what would make a run wrong or slow. It changes nothing without `--fix`
///
/// It reads every document, version and count, and looks for every file. It exits 1 on any finding.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono doctor
  dispono doctor --fix --skip-content")]
pub struct Doctor {
    /// Create missing indexes and recount references, and log that. Do it while nothing is being uploaded
    #[arg(long)]
    pub fix: bool,
    /// Do not look for each file, which in a bucket takes a request
    #[arg(long)]
    skip_content: bool,
}

impl Doctor {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        let output = &session.output;
        let access = if self.fix { Access::Write } else { Access::Read };
        let (job, fit) = session.open_job_to_examine(access).await?;
        let warnings = Cell::new(0);
        let (kinds, fixed) = (RefCell::new(BTreeMap::<_, (u64, Vec<String>)>::new()), Cell::new(0));
        let watcher = |event: &Event, _: &Tally| {
            let Event::Finding(finding) = event else {
                let counter = if let Event::Warning { .. } = event { &warnings } else { &fixed };
                counter.update(|count| count + 1);
                return output.entry(&json!(event));
            };
            if output.json {
                output.entry(&json!(event));
            }
            let mut kinds = kinds.borrow_mut();
            let (count, shown) = kinds.entry(finding.finding).or_default();
            *count += 1;
            if shown.len() < MOST_SHOWN_OF_A_KIND {
                let id = finding.subject.as_ref().map(|subject| format!("{subject}  "));
                shown.push(format!("{}{}", id.unwrap_or_default(), finding.reason));
            }
        };
        let (pass, mode) =
            (Pass::start(&job, &watcher).await?, if self.fix { Mode::Write } else { Mode::Preview });
        let progress = |check: &str| output.progress(|| format!("checking {check}"));
        let examined = audit::examine(&pass, fit, mode, !self.skip_content, &progress).await;
        output.end_progress();

        let kinds = kinds.take();
        for (kind, (count, shown)) in &kinds {
            output.say(format!("{kind}: {count}"));
            shown.iter().for_each(|line| output.say(format!("  {line}")));
            if let more @ 1.. = count - shown.len() as u64 {
                output.say(format!("  ... and {more} more"));
            }
            output.say(format!("  Remedy: {}", remedy(kind)));
            output.data("diagnosis", json!({ "finding": kind, "count": count, "remedy": remedy(kind) }));
        }
        examined.map_err(|cause| if fixed.get() > 0 { Error::midway(cause) } else { cause })?;
        let findings: u64 = kinds.values().map(|(count, _)| count).sum();
        let counts = [(fixed.get(), "fixed, and logged"), (findings, "to look into")];
        let none = match warnings.get() {
            0 => "Nothing is wrong.",
            _ => "Nothing is wrong. Check that what the warnings above say is meant.",
        };
        describe::counted(&counts, none).iter().for_each(|line| output.say(line));
        output.data(
            "doctor",
            json!({ "findings": findings, "fixed": fixed.get(), "warnings": warnings.get() }),
        );
        Ok(Exit::done(findings > 0))
    }
}

fn remedy(finding: &str) -> &'static str {
    match finding {
        "missing_index" | "count_drift" => "`dispono doctor --fix`",
        "unreadable_date" | "text_date" => "store the due date as a date",
        "dangling_dossier" => "bring the dossier back, or correct the record",
        "missing_content" => "restore the file, or correct its key",
        "missing_object" => "add the row, with the record's tenant and the version's digest",
        "orphaned_version" => {
            "find out whose it is: give the id in its record's own type, or bring the record back"
        }
        "orphaned_copy" => "delete the row, once you have seen that it is a copy of that record",
        "mistyped_copy" => "give the id in its record's own type or, where it is text, set `as_text = true`",
        "near_match" => "correct the documents, or add their spelling to the mapping",
        "unversioned" => "add the version",
        "stuck" => "`dispono run`, which finishes it or says why not",
        "unmarked" => "put back its state and its pointers",
        "remapped" => "correct `[collections]`, or accept it with `dispono init --remap`",
        "unused_reference" => "correct the field, or accept it with `dispono init --remap`",
        "unfit_collection" => "make it a plain collection",
        "ttl_index" => "drop the index. One on the files of GridFS has left their chunks behind",
        "replication" => "destroy the replicas by other means, or end the replication",
        "pre_images" => "switch `changeStreamPreAndPostImages` off, or let pre-images expire",
        "brake" => "read `dispono plan`, then `dispono run --max-disposals N`",
        "hold_condition" => "put the attribute back, or place the hold anew",
        "unpaired" | "archive" | "missing_collection" => {
            "mount or create it, correct the config, or run `dispono init`"
        }
        _ => "correct the record",
    }
}
