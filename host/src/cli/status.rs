use clap::Args;

use super::describe;
use super::output::Output;
use crate::api::status::{self, LastRun};
use crate::api::{Exit, Session};
use crate::base::Result;

/// Say who is at work, how the last run ended, and what is overdue
///
/// It exits 1 if the brake holds, an erasure request is late or will be, or the last run left something for a person.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono status
  dispono status --prometheus")]
pub struct Status {
    /// Print Prometheus's text format
    #[arg(long, conflicts_with = "json")]
    prometheus: bool,
}

impl Status {
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        if self.prometheus {
            output.lines(status::metrics(session).await?.lines());
            return Ok(Exit::Done);
        }
        let status = status::read(session).await?;
        output.data("status", &status);
        let row = |label: &str, text: String| output.say(format!("{label:<15} {text}"));
        row("Last run", status.last_run.as_ref().map_or("none yet".into(), ending));
        row("Last good run", status.last_good_run.map_or("none yet".into(), |at| at.to_string()));
        row("Brake", if status.brake_latched { "latched: see `dispono plan`" } else { "off" }.into());
        row("On their way", format!("{} marked, {} claimed", status.marked, status.claimed));
        for (decision, due) in &status.oldest_overdue {
            let days = describe::plural((status.now.millis() - due.millis()) as u64 / 86_400_000, "day");
            row("Oldest overdue", format!("{decision}: due {due}, {days} ago"));
        }
        if let Some(it) = &status.erasures {
            row("Erasures", format!("{} open", it.open));
            let late = [("Late", &it.late), ("The grace will make these late", &it.late_after_grace)];
            late.into_iter()
                .filter_map(|(what, ids)| describe::some_of(what, ids))
                .for_each(|words| row("Erasures", words));
        }
        for worker in &status.workers {
            let doing = match (worker.alive, worker.tasks.is_empty()) {
                (false, _) => "its lease has ended".to_owned(),
                (true, true) => "at work".to_owned(),
                (true, false) => worker.tasks.join(", "),
            };
            let status::Worker { run, host, process, started, .. } = worker;
            row("Worker", format!("{run}, process {process} on {host} since {started}: {doing}"));
        }
        Ok(Exit::done(status.needs_a_person()))
    }
}

fn ending(last: &LastRun) -> String {
    let how = match (&last.stopped, last.needs_a_person) {
        (Some(cause), _) => format!("could not finish: {cause}"),
        (None, true) => "left something for a person: see `dispono plan`".to_owned(),
        (None, false) => "finished".to_owned(),
    };
    format!("{} at {} {how}", last.run, last.ended)
}
