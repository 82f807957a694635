//! Documents that a run could not decide, due or not.

use super::findings::report;
use crate::base::{Id, Result};
use crate::decide::survey;
use crate::record::holds::{self, DossiersById};
use crate::record::{Document, Facts, Layout, field};
use crate::schedule::Due;
use crate::work::Context;

pub async fn check(context: &Context<'_>, layout: &Layout) -> Result<()> {
    let fields = context.job.bundle.vocabulary.fields(layout);
    survey::each_page(&*context.job.store, layout, &fields, |documents, dossiers| {
        for document in documents {
            for (finding, reason) in faults(context, layout, document, dossiers) {
                report(context, finding, Some((layout, Id::of(document))), reason);
            }
        }
        Ok(())
    })
    .await
}

fn faults(
    context: &Context,
    layout: &Layout,
    document: &Document,
    dossiers: &DossiersById,
) -> Vec<(&'static str, String)> {
    let (vocabulary, mut faults) = (&context.job.bundle.vocabulary, Vec::new());
    if let Ok(Some(id)) = holds::dossier_id(layout, document)
        && !dossiers.contains_key(&id)
    {
        faults.push(("dangling_dossier", format!("Its dossier `{id}` does not exist")));
    }
    let reading = vocabulary.read(document, layout, dossiers);
    let is_text = matches!(field::text(document, &layout.due), Ok(Some(_)));
    match (Facts::due_in(document, layout, &vocabulary.zone), &reading.terms) {
        (Err(cause), _) => faults.push(("unreadable_date", cause)),
        (_, Some(terms))
            if terms.due == Due::Unset && terms.schedules.is_empty() && terms.action != "permanent" =>
        {
            faults.push(("unreadable_date", "It has neither a due date nor a schedule".into()));
        }
        (Ok(Some(due)), _) if is_text && due > context.as_of => {
            faults.push(("text_date", "Its due date is stored as text, so every run reads it".into()));
        }
        _ => {}
    }
    if let (Err(cause), true) = (reading.facts, faults.is_empty()) {
        faults.push(("unreadable", cause));
    }
    faults
}
