//! Recording the events that start retention periods.

use std::cell::Cell;

use schemars::JsonSchema;
use serde::Serialize;

use super::session::{OnEvent, Session};
use crate::base::table::TableFile;
use crate::base::{Error, Moment, Result};
use crate::governance::event_list::{self, List, Notice, Target, TargetKind};
use crate::governance::events::{self, Options};
use crate::log::{Event, Tally};
use crate::policy::Vocabulary;
use crate::store::Access;

/// It names one of `record`, `dossier` and `file`. A file's rows can give their own `name` and `at`.
pub struct Request {
    pub name: Option<String>,
    pub record: Option<String>,
    pub dossier: Option<String>,
    pub file: Option<TableFile>,
    /// When it happened. By default, now.
    pub at: Option<String>,
    /// Also replace a later date, which shortens the retention.
    pub replace: bool,
    pub reason: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Recorded {
    pub recorded: u64,
    /// Those of `recorded` whose date is in the future, and is not private.
    pub to_come: u64,
    pub unchanged: u64,
    pub not_recorded: u64,
}

/// `on_bad_row` hears of a file's line before anything is written, and `on_refusal` of a record afterwards.
pub async fn record(
    session: &Session,
    request: Request,
    on_bad_row: &dyn Fn(usize, &Error),
    on_refusal: OnEvent<'_>,
) -> Result<Recorded> {
    let work = async {
        let job = session.open_job(Access::Write).await?;
        let mut list = request.list(&job.bundle.vocabulary)?;
        let mut bad_rows = std::mem::take(&mut list.bad_rows);
        session.progress(|| "finding the records".into());
        let (resolved, refused) = events::resolve(&job, &list).await?;
        for (target, cause) in refused {
            let Some(line) = target.line else { return Err(cause) };
            bad_rows.push((line, cause));
        }
        bad_rows.sort_by_key(|(line, _)| *line);
        bad_rows.iter().for_each(|(line, cause)| on_bad_row(*line, cause));
        let [recorded, to_come, unchanged, refused] = [0, 0, 0, bad_rows.len() as u64].map(Cell::new);
        let watcher = |event: &Event, _: &Tally| {
            let count = match event {
                Event::Happened(it) => {
                    to_come.update(|count| count + u64::from(it.date > Some(Moment::now())));
                    &recorded
                }
                Event::AlreadyKnown(_) => &unchanged,
                _ => {
                    on_refusal(event);
                    &refused
                }
            };
            count.update(|count| count + 1);
            session.progress(|| format!("{} recorded", recorded.get()));
        };
        let options = Options { replace: request.replace, reason: request.reason.clone() };
        events::record(&job, &resolved, &options, &watcher).await?;
        Ok(Recorded {
            recorded: recorded.get(),
            to_come: to_come.get(),
            unchanged: unchanged.get(),
            not_recorded: refused.get(),
        })
    };
    session.seal_after(work).await
}

impl Request {
    fn list(&self, vocabulary: &Vocabulary) -> Result<List> {
        let event = self.name.as_ref().map(|name| event_list::event_name(name, vocabulary)).transpose()?;
        let date = self.at.as_ref().map(|date| event_list::event_date(date, vocabulary)).transpose()?;
        if let Some(file) = &self.file {
            return event_list::read(file, event, date, vocabulary);
        }
        let scope = if self.record.is_some() { TargetKind::Record } else { TargetKind::Dossier };
        let id = self.record.clone().or(self.dossier.clone()).unwrap_or_default();
        let (event, date) = (event.unwrap_or_default(), date.unwrap_or_else(Moment::now));
        let notice = Notice { target: Target { line: None, scope, id }, event, date };
        Ok(List { notices: vec![notice], ..List::default() })
    }
}
