//! Prometheus's text format, for the textfile collector of `node_exporter`.

use std::fmt::Display;
use std::time::Duration;

use super::status::Status;
use crate::base::Moment;
use crate::log::Tally;
use crate::policy::Outcome;

const ABOUT_THE_RUN: &str = "dispono_last_run_";

/// Every series names the database, so that the files of several jobs can lie in one folder.
pub struct Metrics {
    database: String,
    pub text: String,
}

impl Metrics {
    pub fn about(database: &str) -> Self {
        // A database's name has neither quotes nor backslashes.
        Self { database: database.replace('\n', "\\n"), text: String::new() }
    }

    pub fn add_run(&mut self, exit_code: u8, took: Duration, tally: &Tally) {
        self.gauge(
            "last_run_timestamp_seconds",
            "When this worker's last run ended.",
            seconds(Moment::now()),
        );
        self.gauge("last_run_duration_seconds", "How long it took.", format!("{:.3}", took.as_secs_f64()));
        self.gauge("last_run_exit_code", "Its exit code.", exit_code);
        self.gauge("last_run_findings", "Its findings.", tally.findings);
        let records = [
            ("marked", tally.marked),
            ("restored", tally.restored),
            ("disposed", tally.disposed),
            ("redacted", tally.redacted),
            ("unfinished", tally.unfinished),
            ("braked", tally.braked),
            ("needs_approval", tally.needs_approval),
            ("blocked", tally.blocked),
            ("retain", tally.retain),
            ("error", tally.error),
            ("past_deadline", tally.past_deadline),
        ];
        self.family("last_run_records", "Its records, by what became of them.", "result", records);
    }

    pub fn add_status(&mut self, status: &Status) {
        let good = status.last_good_run.map_or(0, seconds);
        self.gauge("last_good_run_timestamp_seconds", "When a run last ended with exit code 0.", good);
        let age = |decision: Outcome| {
            let due = status.oldest_overdue.get(decision.name());
            (decision.name(), due.map_or(0, |due| seconds(status.now) - seconds(*due)))
        };
        let help = "How long the oldest unmarked record has been due, by its decision.";
        self.family("oldest_overdue_age_seconds", help, "decision", Outcome::ALL.map(age));
        self.gauge("brake_latched", "Whether the brake holds.", u8::from(status.brake_latched));
        let stages = [("marked", status.marked), ("claimed", status.claimed)];
        self.family("records", "Records on their way, by stage.", "stage", stages);
        if let Some(it) = &status.erasures {
            let states =
                [("open", it.open), ("late", it.late.len()), ("late_after_grace", it.late_after_grace.len())];
            self.family(
                "erasure_requests",
                "Open erasure requests, and the late ones among them.",
                "state",
                states,
            );
        }
        self.gauge(
            "workers",
            "Workers that hold a lease.",
            status.workers.iter().filter(|it| it.alive).count(),
        );
    }

    /// For when the store is out of reach. An alert on the last good run must not lose its series then.
    pub fn add_status_from(&mut self, earlier: &str) {
        let lines = earlier.lines().filter(|line| !line.contains(ABOUT_THE_RUN));
        self.text.extend(lines.flat_map(|line| [line, "\n"]));
    }

    fn gauge(&mut self, name: &str, help: &str, value: impl Display) {
        self.heading(name, help);
        self.text += &format!("dispono_{name}{{database=\"{}\"}} {value}\n", self.database);
    }

    fn family<'a>(
        &mut self,
        name: &str,
        help: &str,
        label: &str,
        series: impl IntoIterator<Item = (&'a str, impl Display)>,
    ) {
        self.heading(name, help);
        for (which, value) in series {
            self.text +=
                &format!("dispono_{name}{{database=\"{}\",{label}=\"{which}\"}} {value}\n", self.database);
        }
    }

    fn heading(&mut self, name: &str, help: &str) {
        self.text += &format!("# HELP dispono_{name} {help}\n# TYPE dispono_{name} gauge\n");
    }
}

fn seconds(moment: Moment) -> i64 {
    moment.millis() / 1000
}
