//! Whether the documents' collection would take each stub.
//!
//! This is worked out, not tried: a trial write would show in change streams, and would miss a
//! collision with a stub that another batch has yet to write.

use bson::{Bson, Document};

use super::case::Case;
use super::pass::Pass;
use crate::error::quoted;
use crate::record::{Layout, Lifecycle, Unreadable, field};
use crate::store::{Store, StoreError, StoreResult};

/// What is left of `document` once it is disposed of.
pub fn of(pass: &Pass, layout: &Layout, document: &Document) -> Option<Result<Document, Unreadable>> {
    Some(layout.lifecycle.as_ref()?.stub_of(document, pass.stamp()).map(|mut stub| {
        for path in pass.job.bundle.vocabulary.private_paths(document, layout) {
            field::unset(&mut stub, &path);
        }
        stub
    }))
}

pub async fn check(pass: &Pass<'_>, layout: &Layout, cases: &mut [Case]) -> StoreResult<()> {
    let store = &*pass.job.store;
    let Some(lifecycle) = layout.lifecycle.as_ref().filter(|_| cases.iter().any(Case::goes)) else {
        return Ok(());
    };
    let constraints = store.describe(&layout.documents).await?.unwrap_or_default();
    if !constraints.shard_key.iter().all(|path| lifecycle.stub_preserves(path)) {
        let advice =
            advice(lifecycle, &constraints.shard_key, "shard by fields that disposal does not change");
        let reason = format!("Its stub would lose the shard key of `{}`: {advice}", layout.documents);
        cases.iter_mut().filter(|case| case.goes()).for_each(|case| case.decision.fail("stub", &reason));
    }
    let loses_a_private_date = |document: &Document, needed: &[String]| {
        let private = pass.job.bundle.vocabulary.private_paths(document, layout);
        private.iter().any(|path| needed.iter().any(|it| field::overlap(it, path)))
    };
    for case in
        cases.iter_mut().filter(|it| it.goes() && loses_a_private_date(&it.document, &constraints.shard_key))
    {
        let reason = "Its stub would lose a private date that is in the shard key: shard by other fields";
        case.decision.fail("stub", reason);
    }
    if constraints.validator.is_none() && constraints.unique.is_empty() {
        return Ok(());
    }
    let (mut going, mut stubs) = (Vec::new(), Vec::new());
    for case in cases.iter_mut().filter(|case| case.goes()) {
        match of(pass, layout, &case.document).transpose() {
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
        fail(refused(store, validator, &stubs).await?, reason);
    }
    for index in constraints.unique.iter().filter(|index| !index.paths.contains(&"_id".into())) {
        let covered = async |rows: &[Document]| match &index.covers {
            Some(condition) => store.meet(condition, rows).await,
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
async fn refused(store: &dyn Store, validator: &Document, stubs: &[Document]) -> StoreResult<Vec<bool>> {
    match store.meet(validator, stubs).await {
        Ok(meeting) => Ok(meeting.into_iter().map(|meets| !meets).collect()),
        Err(StoreError::Refused(_)) if stubs.len() == 1 => Ok(vec![true]),
        Err(StoreError::Refused(_)) => {
            let (first, second) = stubs.split_at(stubs.len() / 2);
            let half = async |stubs| Box::pin(refused(store, validator, stubs)).await;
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

/// The fields that a validator most likely insists on. Only for advice.
fn required_fields(validator: &Document) -> Vec<String> {
    let texts = |items: &Vec<Bson>| items.iter().filter_map(Bson::as_str).map(String::from).collect();
    let in_part = |(name, value): (&String, &Bson)| match (name.as_str(), value) {
        ("$jsonSchema", Bson::Document(schema)) => {
            schema.get_array("required").map(texts).unwrap_or_default()
        }
        ("$and", Bson::Array(parts)) => {
            parts.iter().filter_map(Bson::as_document).flat_map(required_fields).collect()
        }
        _ if name.starts_with('$') => Vec::new(),
        _ => vec![name.clone()],
    };
    validator.iter().flat_map(in_part).collect()
}
