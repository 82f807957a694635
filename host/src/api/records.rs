//! Looking up a record, and undoing its mark.

use std::cell::Cell;

use serde::Serialize;
use serde_json::Value;

pub use crate::evidence::history::Status;
pub use crate::ledger::Stage;

use super::session::{OnEvent, Session};
use super::{bundle, search};
use crate::base::Result;
use crate::evidence::history;
use crate::governance::{self, restore};
use crate::ledger::lookup;
use crate::log::search::Search;
use crate::log::{Event, Tally};
use crate::store::Access;
use crate::work::Editor;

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

pub struct Restore {
    pub ids: Vec<String>,
    /// In place of `ids`: every record that this run marked.
    pub run: Option<String>,
    pub reason: Option<String>,
}

#[derive(Serialize)]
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
