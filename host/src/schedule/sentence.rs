//! A schedule in a plain sentence, with a worked example by which a person can check it.

use jiff::civil::{Date, Time, date};
use jiff::tz::TimeZone;

use super::row::{Action, Schedule, Status};
use super::timing::{Clock, Timing, Trigger};
use crate::base::Moment;
use crate::base::calendar::{Calendar, Cutoff};
use crate::base::period::Period;

/// The days of the example's two triggers. Neither is the first or the last of any usual year.
const DAYS: [Date; 2] = [date(2020, 3, 3), date(2022, 9, 9)];
const USUAL_FISCAL_YEAR: (i8, i8) = (7, 1);

impl Schedule {
    pub fn sentence(&self) -> String {
        let Some(Timing { first, second }) = &self.timing else {
            return match self.status {
                Status::Active => "Kept permanently.",
                Status::Unresolved => "Never due, until a person settles it.",
                Status::Superseded => "No longer in force.",
            }
            .into();
        };
        let second =
            second.as_ref().map(|(it, clock)| format!(" or {}, whichever is {}", in_words(clock), it.name()));
        format!("Kept {}{}, then {}.", in_words(first), second.unwrap_or_default(), self.outcome())
    }

    /// `Made on 3 March 2020: destroyed from 1 July 2025.`
    pub fn example(&self, fiscal_year_start: Option<(i8, i8)>) -> Option<String> {
        let timing = self.timing.as_ref()?;
        let is_one_trigger = timing.clocks().all(|clock| clock.trigger == timing.first.trigger);
        let days = match &timing.second {
            _ if is_one_trigger => [DAYS[0]; 2],
            Some((_, Clock { trigger: Trigger::Created, .. })) => [DAYS[1], DAYS[0]],
            _ => DAYS,
        };
        let given = |(clock, day): (&Clock, Date)| match &clock.trigger {
            Trigger::Created => format!("Made on {}", spelt(day)),
            Trigger::Event(name) => format!("Event \"{name}\" on {}", spelt(day)),
        };
        let mut given = Vec::from_iter(timing.clocks().zip(days).map(given));
        given.dedup();
        let calendar = Calendar {
            zone: TimeZone::UTC,
            fiscal_year_start: fiscal_year_start.or(Some(USUAL_FISCAL_YEAR)),
        };
        let due = |(clock, day): (&Clock, Date)| {
            let start = Moment::parse(&day.to_string(), &calendar.zone).ok()?;
            Some(calendar.due(start, clock.cutoff, clock.period))
        };
        let dates = timing.clocks().zip(days).filter_map(due);
        let due = if timing.is_the_sooner() { dates.min() } else { dates.max() }?.local(&TimeZone::UTC);
        let time =
            if due.time() == Time::midnight() { String::new() } else { due.strftime(" at %R").to_string() };
        let is_assumed = fiscal_year_start.is_none() && self.fiscal_cutoff().is_some();
        let assumption = if is_assumed { ", if the fiscal year starts on 1 July" } else { "" };
        Some(format!(
            "{}: {} from {}{time}{assumption}.",
            given.join(". "),
            self.outcome(),
            spelt(due.date())
        ))
    }

    fn outcome(&self) -> &'static str {
        match self.action {
            Action::Destroy => "destroyed",
            Action::Review => "sent to a reviewer",
            Action::Transfer => "transferred to the archive",
            Action::Permanent => "kept",
        }
    }
}

fn in_words(Clock { trigger, cutoff, period }: &Clock) -> String {
    let unit = cutoff.map(|cutoff| match cutoff {
        Cutoff::Month => "month",
        Cutoff::Quarter => "quarter",
        Cutoff::Year => "calendar year",
        Cutoff::FiscalYear => "fiscal year",
    });
    let start = match (trigger, unit) {
        (Trigger::Created, None) => "it is made".to_owned(),
        (Trigger::Created, Some(unit)) => format!("the end of the {unit} in which it is made"),
        (Trigger::Event(name), None) => format!("the event \"{name}\""),
        (Trigger::Event(name), Some(unit)) => format!("the end of the {unit} of the event \"{name}\""),
    };
    if *period == Period::default() {
        format!("until {start}")
    } else {
        format!("for {period} after {start}")
    }
}

fn spelt(day: Date) -> String {
    day.strftime("%-d %B %Y").to_string()
}
