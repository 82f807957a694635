//! Lengths of time: `5 years`, `seven (7) fiscal years`, `1 year and 6 months`.

use std::time::Duration;

use super::meaning::PartialClock;
use super::words::Cursor;
use crate::base::calendar::Cutoff;
use crate::base::period::Period;

pub const UNITS: &str = "years|year|yrs|yr|months|month|mos|mths|weeks|week|wks|days|day|hours|hour|hrs";

const ONES: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen \
    sixteen seventeen eighteen nineteen";
const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";
/// Longer than any life. A publisher who writes more means "for ever".
const MOST_YEARS: i64 = 150;

/// A clock with its period and, for `3 fiscal years`, its cutoff. It moves on only if it finds one.
pub fn length(words: &mut Cursor) -> Option<PartialClock> {
    let (mut rest, mut clock) = (*words, part(&mut words.clone())?);
    part(&mut rest);
    loop {
        let mut ahead = rest;
        ahead.take(",|and|, and");
        // Only a smaller unit goes on. `3 years, 5 years` is two periods.
        let is_smaller =
            |next: &PartialClock| rank(next.period) < rank(clock.period) && next.cutoff.is_none();
        let Some(next) = part(&mut ahead).filter(is_smaller) else { break };
        (clock.period, rest) = (clock.period.zip(next.period).map(|(one, other)| one + other), ahead);
    }
    *words = rest;
    Some(clock)
}

/// That of its smallest unit.
fn rank(period: Option<Period>) -> u8 {
    match period.unwrap_or_default() {
        it if !it.time.is_zero() => 1,
        it if it.days != 0 => 2,
        it if it.months % 12 != 0 => 3,
        it if it.months != 0 => 4,
        _ => 0,
    }
}

fn part(words: &mut Cursor) -> Option<PartialClock> {
    let mut rest = *words;
    let and_a_half = rest.skip(1).first().and_then(|it| it.text.strip_suffix(".5")?.parse::<u16>().ok());
    if let Some(years) = and_a_half.filter(|_| rest.take("years|yrs")) {
        *words = rest;
        let period = Period { months: 12 * i64::from(years) + 6, ..Period::default() };
        return Some(PartialClock { period: Some(period), ..PartialClock::default() });
    }
    let count = i64::from(if words.take("a|an additional|a further") {
        number(words).unwrap_or(1)
    } else {
        number(words)?
    });
    words.take("more|additional|further|anniversary");
    if words.sees("full calendar|full fiscal|complete calendar") {
        words.skip(1);
    }
    let (is_fiscal, is_calendar) = (words.take("fiscal|financial"), words.take("calendar"));
    let (none, of_the_calendar) = (Period::default(), |cutoff| is_calendar.then_some(cutoff));
    let (period, cutoff) = if words.take("years|year|yrs|yr|y") {
        let cutoff = is_fiscal.then_some(Cutoff::FiscalYear).or(of_the_calendar(Cutoff::Year));
        (Period { months: 12 * count, ..none }, cutoff)
    } else if is_fiscal {
        return None;
    } else if words.take("months|month|mos|mo|mths") {
        (Period { months: count, ..none }, of_the_calendar(Cutoff::Month))
    } else if words.take("weeks|week|wks") {
        (Period { days: 7 * count, ..none }, None)
    } else if words.take("days|day|d") {
        (Period { days: count, ..none }, None)
    } else if words.take("hours|hour|hrs|h") {
        (Period { time: Duration::from_hours(count.unsigned_abs()), ..none }, None)
    } else {
        return None;
    };
    words.take("( s )");
    // The dot of `3 yrs. after closure` ends no sentence.
    if words.sees(". after|. from|. or|. +|. plus") {
        words.skip(1);
    }
    Some(PartialClock { period: Some(period), cutoff, ..PartialClock::default() })
}

/// In digits, in words, or in both if they agree.
pub fn number(words: &mut Cursor) -> Option<u32> {
    let count = single_number(words)?;
    let mut ahead = *words;
    if ahead.take("(") && single_number(&mut ahead) == Some(count) && ahead.take(")") {
        *words = ahead;
    }
    Some(count)
}

fn single_number(words: &mut Cursor) -> Option<u32> {
    let among =
        |names: &str, words: Cursor| (0..).zip(names.split(' ')).find(|it| words.sees(it.1)).map(|it| it.0);
    if words.take("one hundred") {
        return Some(100);
    }
    if let Some(tens) = among(TENS, *words) {
        words.skip(1);
        let ones = among(ONES, *words).filter(|ones| (1..10).contains(ones)).inspect(|_| _ = words.skip(1));
        return Some(10 * (tens + 2) + ones.unwrap_or(0));
    }
    words.0.first()?.number().or(among(ONES, *words)).inspect(|_| _ = words.skip(1))
}

/// Whether it is what publishers write for "for ever" or "not decided", such as 99 or 999 years.
pub fn is_a_placeholder(period: Period) -> bool {
    let is_nines = |count: i64| [999, 9999, 99_999].contains(&count);
    period.months == 99 * 12
        || period.months / 12 + period.days / 365 > MOST_YEARS
        || is_nines(period.months)
        || is_nines(period.days)
}
