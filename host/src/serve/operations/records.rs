//! One record: why it is kept or when it went, its restoring, and its events.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::api::console::Access::{Application, Auditor, Author, Counsel, Manager};
use crate::api::events::{self, Recorded};
use crate::api::policies::{Decision, Explanation};
use crate::api::records::{self, Examined, Restore, Restored, Stage};
use crate::api::{Event, Subject};
use crate::base::{Error, Id, Moment, Result};
use crate::serve::call::Call;
use crate::serve::counts;

#[derive(Serialize, JsonSchema)]
pub struct Record {
    #[serde(flatten)]
    subject: Subject,
    /// By which a hold can name it.
    name: String,
    registration_number: Option<String>,
    class: Option<String>,
    schedule: Option<String>,
    due: Option<Moment>,
    /// The event without which it has no due date.
    awaits: Option<String>,
    /// True only if it is due, has every approval and no hold, and is to go whole with no copy for the archive.
    may_be_deleted: bool,
    is_held: bool,
    holds: Vec<String>,
    /// `marked`, `claimed` or `disposed`. Null until it is marked.
    #[schemars(with = "Option<String>")]
    stage: Option<Stage>,
    /// When its grace ends.
    goes_at: Option<Moment>,
    disposed_at: Option<Moment>,
    /// Only some of its fields go, or went.
    is_a_redaction: bool,
    is_a_transfer: bool,
    /// Null once it is claimed or gone.
    decision: Option<Decision>,
    explanation: Option<Explanation>,
    /// For a reviewer's answer.
    check: Option<String>,
    /// The events that can be recorded for it.
    events: Vec<String>,
    /// Its entries in the log, for those who may read the log.
    history: Vec<Value>,
}

fn sees_all(call: &Call) -> bool {
    call.has_any(&[Manager, Counsel, Author, Auditor, Application])
}

/// A reviewer learns nothing of other records, not even that they exist.
fn unknown() -> Error {
    Error::not_found("no such record awaits your approval, or is about to go")
}

/// Why an answer was refused, as far as its sender may know of that record.
pub async fn refusal_to_tell(call: &Call, record: &str, cause: Error) -> Error {
    let is_theirs = |it: Examined| it.verdict.is_ok_and(|it| it.is_some_and(|it| it.check.is_some()));
    if sees_all(call) || records::examine(&call.session, record).await.is_ok_and(is_theirs) {
        cause
    } else {
        unknown()
    }
}

/// The bare id, unless that could be taken for another: `1` for `"1"`, or `a ` for `a`.
fn unmistakable(id: &Id) -> String {
    let bare = id.to_string();
    let is_plain =
        bare.trim() == bare && !bare.contains('\n') && serde_json::from_str::<Value>(&bare).is_err();
    if is_plain { bare } else { id.exact() }
}

pub async fn search(call: &Call) -> Result<Option<Record>> {
    if call.fields.text("id").is_some() { show(call).await.map(Some) } else { Ok(None) }
}

pub async fn show(call: &Call) -> Result<Record> {
    let sees_all = sees_all(call);
    let examined = async { records::examine(&call.session, &call.record().await?).await }.await;
    let Examined { record, verdict } =
        examined.map_err(|it| if it.is_not_found && !sees_all { unknown() } else { it })?;
    let (verdict, status) = (verdict.map_err(Error::midway)?, record.status);
    if !sees_all && verdict.as_ref().is_none_or(|it| it.check.is_none()) {
        return Err(unknown());
    }
    record.history_read.unwrap_or_else(|cause| call.note(&cause));
    let mut holds =
        [status.holds, verdict.as_ref().map(|it| it.decision.holds.clone()).unwrap_or_default()].concat();
    holds.sort();
    holds.dedup();
    let progress = status.disposition.as_ref();
    let is_a_redaction =
        verdict.as_ref().map_or(progress.is_some_and(|it| it.fields.is_some()), |it| it.is_a_redaction);
    let is_a_transfer =
        verdict.as_ref().map_or(progress.is_some_and(|it| it.bag.is_some()), |it| it.is_a_transfer);
    let goes = verdict.as_ref().is_some_and(|it| it.decision.is_dispose());
    Ok(Record {
        name: call.about.name_of(Some(&status.subject.collection), &unmistakable(&status.subject.id)),
        check: verdict.as_ref().and_then(|it| it.check.clone()),
        subject: status.subject,
        registration_number: status.registration_number,
        class: status.class,
        schedule: status.schedule,
        due: status.due,
        awaits: status.awaits,
        may_be_deleted: goes && holds.is_empty() && !is_a_redaction && !is_a_transfer,
        is_held: !holds.is_empty(),
        holds,
        stage: progress.map(|it| it.stage),
        goes_at: verdict.as_ref().and_then(|it| it.goes_at),
        disposed_at: progress.and_then(|it| it.disposed_at),
        is_a_redaction,
        is_a_transfer,
        decision: verdict.as_ref().map(|it| it.decision.clone()),
        events: verdict.as_ref().map(|it| it.events.clone()).unwrap_or_default(),
        explanation: verdict.and_then(|it| it.explanation),
        history: if call.has_any(&[Manager, Counsel, Auditor]) { record.history } else { Vec::new() },
    })
}

pub async fn restore(call: &Call) -> Result<Restored> {
    let request =
        Restore { ids: vec![call.record().await?], run: None, reason: Some(call.fields.required("reason")?) };
    records::restore(&call.session, request, &|event| note_trouble(call, event))
        .await
        .inspect(|_| counts::outdate(call))
}

pub async fn event(call: &Call) -> Result<Recorded> {
    let (fields, dossier) = (&call.fields, call.ids("dossier").into_iter().next());
    if dossier.is_some() == fields.text("id").is_some() {
        return Err(Error::input("give either `id` or `dossier`"));
    }
    if fields.is_set("replace") && !call.has_any(&[Manager]) {
        return Err(Error::input("only a records manager may replace a later date"));
    }
    // Only one collection has events, and there an id is given alone.
    let record = if dossier.is_none() { Some(show(call).await?) } else { None };
    if record.as_ref().is_some_and(|it| it.events.is_empty()) {
        return Err(Error::input("no event can be recorded for this record"));
    }
    let request = events::Request {
        name: Some(fields.required("event")?),
        record: record.map(|it| it.subject.id.exact()),
        dossier,
        file: None,
        at: fields.text("at"),
        replace: fields.is_set("replace"),
        reason: fields.text("reason"),
    };
    let recorded = events::record(&call.session, request, &|_, cause| call.note(cause), &|event| {
        note_trouble(call, event)
    })
    .await;
    recorded.inspect(|_| counts::outdate(call))
}

/// Notes an event that a person should know of. The others are in the log.
pub fn note_trouble(call: &Call, event: &Event) {
    let entry = serde_json::json!(event);
    let words = match entry["kind"].as_str() {
        Some("too_late") => Some("it is too late for this record, which is destroyed or is being destroyed"),
        Some("finding" | "unfinished") => entry["reason"].as_str(),
        Some("warning") => entry["message"].as_str(),
        _ => None,
    };
    match (words.map(Error::input), event.subject()) {
        (Some(error), Some(subject)) => call.note_about(subject, &error),
        (Some(error), None) => call.note(&error),
        (None, _) => {}
    }
}
