//! Retention schedules, and the due dates that they give. Nothing here does I/O once it is loaded.

pub mod cells;
mod file;
mod fit;
pub mod import;
mod row;
mod sentence;
mod terms;
mod timing;
mod wording;

use std::collections::{BTreeMap, BTreeSet, HashMap};

pub use row::{Action, REVIEWER, Schedule, Status};
pub use terms::{Due, Terms};
pub use timing::{Clock, Timing, Trigger};

use crate::base::Moment;
use crate::base::calendar::Calendar;
use crate::base::names::folded;
use crate::record::{Facts, Unreadable};

/// A bundle's `schedule.csv`. Ids and classes match in any letter case.
#[derive(Debug)]
pub struct Schedules {
    pub rows: Vec<Schedule>,
    pub calendar: Calendar,
    /// Each spelling under which a record can hold one of the triggers.
    pub events: BTreeSet<String>,
    by_id: HashMap<String, usize>,
    by_class: HashMap<String, Vec<usize>>,
}

impl Schedules {
    pub fn get(&self, id: &str) -> Option<&Schedule> {
        self.by_id.get(&folded(id)).map(|row| &self.rows[*row])
    }

    /// The schedules that a record names or, if it names none, those of its class.
    fn of(&self, facts: &Facts) -> Result<Vec<&Schedule>, Unreadable> {
        let named = |id: &String| {
            self.get(id).ok_or_else(|| format!("its schedule `{id:.80}` is not in `schedule.csv`"))
        };
        let mut schedules = facts.schedules.iter().map(named).collect::<Result<Vec<_>, _>>()?;
        let is_superseded = |schedule: &&Schedule| schedule.status == Status::Superseded;
        if schedules.is_empty() {
            schedules = self.for_class(&facts.class);
            // A superseded row often keeps the classes that its successor has taken over.
            if !schedules.iter().all(is_superseded) {
                schedules.retain(|schedule| !is_superseded(schedule));
            }
        }
        match schedules.iter().copied().find(is_superseded) {
            Some(old) => Err(format!("its schedule `{}` is superseded", old.id)),
            None => Ok(schedules),
        }
    }

    fn for_class(&self, class: &str) -> Vec<&Schedule> {
        self.by_class.get(&folded(class)).into_iter().flatten().map(|row| &self.rows[*row]).collect()
    }

    /// Gives both spellings of a trigger its latest date, so that a rule sees it under either.
    pub fn align(&self, events: &mut BTreeMap<String, Moment>) {
        for name in self.events.iter().filter(|name| name.contains(char::is_uppercase)) {
            let spellings = [name.clone(), name.to_lowercase()];
            if let Some(latest) = spellings.iter().filter_map(|it| events.get(it)).max().copied() {
                events.extend(spellings.map(|it| (it, latest)));
            }
        }
    }

    /// Whether a record can await a date and an event, or two events, at once.
    pub fn has_double_waits(&self) -> bool {
        self.rows.iter().any(|row| row.deadline || row.timing.as_ref().is_some_and(Timing::is_the_sooner))
    }

    /// The events that a record can await beside `event`: those of a sooner clock, and those of a deadline.
    pub fn awaited_beside(&self, event: &str) -> BTreeSet<String> {
        let has_it = |row: &&Schedule| row.events().any(|it| it == event);
        let any_can = self.rows.iter().filter(has_it).any(|row| row.deadline);
        let is_sooner = |row: &Schedule| row.timing.as_ref().is_some_and(Timing::is_the_sooner);
        let rows = self.rows.iter().filter(|row| any_can || row.deadline || is_sooner(row) && has_it(row));
        rows.flat_map(Schedule::events).map(|it| it.to_lowercase()).collect()
    }

    /// A text that is equal for any two files that give the same due dates. Its digest is stored.
    pub fn dating(&self) -> String {
        let line = |schedule: &Schedule| {
            let timing = schedule.timing.as_ref().map(Timing::dating).unwrap_or_default();
            let classes: BTreeSet<String> = schedule.classes.iter().map(|it| folded(it)).collect();
            serde_json::json!([
                folded(&schedule.id),
                classes,
                schedule.status.name(),
                timing,
                schedule.deadline
            ])
            .to_string()
        };
        let lines: BTreeSet<String> = self.rows.iter().map(line).collect();
        let Calendar { zone, fiscal_year_start } = &self.calendar;
        serde_json::json!([zone.iana_name(), fiscal_year_start, lines]).to_string()
    }
}
