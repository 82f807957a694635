//! Looking up a record, and undoing its mark.

use std::cell::Cell;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

pub use crate::evidence::history::Status;
pub use crate::ledger::Stage;

use super::session::{OnEvent, Session};
use super::{bundle, search};
use crate::authoring::explain::Explanation;
use crate::base::{Error, Id, Moment, Result};
use crate::decide;
use crate::evidence::history;
use crate::governance::queue::{Listing, Scope};
use crate::governance::queue_filter::Filter;
use crate::governance::{self, restore};
use crate::ledger::lookup;
use crate::log::search::Search;
use crate::log::{Event, Tally};
use crate::policy::Decision;
use crate::store::Access;
use crate::work::{Context, Editor};

pub struct Record {
    pub status: Status,
    /// Its entries in the log, oldest first.
    pub history: Vec<Value>,
    /// After an error, `history` has the entries that came before it.
    pub history_read: Result<()>,
}

/// `id` is bare, Extended JSON, or a registration number.
pub async fn show(session: &Session, id: &str) -> Result<Record> {
    let (config, store) = session.open(Access::Read).await?;
    let (layout, id) = history::identify(&*store, &config.layouts, id).await?;
    // What became of a record can be asked while the bundle is broken.
    let vocabulary = bundle::vocabulary(&config, &*store).await.ok();
    let status = history::status(&*store, layout, id, vocabulary.as_ref()).await?;
    let mut history = Vec::new();
    let read =
        search::each_entry(session, &*store, Search::about(&status.subject), |it| history.push(it)).await;
    Ok(Record { status, history, history_read: read.map(drop) })
}

/// The one record of `collection` that `id` means. `COLLECTION/ID` could also be the whole id of a record elsewhere.
pub async fn id_in(session: &Session, collection: &str, id: &str) -> Result<Id> {
    let (config, store) = session.open(Access::Read).await?;
    let layout = config.layouts.iter().find(|it| it.documents == collection);
    let layout = layout
        .ok_or_else(|| Error::not_found(format!("Dispono governs no collection `{collection:.60}`")))?;
    Ok(history::identify(&*store, std::slice::from_ref(layout), id).await?.1)
}

/// A record, with what the rules say of it today.
pub struct Examined {
    pub record: Record,
    /// `None` once it is claimed or gone. An error if the bundle is broken.
    pub verdict: Result<Option<Verdict>>,
}

pub struct Verdict {
    pub decision: Decision,
    /// Only some of its fields are to go.
    pub is_a_redaction: bool,
    pub is_a_transfer: bool,
    /// For an answer from whoever asks, if the record awaits them or is to go.
    pub check: Option<String>,
    /// `None` where it would tell a private date.
    pub explanation: Option<Explanation>,
    /// When its grace ends, if it is marked.
    pub goes_at: Option<Moment>,
    /// The events that can be recorded for it.
    pub events: Vec<String>,
}

pub async fn examine(session: &Session, id: &str) -> Result<Examined> {
    let mut record = show(session, id).await?;
    let verdict = async {
        let (job, subject) = (session.open_job(Access::Read).await?, &record.status.subject);
        let context = Context::start(&job, &|_, _| {}).await?;
        let Some(layout) = job.layouts.iter().find(|it| it.documents == subject.collection) else {
            return Ok(None);
        };
        let Some(mut case) = decide::one(context.view(layout), &subject.id).await? else { return Ok(None) };
        let filter =
            Filter { roles: job.review.roles_of(&job.actor).cloned().collect(), ..Filter::default() };
        let listing = Listing {
            scope: Scope::AllThatWillGo,
            listed_at: context.store_time(),
            filter: &filter,
            fields: &[],
        };
        let listed = listing.page(&context, layout, std::slice::from_ref(&case)).await?.pop();
        let vocabulary = &job.bundle.vocabulary;
        let is_private = !vocabulary
            .withhold_dates(&case.reading, case.reading.facts.clone().ok().as_mut(), &mut case.decision)
            .is_empty();
        Ok(Some(Verdict {
            check: listed.filter(|_| !filter.roles.is_empty()).map(|it| it.check),
            is_a_transfer: case.is_a_transfer(),
            explanation: (!is_private).then(|| Explanation::of(&job.bundle, &case.reading, context.as_of)),
            goes_at: case.disposition.map(|mark| Moment::from(mark.at).plus(job.grace(layout))),
            is_a_redaction: case.redaction.is_some(),
            decision: case.decision,
            events: if layout.events.is_some() { vocabulary.events.clone() } else { Vec::new() },
        }))
    }
    .await;
    if verdict
        .as_ref()
        .map_or(true, |it: &Option<Verdict>| it.as_ref().is_some_and(|it| it.explanation.is_none()))
    {
        record.status.due = None;
    }
    Ok(Examined { record, verdict })
}

pub struct Restore {
    pub ids: Vec<String>,
    /// In place of `ids`: every record that this run marked.
    pub run: Option<String>,
    pub reason: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Restored {
    pub restored: u64,
    pub too_late: u64,
    pub not_restored: u64,
}

pub async fn restore(session: &Session, request: Restore, on_event: OnEvent<'_>) -> Result<Restored> {
    let reason = request.reason.as_deref().map(governance::reason).transpose()?;
    let work = async {
        let job = session.open_job(Access::Write).await?;
        let found = lookup::records(&*job.store, &job.layouts, &request.ids).await?;
        let found = found.into_iter().collect::<Result<Vec<_>>>()?;
        let [restored, too_late] = [0, 0].map(Cell::new);
        let watcher = |event: &Event, _: &Tally| {
            restored.update(|count| count + u64::from(matches!(event, Event::Restored { .. })));
            too_late.update(|count| count + u64::from(matches!(event, Event::TooLate { .. })));
            session.progress(|| format!("{} restored", restored.get()));
            on_event(event);
        };
        let editor = Editor::start(&job, &watcher).await?;
        match &request.run {
            Some(run) => restore::run(&editor, run.trim(), reason.as_ref()).await?,
            None => restore::records(&editor, &found, reason.as_ref()).await?,
        }
        let not_restored = editor.tally.borrow().findings;
        Ok(Restored { restored: restored.get(), too_late: too_late.get(), not_restored })
    };
    session.seal_after(work).await
}
