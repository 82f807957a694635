//! How the job stands, and counts of all its records. To count takes a reading of every record, so a front end keeps
//! the result, and says how old it is.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::session::Session;
use crate::base::{Moment, Result, locked};
use crate::doctor::status::{LastRun, Status};
use crate::evidence::outlook::{self, Ahead, Gathered};
use crate::governance::hold_list::{self, Listed};
use crate::governance::queue::{self, Scope};
use crate::governance::queue_filter::Filter;
use crate::governance::queue_index::{QueueIndex, Wanted};
use crate::ledger::{identity, last_run};
use crate::log::Step;
use crate::policy::Outcome;
use crate::record::Layout;
use crate::store::{Access, Scan};
use crate::work::{Context, ReadOnlyJob};

const WEEK: Duration = Duration::from_hours(7 * 24);

/// From Dispono's own few rows, so it is quick however many records there are.
#[derive(Serialize, JsonSchema)]
pub struct Health {
    pub now: Moment,
    pub is_running: bool,
    /// No run has ended for a week.
    pub is_idle: bool,
    pub brake_latched: bool,
    pub last_run: Option<LastRun>,
    pub open_erasures: usize,
    /// Those that are past their deadline, or will be when their grace ends.
    pub late_erasures: usize,
}

#[derive(Serialize)]
pub struct Counts {
    pub as_of: Moment,
    /// The last run that had ended by then.
    pub run: Option<String>,
    pub held: u64,
    pub errors: u64,
    pub past_deadline: u64,
    /// Marked, and still to go, with the time when the first one's grace ends.
    pub marked: u64,
    pub first_to_go: Option<Moment>,
    /// The due records that are kept, by their reason.
    pub overdue: Vec<Value>,
    pub ahead: Ahead,
    /// How many due records each hold keeps.
    pub by_hold: BTreeMap<String, u64>,
    pub platform_holds: Vec<Listed>,
    #[serde(skip)]
    index: Mutex<QueueIndex>,
}

pub async fn health(session: &Session) -> Result<Health> {
    let (config, store) = session.open(Access::Read).await?;
    health_in(&*store, &config.layouts).await
}

pub(super) async fn health_in(store: &dyn Scan, layouts: &[Layout]) -> Result<Health> {
    let status = Status::without_counts(store, layouts).await?;
    let erasures = status.erasures.as_ref();
    Ok(Health {
        now: status.now,
        is_running: status.workers.iter().any(|it| it.alive),
        is_idle: status.last_run.as_ref().is_none_or(|it| it.ended.plus(WEEK) < status.now),
        brake_latched: status.brake_latched,
        open_erasures: erasures.map_or(0, |it| it.open),
        late_erasures: erasures.map_or(0, |it| it.late.len() + it.late_after_grace.len()),
        last_run: status.last_run,
    })
}

/// The id of the last run that has ended.
pub async fn last_run(session: &Session) -> Result<Option<String>> {
    Ok(last_run::read(&*session.open(Access::Read).await?.1).await?.map(|it| it.run))
}

pub async fn count(session: &Session) -> Result<Counts> {
    count_in(session, &session.open_job(Access::Read).await?.read_only, Duration::ZERO).await
}

/// `soon` is the time that `ahead.soon` looks at. It reads no content, so a run can still find more at fault.
pub(super) async fn count_in(session: &Session, job: &ReadOnlyJob, soon: Duration) -> Result<Counts> {
    identity::require(&*job.store).await?;
    let (run, context) =
        (last_run::read(&*job.store).await?.map(|it| it.run), Context::start(job, &|_, _| {}).await?);
    let found = RefCell::new((Gathered::default(), QueueIndex::default(), Vec::new(), 0));
    queue::each_batch(&context, Scope::AllThatWillGo, async |layout, cases| {
        let (gathered, index, ends_of_grace, decided) = &mut *found.borrow_mut();
        let position = job.layouts.iter().position(|it| it.documents == layout.documents).unwrap_or(0);
        for case in &cases {
            gathered.note(&case.entry(context.view(layout), Step::Keep));
            index.add(position, case);
            ends_of_grace.extend(
                case.disposition
                    .iter()
                    .filter(|_| case.goes())
                    .map(|it| Moment::from(it.at).plus(job.grace(layout))),
            );
        }
        *decided += cases.len();
        session.progress(|| format!("{decided} due records looked at"));
        Ok(())
    })
    .await?;
    let (gathered, index, ends_of_grace, _) = found.into_inner();
    let (now, progress) = (context.as_of, |count| session.progress(|| format!("{count} records dated")));
    let ahead = outlook::ahead(job, [now, now.plus(soon)], &progress).await?;
    let mut platform_holds = hold_list::all(&*job.store, &job.layouts, None).await?;
    platform_holds.retain(|it| it.actor.is_none());
    let totals = outlook::sum(gathered.by_class.values());
    let is_unheld = |outcome: &Outcome| *outcome != Outcome::Blocked;
    Ok(Counts {
        as_of: now,
        run,
        held: totals[1 + Outcome::Blocked as usize],
        errors: totals[1 + Outcome::Error as usize],
        past_deadline: gathered
            .overdue
            .iter()
            .filter(|(key, _)| is_unheld(&key.0))
            .map(|(_, it)| it.past_deadline)
            .sum(),
        marked: ends_of_grace.len() as u64,
        first_to_go: ends_of_grace.into_iter().min(),
        overdue: gathered.overdue_groups(),
        ahead,
        by_hold: gathered.by_hold,
        platform_holds,
        index: Mutex::new(index),
    })
}

impl Counts {
    /// Those that await one of `roles` or, if there are none, any role.
    pub fn waiting(&self, roles: &[String]) -> u64 {
        self.index()
            .count(Wanted::Waiting(&Filter { roles: roles.iter().cloned().collect(), ..Filter::default() }))
    }

    /// Those that go with no further approval, marked or not.
    pub fn going(&self) -> u64 {
        self.index().count(Wanted::Going)
    }

    pub(super) fn index(&self) -> MutexGuard<'_, QueueIndex> {
        locked(&self.index)
    }
}
