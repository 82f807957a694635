//! When a schedule's period starts, and how long it runs.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::cells::{Cells, Fault, NO, is_among};
use crate::base::calendar::Cutoff;
use crate::base::period::{self, Period};
use crate::base::{Error, Moment};
use crate::record::Facts;

/// The columns of each clock: its trigger, its cutoff and its period.
pub const CLOCK_COLUMNS: [[&str; 3]; 2] =
    [["trigger", "cutoff", "period"], ["second_trigger", "second_cutoff", "second_period"]];

const CREATED: [&str; 7] =
    ["created", "createdAt", "creation", "creation date", "created date", "date created", "date of creation"];
/// Words that are no events, and are often found where a trigger belongs. A record would wait for them for ever.
const NO_EVENTS: [&str; 7] =
    ["tbd", "unknown", "variable", "end of year", "year end", "end of fy", "end of fiscal year"];

#[derive(Clone, Debug, PartialEq)]
pub struct Timing {
    pub first: Clock,
    pub second: Option<(Whichever, Clock)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Clock {
    pub trigger: Trigger,
    pub cutoff: Option<Cutoff>,
    pub period: Period,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Trigger {
    Created,
    Event(String),
}

/// Which of two clocks gives the due date.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Whichever {
    Later,
    Sooner,
}

impl Timing {
    pub fn parse(cells: &Cells) -> Result<Self, Fault> {
        let [first, second] = CLOCK_COLUMNS;
        let first = Clock::parse(cells, first)?;
        if second.iter().chain(&["whichever"]).all(|column| is_among(cells.get(column), &[""])) {
            return Ok(Self { first, second: None });
        }
        let later = ["later", "longer", "whichever is later"].map(|word| (word, Whichever::Later));
        let sooner =
            ["sooner", "earlier", "shorter", "whichever is sooner"].map(|word| (word, Whichever::Sooner));
        let whichever = cells.word("whichever", later.into_iter().chain(sooner))?;
        Ok(Self { first, second: Some((whichever, Clock::parse(cells, second)?)) })
    }

    pub fn clocks(&self) -> impl Iterator<Item = &Clock> {
        [&self.first].into_iter().chain(self.second.iter().map(|(_, clock)| clock))
    }

    pub fn is_the_sooner(&self) -> bool {
        matches!(self.second, Some((Whichever::Sooner, _)))
    }

    pub fn dating(&self) -> String {
        let second = self.second.as_ref().map(|(it, clock)| format!(",{},{}", it.name(), clock.dating()));
        self.first.dating() + &second.unwrap_or_default()
    }
}

impl Clock {
    fn parse(cells: &Cells, [trigger, cutoff, period]: [&'static str; 3]) -> Result<Self, Fault> {
        let length = match cells.get(period) {
            "" => Err(Error::input(format!("the row has no `{period}`"))
                .hint("give one, or set its `status` to `unresolved` so that it is never due")),
            text => Period::parse(text).map_err(|cause| Error::input(cause).hint(period::HINT)),
        };
        Ok(Self {
            period: length.map_err(|error| (period, error))?,
            trigger: Trigger::parse(cells.get(trigger)).map_err(|error| (trigger, error))?,
            cutoff: cutoff_in(cells, cutoff)?,
        })
    }

    pub fn cutoff_name(&self) -> Option<&'static str> {
        self.cutoff.map(cutoff_name)
    }

    pub fn triggered(&self, facts: &Facts) -> Option<Moment> {
        match &self.trigger {
            Trigger::Created => facts.created,
            event => event.spellings().iter().filter_map(|name| facts.events.get(name)).max().copied(),
        }
    }

    fn dating(&self) -> String {
        let Period { months, days, time } = self.period;
        let (events, cutoff) = (self.trigger.spellings().join("/"), self.cutoff_name().unwrap_or_default());
        format!("{events},{cutoff},{months},{days},{}", time.as_millis())
    }
}

pub fn cutoff_in(cells: &Cells, column: &'static str) -> Result<Option<Cutoff>, Fault> {
    let cutoffs = [Cutoff::Month, Cutoff::Quarter, Cutoff::Year, Cutoff::FiscalYear];
    let cutoffs = cutoffs.map(|cutoff| (cutoff_name(cutoff), Some(cutoff)));
    cells.word(column, cutoffs.into_iter().chain([("", None), ("none", None), ("n/a", None)]))
}

pub fn cutoff_name(cutoff: Cutoff) -> &'static str {
    match cutoff {
        Cutoff::Month => "month",
        Cutoff::Quarter => "quarter",
        Cutoff::Year => "year",
        Cutoff::FiscalYear => "fiscal-year",
    }
}

impl Trigger {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let name: String = text.nfkc().collect();
        let is_name = name.chars().all(|c| c.is_alphanumeric() || is_combining_mark(c) || "_- ".contains(c));
        match text {
            _ if is_among(text, &CREATED) => Ok(Self::Created),
            _ if is_name && !is_among(text, &NO) && !is_among(text, &NO_EVENTS) => Ok(Self::Event(name)),
            _ => Err(Error::input(format!("`{text:.60}` is not a trigger"))
                .hint("write `created`, or the name of an event such as `closed`")),
        }
    }

    /// A record can hold the event as the schedule spells it, or in lower case.
    pub fn spellings(&self) -> Vec<String> {
        let Self::Event(name) = self else { return Vec::new() };
        let mut spellings = vec![name.clone(), name.to_lowercase()];
        spellings.dedup();
        spellings
    }
}

impl Whichever {
    pub fn name(self) -> &'static str {
        match self {
            Self::Later => "later",
            Self::Sooner => "sooner",
        }
    }
}
