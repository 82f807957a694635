//! From a trigger to a due date. Whatever does not exist on the calendar rounds later.

use jiff::Span;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;

use super::Moment;
use super::period::Period;

#[derive(Clone, Debug)]
pub struct Calendar {
    pub zone: TimeZone,
    /// Month and day.
    pub fiscal_year_start: Option<(i8, i8)>,
}

/// The period starts only once the month, quarter or year of the trigger is over.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cutoff {
    Month,
    Quarter,
    Year,
    FiscalYear,
}

impl Calendar {
    /// The end of time, if the date lies beyond the calendar.
    pub fn due(&self, trigger: Moment, cutoff: Option<Cutoff>, period: Period) -> Moment {
        // In the hour that autumn repeats, a trip through the calendar could move the trigger.
        if cutoff.is_none() && (period.months, period.days) == (0, 0) {
            return trigger.plus(period.time);
        }
        let end = || {
            let start = self.start(trigger, cutoff)?;
            let day = add_months(start.date(), period.months)?
                .checked_add(Span::new().try_days(period.days).ok()?)
                .ok()?;
            let end = self.zone.to_ambiguous_timestamp(day.to_datetime(start.time())).later().ok()?;
            Some(Moment::from_millis(end.as_millisecond()).plus(period.time))
        };
        end().unwrap_or(Moment::END_OF_TIME)
    }

    fn start(&self, trigger: Moment, cutoff: Option<Cutoff>) -> Option<DateTime> {
        let local = trigger.local(&self.zone);
        let (day, month) = (local.date(), i64::from(local.month()));
        let first_day = match cutoff {
            None => return Some(local),
            Some(Cutoff::Month) => add_months(day.first_of_month(), 1)?,
            Some(Cutoff::Quarter) => add_months(day.first_of_month(), 3 - (month - 1) % 3)?,
            Some(Cutoff::Year) => add_months(day.first_of_year(), 12)?,
            Some(Cutoff::FiscalYear) => {
                let (month, day_of_month) = self.fiscal_year_start?;
                let this_year = Date::new(day.year(), month, day_of_month).ok()?;
                if this_year > day { this_year } else { add_months(this_year, 12)? }
            }
        };
        Some(first_day.into())
    }
}

fn add_months(day: Date, months: i64) -> Option<Date> {
    let sum = day.checked_add(Span::new().try_months(months).ok()?).ok()?;
    // jiff falls back on the month's last day, which would be early.
    if sum.day() < day.day() { sum.tomorrow().ok() } else { Some(sum) }
}

#[cfg(test)]
mod tests {
    use super::Cutoff::{FiscalYear, Month, Quarter, Year};
    use super::*;

    const CUTOFFS: [Option<Cutoff>; 5] = [None, Some(Month), Some(Quarter), Some(Year), Some(FiscalYear)];

    fn calendar(zone: &str) -> Calendar {
        Calendar { zone: TimeZone::get(zone).unwrap(), fiscal_year_start: Some((10, 1)) }
    }

    #[test]
    fn due_dates_are_counted_on_the_calendar() {
        for (zone, trigger, cutoff, period, due) in [
            ("UTC", "2020-01-01", None, "7y", "2027-01-01"),
            ("UTC", "2020-02-29", None, "1y", "2021-03-01"),
            ("UTC", "2020-02-29", None, "4y", "2024-02-29"),
            ("UTC", "2021-01-31", None, "1 month 1 day", "2021-03-02"),
            ("UTC", "2012-01-01", Some(Year), "5y", "2018-01-01"),
            ("UTC", "2019-10-01", Some(FiscalYear), "6y", "2026-10-01"),
            ("UTC", "2019-09-30T23:59:59Z", Some(FiscalYear), "6y", "2025-10-01"),
            ("UTC", "2020-03-31", Some(Quarter), "0", "2020-04-01"),
            ("UTC", "2020-10-01", Some(Quarter), "0", "2021-01-01"),
            ("UTC", "2020-12-31", Some(Month), "90d", "2021-04-01"),
            ("Europe/Rome", "2019-12-31T23:30:00Z", Some(Year), "1y", "2021-12-31T23:00:00Z"),
            // The clocks skip 02:30, then repeat it.
            ("Europe/Rome", "2021-03-27T02:30:00+01:00", None, "1d", "2021-03-28T03:30:00+02:00"),
            ("Europe/Rome", "2021-10-30T02:30:00+02:00", None, "1d", "2021-10-31T02:30:00+01:00"),
            ("Europe/Rome", "2021-10-31T02:30:00+02:00", None, "0", "2021-10-31T02:30:00+02:00"),
            ("Europe/Rome", "2021-03-27", None, "72h", "2021-03-30T01:00:00+02:00"),
            ("UTC", "9999-12-31", Some(Year), "0", "9999-12-31T23:59:59.999Z"),
            ("UTC", "2020-01-01", None, "9000y", "9999-12-31T23:59:59.999Z"),
        ] {
            let calendar = calendar(zone);
            let [trigger, due] = [trigger, due].map(|text| Moment::parse(text, &calendar.zone).unwrap());
            assert_eq!(
                calendar.due(trigger, cutoff, Period::parse(period).unwrap()),
                due,
                "{trigger} + {period}"
            );
        }
    }

