//! What one role's digest says.

use std::time::Duration;

use url::Url;

use crate::api::overview::{Counts, Health};
use crate::evidence::report::with_separators;
use crate::governance::queue_filter::Filter;
use crate::governance::queue_index::Wanted;
use crate::work::{ReadOnlyJob, same_role};

pub struct Digest<'a> {
    pub job: &'a ReadOnlyJob,
    pub counts: &'a Counts,
    pub health: &'a Health,
    pub console: Option<&'a Url>,
    pub soon: Duration,
}

impl Digest<'_> {
    /// Empty if there is nothing to say. It has no time of its own, so the same news gives the same text. The number
    /// changes when other records wait or are to go, even if as many do.
    pub fn of(&self, role: &str) -> (String, u64) {
        let (counts, health, is_the_manager) = (self.counts, self.health, same_role(role, "manager"));
        let own = Filter {
            roles: [role.to_owned()].into_iter().filter(|_| !is_the_manager).collect(),
            ..Filter::default()
        };
        let waiting = counts.index().count(Wanted::Waiting(&own));
        let going = counts.going();
        let whose = if is_the_manager { "approval".to_owned() } else { format!("your approval as {role}") };
        let from = counts.first_to_go.map(|at| {
            at.local(&self.job.bundle.vocabulary.zone).strftime(", the first from %-d %B %Y").to_string()
        });
        let mut lines = vec![
            self.line(waiting, &format!("Records that await {whose}"), "reviews"),
            self.line(
                counts.marked,
                &format!("Records that are marked for destruction{}", from.unwrap_or_default()),
                "going",
            ),
            self.line(
                going.saturating_sub(counts.marked),
                "Records that the next run will mark for destruction",
                "going",
            ),
            self.line(
                counts.ahead.soon,
                &format!("Records that come due within {} days", self.soon.as_secs().div_ceil(86_400)),
                "",
            ),
        ];
        if is_the_manager {
            let is_stuck =
                health.brake_latched || health.last_run.as_ref().is_some_and(|it| it.needs_a_person);
            lines.extend([
                self.line(counts.errors, "Records that are kept for an error", "overdue"),
                self.line(counts.past_deadline, "Records that are kept past a deadline", "overdue"),
                self.line(
                    health.late_erasures as u64,
                    "Erasure requests that are late, or will be",
                    "erasures",
                ),
                is_stuck.then(|| format!("The last run needs a person.\n{}", self.link(""))),
            ]);
        }
        let fingerprint = [Wanted::Waiting(&own), Wanted::Going]
            .iter()
            .fold(0, |all: u64, it| all.rotate_left(1) ^ counts.index().fingerprint(*it));
        (Vec::from_iter(lines.into_iter().flatten()).join("\n"), fingerprint)
    }

    fn line(&self, count: u64, what: &str, page: &str) -> Option<String> {
        (count > 0).then(|| format!("{what}: {}\n{}", with_separators(count), self.link(page)))
    }

    fn link(&self, page: &str) -> String {
        self.console.map(|url| format!("{url}{page}\n")).unwrap_or_default()
    }
}
