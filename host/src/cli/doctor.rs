use clap::Args;
use serde_json::json;

use super::describe;
use super::output::Output;
use crate::api::doctor::{self, Diagnosis, Problem, Request};
use crate::api::{Event, Exit, Session};
use crate::base::Result;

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
    fix: bool,
    /// Do not look for each file, which in a bucket takes a request
    #[arg(long)]
    skip_content: bool,
}

impl Doctor {
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        let on_event = |event: &Event| {
            if output.json || !matches!(event, Event::Finding(_)) {
                output.event(event);
            }
        };
        let request = Request { fix: self.fix, skip_content: self.skip_content };
        let Diagnosis { problems, fixed, warnings, examined } =
            doctor::examine(session, request, &on_event).await?;
        output.end_progress();
        for (kind, Problem { count, examples, remedy }) in &problems {
            output.say(format!("{kind}: {count}"));
            for (subject, reason) in examples {
                let id = subject.as_ref().map(|subject| format!("{subject}  ")).unwrap_or_default();
                output.say(format!("  {id}{reason}"));
            }
            if let more @ 1.. = count - examples.len() as u64 {
                output.say(format!("  ... and {more} more"));
            }
            output.say(format!("  Remedy: {remedy}"));
            output.data("diagnosis", json!({ "finding": kind, "count": count, "remedy": remedy }));
        }
        examined?;
        let findings: u64 = problems.values().map(|problem| problem.count).sum();
        let none = match warnings {
            0 => "Nothing is wrong.",
            _ => "Nothing is wrong. Check that what the warnings above say is meant.",
        };
        output.lines(describe::counted(&[(fixed, "fixed, and logged"), (findings, "to look into")], none));
        output.data("doctor", json!({ "findings": findings, "fixed": fixed, "warnings": warnings }));
        Ok(Exit::done(findings > 0))
    }
}
