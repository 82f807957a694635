//! How each event adds to a tally.

use super::entry::{Event, Step};
use super::tally::{CopyCounts, Tally};
use crate::base::Moment;
use crate::policy::{Decision, Outcome};
use crate::record::CopyOutcome;
use crate::record::derived::OfParts;

impl Tally {
    pub fn count(&mut self, event: &Event) {
        match event {
            Event::Decision(decided) => {
                self.count_decision(decided.step, decided.decision.outcome);
                if matches!(decided.step, Some(Step::Keep | Step::Brake | Step::Restore | Step::Pause)) {
                    self.note_overdue_at(decided.decision.outcome, decided.exact_due, decided.as_of);
                }
                let redacts = decided.facts.as_ref().is_some_and(|facts| !facts.redacts.is_empty());
                self.to_redact +=
                    u64::from(redacts && matches!(decided.step, Some(Step::Mark | Step::Claim)));
                self.shorter_than_class += u64::from(decided.shorter_than_class);
                // One that is marked counts at its claim.
                let is_counted =
                    decided.decision.outcome != Outcome::Blocked && decided.step != Some(Step::Mark);
                self.past_deadline += u64::from(decided.past_deadline && is_counted);
            }
            Event::Disposed(destruction) => {
                self.disposed += 1;
                let count = |parts| {
                    destruction.derived.iter().filter(|it| it.parts == parts).map(|it| it.count).sum::<u64>()
                };
                self.derived += count(None);
                self.parts += count(Some(OfParts::Rows));
                destruction.copies.iter().for_each(|copy| self.copies.count(copy.outcome));
            }
            Event::ErasureDone { .. } => self.erasures += 1,
            Event::PartsDestroyed(step) | Event::Redacted(step) => {
                self.redacted += u64::from(matches!(event, Event::Redacted(_)));
                step.copies.iter().for_each(|copy| self.copies.count(copy.outcome))
            }
            Event::Unfinished(destruction) => {
                self.unfinished += 1;
                let refused = destruction.copies.iter().filter(|it| it.outcome == CopyOutcome::Refused);
                refused.for_each(|copy| self.copies.count(copy.outcome));
            }
            Event::Transferred { .. } => self.transferred += 1,
            Event::Resumable(_) => self.resumable += 1,
            Event::Finding(_) => self.findings += 1,
            _ => {}
        }
    }

    fn count_decision(&mut self, step: Option<Step>, outcome: Outcome) {
        match step {
            Some(Step::Mark) => self.marked += 1,
            Some(Step::Wait) => self.waiting += 1,
            Some(Step::Restore) => self.restored += 1,
            Some(Step::Claim) => self.claimed += 1,
            Some(Step::Brake) => self.braked += 1,
            Some(Step::Keep | Step::Pause) | None => {}
        }
        match outcome {
            Outcome::Dispose => {}
            Outcome::NeedsApproval => self.needs_approval += 1,
            Outcome::Retain => self.retain += 1,
            Outcome::Error => self.error += 1,
            Outcome::Blocked => self.blocked += 1,
        }
    }

    pub fn note_overdue(&mut self, decision: &Decision, now: Moment) {
        self.note_overdue_at(decision.outcome, decision.due, now);
    }

    fn note_overdue_at(&mut self, outcome: Outcome, due: Option<Moment>, now: Moment) {
        if let Some(due) = due.filter(|due| *due <= now) {
            let oldest = self.oldest_due.entry(outcome.name()).or_insert(due);
            *oldest = due.min(*oldest);
        }
    }

    pub fn missed_deadlines(&self) -> Option<Event> {
        let reason = format!(
            "Records kept past a deadline, with no hold: {}. `dispono log show --past-deadline` lists them",
            self.past_deadline
        );
        (self.past_deadline > 0).then(|| Event::finding("deadline", None, reason))
    }
}

impl CopyCounts {
    fn count(&mut self, outcome: CopyOutcome) {
        match outcome {
            CopyOutcome::Deleted => self.deleted += 1,
            CopyOutcome::Absent => self.absent += 1,
            CopyOutcome::Shared => self.shared += 1,
            CopyOutcome::Refused => self.refused += 1,
            CopyOutcome::Pending => {}
        }
    }
}
