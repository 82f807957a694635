//! Whether the documents' collection would take each stub.
//!
//! This is worked out, not tried: a trial write would show in change streams, and would miss a
//! collision with a stub that another batch has yet to write.

use crate::base::quoted;
use crate::decide::Case;
use crate::record::{Document, Lifecycle, Unreadable, field};
use crate::store::{Catalog, StoreError, StoreResult, bytes_in_memory, required_fields};
use crate::work::View;

/// Leaves room in the command that writes it, and for small edits after the claim.
const MAX_STUB_BYTES: usize = 14 << 20;

/// What is left of `document` once it is disposed of.
pub fn of(view: View<'_>, document: &Document) -> Option<Result<Document, Unreadable>> {
    Some(view.layout.lifecycle()?.stub_of(document, view.store_time()).map(|mut stub| {
        for path in view.job.bundle.vocabulary.private_paths(document, view.layout) {
            field::unset(&mut stub, &path);
        }
        stub
    }))
}

pub async fn check(view: View<'_>, cases: &mut [Case]) -> StoreResult<()> {
    let (store, layout) = (&*view.job.store, view.layout);
    let Some(lifecycle) = view.layout.lifecycle().filter(|_| cases.iter().any(Case::goes_whole)) else {
        return Ok(());
    };
    let is_too_large = |document: &Document| {
        let bytes = |stub: Document| stub.to_vec().map_or(0, |bytes| bytes.len());
        bytes_in_memory(document) > MAX_STUB_BYTES
            && of(view, document).and_then(Result::ok).map(bytes) > Some(MAX_STUB_BYTES)
    };
    for case in cases.iter_mut().filter(|case| case.goes_whole() && is_too_large(&case.document)) {
        case.decision.fail(
            "too-large",
            "Its stub would be larger than 14 MiB: take what is large out of the fields that it keeps",
        );
    }
    let constraints = store.describe(&layout.documents).await?.unwrap_or_default();
    if !constraints.shard_key.iter().all(|path| lifecycle.stub_preserves(path)) {
        let advice =
            advice(lifecycle, &constraints.shard_key, "shard by fields that disposal does not change");
        let reason = format!("Its stub would lose the shard key of `{}`: {advice}", layout.documents);
        cases
            .iter_mut()
            .filter(|case| case.goes_whole())
            .for_each(|case| case.decision.fail("stub", &reason));
    }
    let loses_a_private_date = |document: &Document, needed: &[String]| {
        let private = view.job.bundle.vocabulary.private_paths(document, view.layout);
        private.iter().any(|path| needed.iter().any(|it| field::overlap(it, path)))
    };
    for case in cases
        .iter_mut()
        .filter(|it| it.goes_whole() && loses_a_private_date(&it.document, &constraints.shard_key))
    {
        let reason = "Its stub would lose a private date that is in the shard key: shard by other fields";
        case.decision.fail("stub", reason);
    }
    let has_rules = constraints.validator.is_some() || !constraints.unique.is_empty();
    let Some(catalog) = store.catalog().filter(|_| has_rules) else { return Ok(()) };
    let (mut going, mut stubs) = (Vec::new(), Vec::new());
    for case in cases.iter_mut().filter(|case| case.goes_whole()) {
        match of(view, &case.document).transpose() {
            Ok(stub) => {
                going.push(case);
                stubs.extend(stub);
            }
            Err(cause) => case.decision.fail("stub", cause),
        }
    }
    let documents: Vec<Document> = going.iter().map(|case| case.document.clone()).collect();
    let mut fail = |failing: Vec<bool>, reason: String| {
        let failing = going.iter_mut().zip(failing).filter(|(_, fails)| *fails);
        failing.for_each(|(case, _)| case.decision.fail("stub", &reason));
    };
    if let Some(validator) = &constraints.validator {
        let advice = advice(lifecycle, &required_fields(validator), "exempt `disposed` documents from it");
        let reason = format!("The validator of `{}` would refuse its stub: {advice}", layout.documents);
        fail(refused(catalog, validator, &stubs).await?, reason);
    }
    for index in constraints.unique.iter().filter(|index| !index.paths.contains(&"_id".into())) {
        let covered = async |rows: &[Document]| match &index.covers {
            Some(condition) => catalog.meet(condition, rows).await,
            None => Ok(vec![true; rows.len()]),
        };
        // A stub that keeps the whole key is as distinct as its document was, if that was in the index too.
        let keeps_paths = index.paths.iter().all(|path| lifecycle.stub_preserves(path));
        let keeps_key = documents.iter().map(|it| keeps_paths && !loses_a_private_date(it, &index.paths));
        let both = covered(&stubs).await?.into_iter().zip(covered(&documents).await?).zip(keeps_key);
        let advice = advice(lifecycle, &index.paths, "make the index partial, without `disposed` documents");
        let reason =
            format!("Its stub could collide with another in the unique index `{}`: {advice}", index.name);
        fail(both.map(|((stub, document), keeps_key)| stub && !(keeps_key && document)).collect(), reason);
    }
    Ok(())
}

/// A validator's expression can fail on a stub, as on a field that is gone. That refuses it too.
pub async fn refused(
    catalog: &dyn Catalog,
    validator: &Document,
    stubs: &[Document],
) -> StoreResult<Vec<bool>> {
    match catalog.meet(validator, stubs).await {
        Ok(meeting) => Ok(meeting.into_iter().map(|meets| !meets).collect()),
        Err(StoreError::Refused(_)) if stubs.len() == 1 => Ok(vec![true]),
        Err(StoreError::Refused(_)) => {
            let (first, second) = stubs.split_at(stubs.len() / 2);
            let half = async |stubs| Box::pin(refused(catalog, validator, stubs)).await;
            Ok([half(first).await?, half(second).await?].concat())
        }
        Err(cause) => Err(cause),
    }
}

fn advice(lifecycle: &Lifecycle, needed: &[String], otherwise: &str) -> String {
    let kept = |path: &&String| lifecycle.stub.iter().any(|kept| field::within(path, kept));
    let dropped: Vec<&String> = needed.iter().filter(|path| !kept(path)).collect();
    if dropped.is_empty() {
        return otherwise.to_owned();
    }
    format!("add {} to `keep` under `[stub]` in the config, or {otherwise}", quoted(dropped))
}
