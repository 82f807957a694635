//! Logging decisions, but not the same one about a kept record night after night.

use std::fmt::Display;

use super::case::Case;
use crate::base::Id;
use crate::ledger::last_decisions;
use crate::log::Step;
use crate::policy::sha256;
use crate::record::Layout;
use crate::store::{StoreResult, Transaction};
use crate::work::{Context, Editor, Journal, View};

/// Logs the decisions on `cases`, except those that keep a record just as its last one did.
pub async fn decisions(
    view: View<'_>,
    tx: &dyn Transaction,
    journal: &mut Journal,
    cases: &[Case],
    step_of: impl Fn(&Case) -> Step,
) -> StoreResult<()> {
    let last = last_decisions::read(tx, view.layout, cases.iter().map(|case| &case.id)).await?;
    let (mut changed, mut forgotten) = (Vec::new(), Vec::new());
    for case in cases {
        let (step, last) = (step_of(case), last.get(&case.id));
        let entry = case.entry(view, step);
        if step == Step::Mark {
            // The digest covers attributes that must not outlive the record.
            forgotten.extend(last.map(|_| &case.id));
            journal.log(entry);
            continue;
        }
        let digest = digest(&view, case);
        if step != Step::Restore && last == Some(&digest) {
            journal.repeat(entry);
        } else {
            changed.push((&case.id, digest));
            journal.log(entry);
        }
    }
    last_decisions::update(tx, view.layout, forgotten, changed).await
}

/// Logs `error` for a record that the store would not read or write, and leaves it as it is.
pub async fn failure(editor: &Editor<'_>, layout: &Layout, id: Id, cause: impl Display) -> StoreResult<()> {
    let case = [Case::failed(editor, id, &cause.to_string())];
    editor
        .commit(async |tx, journal| {
            decisions(editor.view_in(tx, layout), tx, journal, &case, |_| Step::Keep).await
        })
        .await
}

fn digest(context: &Context<'_>, case: &Case) -> String {
    // There are so few days that a digest would not hide a private date.
    let (mut facts, mut decision) = (case.reading.facts.clone().ok(), case.decision.clone());
    context.job.bundle.vocabulary.withhold_dates(&case.reading, facts.as_mut(), &mut decision);
    let decided = serde_json::json!([facts, decision]);
    // The end of a window is news, although the decision stays the same.
    let late = if case.reading.is_late(true, context.as_of) { "late" } else { "" };
    sha256(format!("{decided}{late}").as_bytes())
}
