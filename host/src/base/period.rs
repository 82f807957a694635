//! Periods, as people write them.

use std::fmt::{self, Display};
use std::time::Duration;

use jiff::Span;

use super::names::folded;

pub const HINT: &str =
    "write a number and a unit: `7y`, `18 months`, `P1Y6M`, `90d`, `72h`, `30 minutes` or `0`";

/// Months and days are counted on the calendar, and the rest on the clock.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Period {
    pub months: i64,
    pub days: i64,
    pub time: Duration,
}

/// Reads a length of time, which is never negative.
pub fn span(text: &str) -> Result<Span, String> {
    let typed = folded(text).split_whitespace().filter(|word| *word != "and").collect::<Vec<_>>().join(" ");
    let has_bare_m = typed.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "m");
    match (typed.parse::<f64>(), typed.trim_end_matches('.').parse::<Span>()) {
        (Ok(0.0), _) => Ok(Span::new()),
        (Ok(_), _) => Err(format!("`{text}` has no unit")),
        _ if has_bare_m && !typed.starts_with('p') => Err(format!("`{text}` could mean minutes or months")),
        (_, Ok(span)) if !span.is_negative() && is_plain(&typed, span) => Ok(span),
        _ => Err(format!("`{text:.60}` is not one length of time in whole units")),
    }
}

/// jiff takes `6 ms` for milliseconds, `1,000 hours` for one hour, and `07:00:00` for seven.
fn is_plain(typed: &str, span: Span) -> bool {
    let has_digit_comma = typed.as_bytes().windows(2).any(|pair| pair[0].is_ascii_digit() && pair[1] == b',');
    let below_a_second = (span.get_milliseconds(), span.get_microseconds(), span.get_nanoseconds());
    !has_digit_comma && !typed.contains(':') && below_a_second == (0, 0, 0)
}

impl Period {
    pub fn parse(text: &str) -> Result<Self, String> {
        let span = span(text)?;
        let time = Duration::try_from(span.years(0).months(0).weeks(0).days(0));
        Ok(Self {
            months: 12 * i64::from(span.get_years()) + i64::from(span.get_months()),
            days: 7 * i64::from(span.get_weeks()) + i64::from(span.get_days()),
            time: time.map_err(|_| format!("`{text}` is too long"))?,
        })
    }
}

impl std::ops::Add for Period {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            months: self.months + other.months,
            days: self.days + other.days,
            time: self.time + other.time,
        }
    }
}

/// `1 year 6 months`
impl Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = self.time.as_secs() as i64;
        let parts = [
            (self.months / 12, "year"),
            (self.months % 12, "month"),
            (self.days, "day"),
            (seconds / 3600, "hour"),
            (seconds / 60 % 60, "minute"),
            (seconds % 60, "second"),
        ];
        let words =
            |(count, unit): &(i64, &str)| format!("{count} {unit}{}", if *count == 1 { "" } else { "s" });
        let words: Vec<String> = parts.iter().filter(|(count, _)| *count > 0).map(words).collect();
        f.write_str(&if words.is_empty() { "0 days".into() } else { words.join(" ") })
    }
}

/// The unit of a period that is a bare number.
#[derive(Clone, Copy)]
pub enum Unit {
    Years,
    Months,
    Days,
}

impl Unit {
    /// `7 years`, for `7`.
    pub fn in_words(self, count: &str) -> String {
        format!("{count} {}", ["years", "months", "days"][self as usize])
    }

    pub fn on(self, period: &str) -> String {
        let unit = match self {
            Self::Years => "y",
            Self::Months => " months",
            Self::Days => "d",
        };
        if period.parse::<u32>().is_ok() { format!("{period}{unit}") } else { period.to_owned() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_are_read_as_people_write_them() {
        for (read, spellings) in [
            ("7 years", &["7y", "7 years", "7 Yrs.", "P7Y", "84 months", "7\u{a0}YEARS"][..]),
            ("1 year 6 months", &["P1Y6M", "18 months", "18mo", "1 year and 6 months", "1y, 6mo"]),
            ("90 days", &["90d", "90 days", "p90d"]),
            ("14 days", &["2 weeks"]),
            ("72 hours", &["72h", "PT72H"]),
            ("0 days", &["0", "0y", "0.0"]),
        ] {
            for text in spellings.iter().chain([&read]) {
                assert_eq!(Period::parse(text).map(|it| it.to_string()).as_deref(), Ok(read), "{text}");
            }
        }
    }

    #[test]
    fn what_could_be_read_in_two_ways_is_refused() {
        for text in [
            "6m",
            "6 M",
            "1y 6m",
            "7",
            "4-7",
            "4-7 years",
            "1.5y",
            "1,5 years",
            "-1y",
            "1y ago",
            "6 ms",
            "07:00:00",
            "1,000 hours",
            "",
            "N/A",
        ] {
            assert!(Period::parse(text).is_err(), "{text}");
        }
    }
}
