//! A record as one transaction read it, with the decision on exactly that.

use std::collections::{HashMap, HashSet};

use bson::{Bson, Document};

use super::approval::Standing;
use super::pass::Pass;
use super::record::Disposition;
use super::restore;
use super::transfer::Receipt;
use crate::log::{Decided, Event, Mark, Step, Subject};
use crate::policy::{Decision, Reading};
use crate::record::holds::{self, DossiersById};
use crate::record::{Id, Inventory, Layout};
use crate::store::{Query, Read, StoreError, StoreResult};

pub struct Case {
    pub id: Id,
    /// The fields that the layout reads, with MARK's own changes undone. Empty if the document is gone.
    pub document: Document,
    pub reading: Reading,
    pub decision: Decision,
    /// Taken only where the decision is `dispose`.
    pub inventory: Inventory,
    pub disposition: Option<Disposition>,
    pub standing: Standing,
    /// Only at the claim of a transfer.
    pub receipt: Option<Receipt>,
}

impl Case {
    /// For a record that the store would not read or write.
    pub fn failed(pass: &Pass, id: Id, cause: &str) -> Self {
        let reading = Reading::failed(cause.to_owned());
        let decision = pass.job.bundle.failure("store", cause);
        Self::new(id, Document::new(), reading, decision)
    }

    fn new(id: Id, document: Document, reading: Reading, decision: Decision) -> Self {
        let (inventory, disposition, standing, receipt) = Default::default();
        Self { id, document, reading, decision, inventory, disposition, standing, receipt }
    }

    pub fn goes(&self) -> bool {
        self.decision.is_dispose()
    }

    /// The schedule and the action under which it goes.
    pub fn terms(&self) -> (Option<String>, String) {
        let facts = self.reading.facts.as_ref();
        facts.map(|facts| (facts.schedule.clone(), facts.action.clone())).unwrap_or_default()
    }

    pub fn subject(&self, layout: &Layout) -> Subject {
        Subject::new(layout, self.id.clone())
    }

    pub fn entry(&self, pass: &Pass, layout: &Layout, step: Step) -> Event {
        let (subject, decision) = (self.subject(layout), self.decision.clone());
        let decided = Decided::new(subject, &self.reading, decision, &pass.job.bundle.vocabulary, pass.as_of);
        let mark = (self.disposition.as_ref())
            .map(|mark| Mark { run: mark.run_id.clone(), policy_hash: mark.policy_hash.clone() });
        Event::Decision(Box::new(Decided { step: Some(step), mark, ..decided }))
    }
}

pub fn ids<'a>(cases: impl IntoIterator<Item = &'a Case>) -> Vec<Bson> {
    cases.into_iter().map(|case| case.id.value().clone()).collect()
}

pub async fn read_documents(
    pass: &Pass<'_>,
    layout: &Layout,
    reader: &dyn Read,
    ids: &[Bson],
) -> StoreResult<Vec<Document>> {
    let fields = pass.job.bundle.vocabulary.fields(layout);
    reader.find(&layout.documents, &Query::by_id(ids).reading_alike(fields)).await
}

pub async fn read_dossiers<'a>(
    layout: &Layout,
    reader: &dyn Read,
    documents: impl IntoIterator<Item = &'a Document>,
) -> StoreResult<DossiersById> {
    let Some(place) = &layout.dossiers else { return Ok(HashMap::new()) };
    let query = Query::by_id(dossier_ids(layout, documents)).reading_alike([&place.holds]);
    Ok(by_id(reader.find(&place.collection, &query).await?))
}

pub fn dossier_ids<'a>(layout: &Layout, documents: impl IntoIterator<Item = &'a Document>) -> HashSet<Id> {
    documents.into_iter().filter_map(|document| holds::dossier_id(layout, document).ok()?).collect()
}

pub fn by_id(rows: Vec<Document>) -> HashMap<Id, Document> {
    rows.into_iter().map(|row| (Id::of(&row), row)).collect()
}

/// One case for each document, in their order, by the policies and the holds.
pub async fn decide(
    pass: &Pass<'_>,
    layout: &Layout,
    reader: &dyn Read,
    documents: Vec<Document>,
) -> StoreResult<Vec<Case>> {
    let dossiers = read_dossiers(layout, reader, &documents).await?;
    let holds = pass.register.read(reader, layout, &pass.job.bundle.vocabulary, &documents).await?;
    let (bundle, layout, now) = (pass.job.bundle.clone(), layout.clone(), pass.as_of);
    off_the_async_threads(move || {
        let readings = holds.readings(&layout, &bundle.vocabulary, &documents, &dossiers, now);
        let decisions = bundle.decide(&readings, now);
        let case =
            |((document, reading), decision)| Case::new(Id::of(&document), document, reading, decision);
        documents.into_iter().zip(readings).zip(decisions).map(case).collect()
    })
    .await
}

pub async fn off_the_async_threads<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> StoreResult<T> {
    tokio::task::spawn_blocking(work).await.map_err(|cause| StoreError::Unavailable(cause.to_string()))
}

/// Marked or claimed records, decided again as they are today.
pub struct Reopened {
    pub cases: Vec<Case>,
    /// Those whose document is gone.
    pub orphans: Vec<Disposition>,
    /// Those that someone has moved out of `disposing`.
    pub moved: HashSet<Id>,
}

pub async fn reopen(
    pass: &Pass<'_>,
    layout: &Layout,
    reader: &dyn Read,
    dispositions: Vec<Disposition>,
) -> StoreResult<Reopened> {
    let ids: Vec<Bson> = dispositions.iter().map(|it| it.record_id.clone()).collect();
    let mut stored = by_id(read_documents(pass, layout, reader, &ids).await?);
    let (mut documents, mut present) = (Vec::new(), Vec::new());
    let (mut orphans, mut moved) = (Vec::new(), HashSet::new());
    for disposition in dispositions {
        let Some(mut document) = stored.remove(&disposition.id()) else {
            orphans.push(disposition);
            continue;
        };
        if !restore::undo_mark(layout, &mut document, &disposition) {
            moved.insert(disposition.id());
        }
        documents.push(document);
        present.push(disposition);
    }
    let mut cases = decide(pass, layout, reader, documents).await?;
    cases.iter_mut().zip(present).for_each(|(case, disposition)| case.disposition = Some(disposition));
    Ok(Reopened { cases, orphans, moved })
}