    /// In zones whose clocks change at midnight, by half an hour, or by a whole day.
    fn random_cases() -> impl Iterator<Item = (Calendar, Moment, Period)> {
        let zones =
            ["UTC", "Europe/Rome", "America/Sao_Paulo", "Australia/Lord_Howe", "Pacific/Apia"].map(calendar);
        let mut random = fastrand::Rng::with_seed(3);
        let case = move || {
            let fiscal_year_start = Some((random.i8(1..=12), random.i8(1..=28)));
            let calendar = Calendar { fiscal_year_start, ..zones[random.usize(..zones.len())].clone() };
            let period =
                Period { months: random.i64(0..400), days: random.i64(0..3) * 45, ..Period::default() };
            (calendar, Moment::from_millis(random.i64(-1_000_000_000_000..2_000_000_000_000)), period)
        };
        std::iter::repeat_with(case).take(5000)
    }

    #[test]
    fn a_due_date_is_the_first_day_on_which_a_count_by_hand_has_run_out() {
        for (calendar, trigger, period) in random_cases() {
            for cutoff in CUTOFFS {
                let start = trigger.local(&calendar.zone).date();
                let begins_a_period = |day: &Date| match cutoff {
                    None => true,
                    Some(Month) => day.day() == 1,
                    Some(Quarter) => day.day() == 1 && day.month() % 3 == 1,
                    Some(Year) => day.day_of_year() == 1,
                    Some(FiscalYear) => Some((day.month(), day.day())) == calendar.fiscal_year_start,
                };
                let mut days = start.series(Span::new().days(1)).skip(usize::from(cutoff.is_some()));
                let start = days.find(begins_a_period).unwrap();
                let count = |day: Date| (i64::from(day.year()) * 12 + i64::from(day.month()), day.day());
                let has_run_out = |day: Date| {
                    count(day - Span::new().days(period.days))
                        >= (count(start).0 + period.months, start.day())
                };
                let due = calendar.due(trigger, cutoff, period).local(&calendar.zone).date();
                let eve = due.yesterday().unwrap();
                // Samoa skipped this day.
                let is_first = !has_run_out(eve) || eve == Date::constant(2011, 12, 30);
                assert!(has_run_out(due) && is_first, "{calendar:?} {trigger} {cutoff:?} {period}: {due}");
            }
        }
    }

    #[test]
    fn a_longer_period_or_a_later_cutoff_is_never_earlier() {
        for (calendar, trigger, period) in random_cases() {
            let [plain, month, quarter, year, fiscal] = CUTOFFS.map(|it| calendar.due(trigger, it, period));
            let day = |due: Moment| due.local(&calendar.zone).date();
            assert!(trigger <= plain && month <= quarter && quarter <= year, "{trigger} {period}");
            assert!(day(plain) <= day(month) && day(plain) <= day(fiscal), "{trigger} {period}");
            for longer in
                [Period { months: period.months + 1, ..period }, Period { days: period.days + 1, ..period }]
            {
                assert!(calendar.due(trigger, None, longer) >= plain, "{trigger} {period}");
            }
        }
    }
}
