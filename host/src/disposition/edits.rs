//! Whether the collections would take each redaction. Like a stub, that is worked out and not tried.

use std::collections::HashMap;

use super::stub::refused;
use crate::base::{Id, is_off, quoted};
use crate::decide::Case;
use crate::record::redaction::{Edit, Redaction};
use crate::record::stage::RedactedField;
use crate::record::{Document, Layout};
use crate::store::{Constraints, StoreResult, UniqueIndex, each_row_by_id};
use crate::work::View;

/// The edit of one row, with the position of its case and the fields that it is for.
struct Pending<'a> {
    case: usize,
    edit: &'a Edit,
    fields: Vec<&'a RedactedField>,
}

pub async fn check(view: View<'_>, cases: &mut [Case]) -> StoreResult<()> {
    let (layout, mut faults) = (view.layout, Vec::new());
    for collection in [&layout.documents].into_iter().chain(layout.part_collections()) {
        let redactions = cases
            .iter()
            .enumerate()
            .filter(|it| it.1.goes())
            .filter_map(|(n, it)| Some((n, it.redaction.as_ref()?)));
        let pending =
            Vec::from_iter(redactions.flat_map(|(case, it)| pending_in(layout, collection, case, it)));
        if !pending.is_empty() && !is_off("what refuses a redaction") {
            let constraints = view.job.store.describe(collection).await?.unwrap_or_default();
            faults.extend(faults_in(view, collection, &constraints, &pending).await?);
        }
    }
    faults.into_iter().for_each(|(number, reason)| cases[number].decision.fail("redaction", reason));
    Ok(())
}

fn pending_in<'a>(
    layout: &'a Layout,
    collection: &str,
    case: usize,
    redaction: &'a Redaction,
) -> Vec<Pending<'a>> {
    let edits = redaction.edits.rows.iter().filter(|it| it.collection == collection);
    edits
        .map(|edit| Pending { case, edit, fields: redaction.fields_in(layout, collection).collect() })
        .collect()
}

/// Each with the position of its case.
async fn faults_in(
    view: View<'_>,
    collection: &str,
    constraints: &Constraints,
    pending: &[Pending<'_>],
) -> StoreResult<Vec<(usize, String)>> {
    let reason = format!(
        "Its redaction would change the shard key of `{collection}`: leave {} out of `fields`",
        quoted(&constraints.shard_key)
    );
    let mut faults = Vec::from_iter(
        pending.iter().filter(|it| it.touches(&constraints.shard_key)).map(|it| (it.case, reason.clone())),
    );
    let at_risk = Vec::from_iter(
        constraints.unique.iter().filter(|index| pending.iter().any(|it| it.could_collide_in(index))),
    );
    let has_rules = constraints.validator.is_some() || !at_risk.is_empty();
    let Some(catalog) = view.job.store.catalog().filter(|_| has_rules) else { return Ok(faults) };
    let (ids, mut whole) = (Vec::from_iter(pending.iter().map(|it| it.edit.id.clone())), HashMap::new());
    each_row_by_id(view.reader, collection, &ids, |row| Ok(_ = whole.insert(Id::of(&row), row))).await?;
    let after: Vec<Document> = pending
        .iter()
        .map(|it| it.edit.applied_to(whole.get(&it.edit.id).cloned().unwrap_or_default()))
        .collect();
    let mut note = |failing: Vec<bool>, reason: String| {
        faults.extend(pending.iter().zip(failing).filter(|it| it.1).map(|(it, _)| (it.case, reason.clone())))
    };
    if let Some(validator) = &constraints.validator {
        let reason = format!(
            "The validator of `{collection}` would refuse its redaction: give each field a `with` that it takes, or relax it"
        );
        note(refused(catalog, validator, &after).await?, reason);
    }
    for index in at_risk {
        let covered = match &index.covers {
            Some(condition) => catalog.meet(condition, &after).await?,
            None => vec![true; after.len()],
        };
        let reason = format!(
            "Once redacted, it could collide with another row in the unique index `{}` of `{collection}`: put `{{id}}` in \
             the field's `with`, or make the index partial",
            index.name
        );
        note(
            pending.iter().zip(covered).map(|(it, is_in)| is_in && it.could_collide_in(index)).collect(),
            reason,
        );
    }
    Ok(faults)
}

impl Pending<'_> {
    fn touches(&self, paths: &[String]) -> bool {
        self.fields.iter().any(|field| paths.iter().any(|path| field.at.overlaps(path)))
    }

    fn could_collide_in(&self, index: &UniqueIndex) -> bool {
        let stays_apart = |path: &String| {
            let mut on_it = self.fields.iter().filter(|it| it.at.overlaps(path)).peekable();
            path == "_id"
                || on_it.peek().is_some() && on_it.all(|it| it.at.path == *path && it.keeps_rows_apart())
        };
        self.touches(&index.paths) && !index.paths.iter().any(stays_apart)
    }
}
