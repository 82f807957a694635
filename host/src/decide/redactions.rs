//! Which records are redacted, rather than destroyed or left alone.

use super::case::Case;
use super::demands::Demands;
use crate::base::is_off;
use crate::ledger::Stage;
use crate::policy::{Progress, Reading};
use crate::record::subject::OnErasure;
use crate::work::View;

/// Turns each of `cases` that has been decided whole into a redaction, where one is due and the record stays.
/// Returns their positions, each with the reading that is to be decided.
pub fn among(view: View<'_>, cases: &mut [Case]) -> Vec<(usize, Reading)> {
    let mut found = Vec::new();
    for (number, case) in cases.iter_mut().enumerate() {
        let Demands { asked, done, ignores_age, .. } = &case.demands;
        let is_asked_for = asked.as_ref().is_some_and(|it| it.action == OnErasure::Redact);
        let progress = match &case.disposition {
            None if view.layout.redactions.is_empty() || *ignores_age && !is_asked_for => continue,
            None if !case.reading.stays_to_be_redacted(case.decision.outcome, view.as_of) => continue,
            None => Progress { asked: asked.as_ref(), done, marked: None },
            // What has come due since its mark has had no grace, and follows by itself.
            Some(mark) => match mark.redaction.as_ref().filter(|_| mark.stage == Stage::Marked) {
                Some(it) => Progress {
                    asked: asked.as_ref().filter(|_| mark.request.is_some()),
                    done,
                    marked: Some(&it.stages),
                },
                None => continue,
            },
        };
        let (marked, record) =
            (progress.marked.map(<[String]>::len), (&case.document, view.layout, &case.family));
        let due = view.job.bundle.vocabulary.due_redaction(&case.reading, record, progress, view.as_of);
        // A stage that took the subject would leave the request with nothing to find.
        let is_asked_for_more = is_asked_for
            || case.demands.call_for_its_end()
                && !case.reading.stays_to_be_redacted(case.decision.outcome, view.as_of);
        if is_asked_for_more
            && !is_off("a stage under a request")
            && due.as_ref().is_some_and(|(it, _)| !it.is_on_request && it.takes_a_subject(view.layout))
        {
            case.decision.keep(
                "no-redaction",
                "An erasure request asks for more than its mark, so it must be marked afresh",
            );
            continue;
        }
        match due.filter(|(redaction, _)| marked.is_none_or(|count| count == redaction.stages.len())) {
            Some((redaction, reading)) => {
                case.redaction = Some(redaction);
                found.push((number, reading));
            }
            None if marked.is_some() => {
                case.decision.keep("no-redaction", "The redaction for which it was marked is no longer due")
            }
            None => {}
        }
    }
    found
}
