//! How a record's dates and its period give its due date.

use std::time::Duration;

use bson::Document;
use jiff::Span;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::conditions::{self, Conditions};
use super::date_field::{Absent, DateField, StoredDate};
use super::{Family, Parent, Unreadable, field, spelling};
use crate::base::calendar::Calendar;
use crate::base::period::Period;
use crate::base::{Id, Moment, is_off, value};

const DAY: Duration = Duration::from_hours(24);
/// More than a short month, a time zone and a change of the clocks can together take off a period.
const CALENDAR_SLACK: Duration = Duration::from_hours(5 * 24);

#[derive(Clone, Debug, Default)]
pub struct Dating {
    pub date: DateField,
    /// From the latest date of its family to the due date.
    pub after: After,
    /// From the due date to the time when keeping the document is a breach.
    pub window: Option<Duration>,
    pub absent: Absent,
    /// A document that fails one of these is never due.
    pub only: Conditions,
}

#[derive(Clone, Debug)]
pub enum After {
    Fixed(Period),
    OfParent(ParentPeriod),
}

/// A period that each parent sets for its records.
#[derive(Clone, Debug)]
pub struct ParentPeriod {
    pub parent: String,
    pub path: String,
    pub unit: PeriodUnit,
    /// A parent that fails one of these sets none, whatever it has at `path`.
    pub only: Conditions,
    pub default: Option<Period>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PeriodUnit {
    Milliseconds,
    Seconds,
    Minutes,
    Hours,
    Days,
    Weeks,
    Months,
    Years,
}

impl Default for After {
    fn default() -> Self {
        Self::Fixed(Period::default())
    }
}

impl Dating {
    pub fn read(
        &self,
        document: &Document,
        (parents, family): (&[Parent], &Family),
        zone: &TimeZone,
    ) -> Result<StoredDate, Unreadable> {
        if !is_off("what can expire") && !conditions::are_met(&self.only, document) {
            return Ok(StoredDate::Never);
        }
        let mut start = match (self.date.read(document, zone)?, self.absent) {
            (StoredDate::On(own), _) => family.parts.latest.map_or(own, |latest| latest.max(own)),
            (StoredDate::Missing, Absent::Error) => return Ok(StoredDate::Missing),
            _ => return Ok(StoredDate::Never),
        };
        for (parent, date) in parents.iter().filter_map(|it| Some((it, it.date.as_ref()?))) {
            for row in family.parent(&parent.name)? {
                start =
                    start.max(date.require(row, zone).map_err(|cause| in_parent(&parent.name, row, cause))?);
            }
        }
        Ok(StoredDate::On(match &self.after {
            After::Fixed(period) => end_of(*period, start, zone),
            After::OfParent(lent) => lent.end(start, family, zone)?,
        }))
    }
}

impl After {
    pub fn is_zero(&self) -> bool {
        matches!(self, Self::Fixed(period) if *period == Period::default())
    }

    pub fn of_parent(&self) -> Option<&ParentPeriod> {
        if let Self::OfParent(lent) = self { Some(lent) } else { None }
    }
}

impl ParentPeriod {
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        [&self.path].into_iter().chain(conditions::paths(&self.only))
    }

    /// `None` where the parent `row` sets none.
    pub fn set_by(&self, row: &Document) -> Result<Option<Period>, Unreadable> {
        let path = &self.path;
        for path in self.paths() {
            spelling::near_miss(row, path).map_or(Ok(()), |spelt| Err(spelling::misspelt(&spelt, path)))?;
        }
        let Some(stored) = field::get(row, path)?.filter(|_| conditions::are_met(&self.only, row)) else {
            return Ok(None);
        };
        match value::whole(stored) {
            Some(count @ 1..) => Ok(Some(self.unit.times(count.unsigned_abs()))),
            Some(count) => Err(format!("`{path}` is {count}, which is no period, and may mean \"for ever\"")),
            None => Err(field::wrong_type(path, stored, "a whole number")),
        }
    }

    /// Under several parents, the longest period counts.
    fn end(&self, start: Moment, family: &Family, zone: &TimeZone) -> Result<Moment, Unreadable> {
        let (name, mut latest) = (&self.parent, None);
        let lacking = || format!("`{}` is missing, and `after` has no `default`", self.path);
        for row in family.parent(name)? {
            let period = self.set_by(row).and_then(|own| own.or(self.default).ok_or_else(lacking));
            latest =
                latest.max(Some(end_of(period.map_err(|cause| in_parent(name, row, cause))?, start, zone)));
        }
        let by_default = || self.default.map(|period| end_of(period, start, zone));
        latest.or_else(by_default).ok_or_else(|| format!("it has no {name}, and `after` has no `default`"))
    }
}

impl PeriodUnit {
    fn times(self, count: u64) -> Period {
        let of = |unit: Duration| Period {
            time: Duration::from_millis(count.saturating_mul(unit.as_millis() as u64)),
            ..Period::default()
        };
        let months = |each: u64| Period {
            months: count.saturating_mul(each).min(u32::MAX.into()) as i64,
            ..Period::default()
        };
        match self {
            Self::Milliseconds => of(Duration::from_millis(1)),
            Self::Seconds => of(Duration::from_secs(1)),
            Self::Minutes => of(Duration::from_mins(1)),
            Self::Hours => of(Duration::from_hours(1)),
            Self::Days => of(DAY),
            Self::Weeks => of(7 * DAY),
            Self::Months => months(1),
            Self::Years => months(12),
        }
    }
}

/// No date after this one has had `period` by `now`. It is exact unless the period has months.
pub fn latest_start(period: Period, now: Moment) -> Moment {
    let now = now.minus(period.time).minus(DAY.saturating_mul(period.days as u32));
    if period.months == 0 {
        return now;
    }
    let today = now.local(&TimeZone::UTC);
    let then = Span::new().try_months(period.months).and_then(|months| today.checked_sub(months));
    let length = then.map_or(Duration::MAX, |then| today.duration_since(then).unsigned_abs());
    now.plus(CALENDAR_SLACK).minus(length)
}

fn end_of(period: Period, start: Moment, zone: &TimeZone) -> Moment {
    Calendar { zone: zone.clone(), fiscal_year_start: None }.due(start, None, period)
}

pub fn in_parent(name: &str, row: &Document, cause: Unreadable) -> Unreadable {
    format!("in its {name} `{}`, {cause}", Id::of(row))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_date_that_is_due_lies_after_the_latest_start() {
        let mut random = fastrand::Rng::with_seed(3);
        for name in ["UTC", "Pacific/Kiritimati", "America/Adak", "Europe/Rome"] {
            let zone = TimeZone::get(name).unwrap();
            for _ in 0..3000 {
                let start = Moment::from_millis(random.i64(1_500_000_000_000..1_700_000_000_000));
                let period =
                    Period { months: random.i64(1..30), days: random.i64(0..3), ..Period::default() };
                let latest = latest_start(period, end_of(period, start, &zone));
                assert!(
                    start <= latest && latest <= start.plus(2 * CALENDAR_SLACK),
                    "{start} {period} {name}"
                );
            }
        }
    }
}
