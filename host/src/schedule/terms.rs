//! What the platform and the schedules together say of one record: the later date and the stricter
//! action win.

use std::cmp::Reverse;

use super::row::REVIEWER;
use super::{Action, Clock, Schedule, Schedules, Trigger};
use crate::base::{Moment, is_off};
use crate::record::{Facts, Unreadable};

/// From the soonest to the latest.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Due {
    /// Neither the platform nor a schedule in the bundle gives a date.
    Unset,
    On(Moment),
    Awaits(String),
    Never,
}

#[derive(Clone, Debug)]
pub struct Terms {
    pub due: Due,
    /// The due date by the bundle's schedules alone.
    pub computed: Due,
    /// The due date that the platform stored.
    pub stored: Option<Moment>,
    pub action: String,
    /// The schedules that apply. The one that sets the date comes first.
    pub schedules: Vec<String>,
    /// The roles that must approve.
    pub roles: Vec<String>,
    /// From when keeping it is a breach, even if the platform or another schedule keeps it longer.
    pub deadline: Option<Moment>,
    /// The events whose arrival could bring its due date or its deadline nearer, in lower case.
    pub awaited: Vec<String>,
    /// From when it is a breach even to destroy it only now. Its collection's mapping sets this.
    pub end_of_window: Option<Moment>,
    /// It names its schedules, and its class has one that would keep it longer or ask for more approval.
    pub is_shorter_than_class: bool,
    /// It has a private event, which its due date could reveal.
    pub is_private: bool,
}

impl Due {
    pub fn date(&self) -> Option<Moment> {
        if let Self::On(date) = self { Some(*date) } else { None }
    }
}

impl Terms {
    /// `facts` are as the platform stored them.
    pub fn of(facts: &Facts, file: Option<&Schedules>) -> Result<Self, Unreadable> {
        let mut dated = Vec::new();
        if let Some(file) = file {
            for schedule in file.of(facts)? {
                dated.push((file.due(schedule, facts)?, schedule));
            }
        }
        dated.sort_by_key(|(due, schedule)| (Reverse(due.clone()), &schedule.id));
        let computed = dated.first().map_or(Due::Unset, |(due, _)| due.clone());
        let own = facts.due.map_or(if facts.never_due { Due::Never } else { Due::Unset }, Due::On);
        let with_a_deadline = || dated.iter().filter(|(_, schedule)| schedule.deadline && !facts.never_due);
        let deadline = with_a_deadline().filter_map(|(due, _)| due.date()).min();
        let setting_the_date = dated.first().filter(|_| computed >= own);
        let awaited = setting_the_date
            .into_iter()
            .chain(with_a_deadline())
            .flat_map(|(due, it)| awaited(due, it, facts));
        let awaited = awaited.collect();
        let schedules: Vec<&Schedule> = dated.into_iter().map(|(_, schedule)| schedule).collect();

        let scheduled = schedules.iter().map(|schedule| schedule.action).max();
        let stored = Action::ALL.into_iter().find(|action| action.name() == facts.action);
        // An action that is not known stays, to be reported.
        let strictest = stored.max(scheduled).filter(|_| stored.is_some() || facts.action.is_empty());
        let mut roles: Vec<String> = schedules.iter().flat_map(|schedule| schedule.roles.clone()).collect();
        if stored == Some(Action::Review) && schedules.iter().all(|it| it.action != Action::Review) {
            roles.push(REVIEWER.into());
        }
        let mut ids: Vec<String> = schedules.iter().map(|schedule| schedule.id.clone()).collect();
        ids.dedup();
        Ok(Self {
            // A schedule keeps the record, and not each of its fields.
            due: own.max(if facts.redacts.is_empty() { computed.clone() } else { Due::Unset }),
            computed,
            stored: facts.due,
            action: strictest.map_or_else(|| facts.action.clone(), |action| action.name().into()),
            schedules: if ids.is_empty() { facts.schedules.clone() } else { ids },
            roles,
            deadline,
            awaited,
            end_of_window: None,
            is_shorter_than_class: false,
            is_private: false,
        })
    }
}

fn awaited(due: &Due, schedule: &Schedule, facts: &Facts) -> Vec<String> {
    let names = match (due, &schedule.timing) {
        (_, Some(timing)) if timing.is_the_sooner() => {
            let open = timing.clocks().filter(|clock| clock.triggered(facts).is_none());
            open.filter_map(|clock| clock.trigger.spellings().pop()).collect()
        }
        (Due::Awaits(event), _) => vec![event.clone()],
        _ => Vec::new(),
    };
    names.iter().map(|name| name.to_lowercase()).collect()
}

impl Schedules {
    pub fn due(&self, schedule: &Schedule, facts: &Facts) -> Result<Due, Unreadable> {
        let Some(timing) = &schedule.timing else { return Ok(Due::Never) };
        let by = |clock: &Clock| match (clock.triggered(facts), &clock.trigger) {
            (Some(at), _) => Ok(Due::On(self.calendar.due(at, clock.cutoff, clock.period))),
            (None, Trigger::Event(name)) => Ok(Due::Awaits(name.clone())),
            (None, Trigger::Created) => {
                Err(format!("schedule `{}` counts from its creation date, which is missing", schedule.id))
            }
        };
        let first = by(&timing.first)?;
        Ok(match timing.second.as_ref().filter(|_| !is_off("a second clock")) {
            None => first,
            Some((_, clock)) if timing.is_the_sooner() => first.min(by(clock)?),
            Some((_, clock)) => first.max(by(clock)?),
        })
    }
}
