//! A record as one transaction read it, with the decision on exactly that.

use std::collections::{HashMap, HashSet};

use bson::{Bson, Document};

use super::approval::Standing;
use super::pass::Pass;
use super::record::Disposition;
use super::transfer::Receipt;
use super::{derived, restore};
use crate::log::{Decided, Event, Mark, Step, Subject};
use crate::policy::{Decision, Reading};
use crate::record::holds::{self, DossiersById, Holds};
use crate::record::{Id, Inventory, Layout};
use crate::store::{Equality, Query, Read, StoreError, StoreResult, by_asked_id};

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
    /// Digests of the only revisions that may go, where a later one could be another record's.
    pub revisions: Vec<String>,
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

    /// For a claimed record of which nothing is read but that `holds` cannot be ruled out.
    pub fn held(pass: &Pass, disposition: Disposition, holds: Holds) -> Self {
        let mut case = Self::failed(pass, disposition.id(), holds.doubt.as_deref().unwrap_or_default());
        case.keep_for(pass, holds);
        Self { disposition: Some(disposition), ..case }
    }

    fn new(id: Id, document: Document, reading: Reading, decision: Decision) -> Self {
        let (inventory, disposition, standing, revisions, receipt) = Default::default();
        Self { id, document, reading, decision, inventory, disposition, standing, revisions, receipt }
    }

    pub fn goes(&self) -> bool {
        self.decision.is_dispose()
    }

    /// Whether this very run marked it, and so has only just checked it.
    pub fn is_freshly_marked(&self, pass: &Pass) -> bool {
        self.disposition.as_ref().is_some_and(|mark| mark.run_id == pass.author.run)
    }

    /// Keeps it for the holds on a row that would go with it.
    pub fn keep_for(&mut self, pass: &Pass, holds: Holds) {
        holds.doubt.iter().for_each(|cause| self.decision.fail("part", cause));
        if let Some(name) = holds.names.iter().min() {
            let holds = holds.names.clone();
            self.decision = Decision { due: self.decision.due, holds, ..pass.job.bundle.blocking(name) };
        }
        self.reading.add_holds(holds.names);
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
    let documents = reader.find(&layout.documents, &Query::by_id(ids).reading_alike(fields)).await?;
    // An id is unique only within a shard, and a write to one of two such documents would reach both.
    let found = Vec::from_iter(documents.iter().map(Id::of));
    let (equality, mut seen) =
        (Equality::among(reader, &layout.documents, found.iter().cloned()).await?, HashMap::new());
    for id in &found {
        if let Some(other) = seen.insert(equality.common(id), id) {
            return Err(StoreError::Refused(format!(
                "`{}` has two documents with one id, `{other}` and `{id}`: give one of them another",
                layout.documents
            )));
        }
    }
    Ok(documents)
}

pub async fn read_dossiers<'a>(
    layout: &Layout,
    reader: &dyn Read,
    documents: impl IntoIterator<Item = &'a Document>,
) -> StoreResult<DossiersById> {
    let Some(place) = &layout.dossiers else { return Ok(HashMap::new()) };
    let ids = dossier_ids(layout, documents);
    let query = Query::by_id(ids.iter().cloned()).reading_alike([&place.holds]);
    by_asked_id(reader, &place.collection, ids, reader.find(&place.collection, &query).await?).await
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
    let on_derived = derived::holds(pass, layout, documents.iter().map(Id::of)).await?;
    let (bundle, layout, now) = (pass.job.bundle.clone(), layout.clone(), pass.as_of);
    let mut cases: Vec<Case> = off_the_async_threads(move || {
        let readings = holds.readings(&layout, &bundle.vocabulary, &documents, &dossiers, now);
        let decisions = bundle.decide(&readings, now);
        let case =
            |((document, reading), decision)| Case::new(Id::of(&document), document, reading, decision);
        documents.into_iter().zip(readings).zip(decisions).map(case).collect()
    })
    .await?;
    for case in &mut cases {
        on_derived.get(&case.id).cloned().into_iter().for_each(|holds| case.keep_for(pass, holds));
    }
    Ok(cases)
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
    if let Some(id) = stored.keys().next().filter(|_| layout.lifecycle.is_some()) {
        return Err(StoreError::Refused(format!(
            "it was saved again as `{id}` after its mark: put its id back"
        )));
    }
    let mut cases = decide(pass, layout, reader, documents).await?;
    cases.iter_mut().zip(present).for_each(|(case, disposition)| case.disposition = Some(disposition));
    Ok(Reopened { cases, orphans, moved })
}
