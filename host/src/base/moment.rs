//! Points in time, as records store them.

use std::fmt::{self, Display};
use std::time::Duration;

use bson::Bson;
use jiff::civil::{self, Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize, Serializer};

use super::value::kind;
use crate::base::is_off;

const EPOCH: DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);
/// Not after this day are the zero dates of Go and .NET (year 1), Windows (1601), SQL Server (1753) and Excel (1899, 1900).
const LAST_EARLY_EPOCH: Date = civil::date(1900, 1, 2);
/// The zero dates of mainframes, 32-bit seconds, Excel's second date system and Unix.
const LATER_EPOCHS: [Date; 4] =
    [civil::date(1901, 1, 1), civil::date(1901, 12, 14), civil::date(1904, 1, 1), civil::date(1970, 1, 1)];
/// The formats, besides ISO's, in which day and month cannot be mistaken for each other.
const SPELLINGS: [&str; 7] =
    ["%Y/%m/%d", "%Y-%m-%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y"];
/// As a spreadsheet saves dates, by its locale, which the file does not tell.
const DAY_FIRST: [&str; 3] = ["%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"];
const MONTH_FIRST: [&str; 3] = ["%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y"];

/// How to read `03/04/2024`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DateOrder {
    #[serde(alias = "dmy", alias = "DMY")]
    DayFirst,
    #[serde(alias = "mdy", alias = "MDY")]
    MonthFirst,
}

/// Milliseconds since 1970, clamped to the years 0 to 9999, which RFC 3339 can write.
///
/// `jiff::Timestamp` ends a day short of 9999-12-31, the usual spelling of "never".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(i64);

impl Moment {
    const FIRST: i64 = -62_167_219_200_000;
    const LAST: i64 = 253_402_300_799_999;
    pub const END_OF_TIME: Self = Self(Self::LAST);
    pub const END_OF_1970: Self = Self(31_535_999_999);
    /// Completes a sentence that starts with the field's name.
    pub const PLACEHOLDER: &str = "is a zero that stands for no date, or seconds read as milliseconds";

    pub fn from_millis(millis: i64) -> Self {
        Self(millis.clamp(Self::FIRST, Self::LAST))
    }

    pub fn now() -> Self {
        bson::DateTime::now().into()
    }

    pub fn millis(self) -> i64 {
        self.0
    }

    pub fn plus(self, span: Duration) -> Self {
        Self::from_millis(self.0.saturating_add(span.as_millis().try_into().unwrap_or(i64::MAX)))
    }

    pub fn minus(self, span: Duration) -> Self {
        Self::from_millis(self.0.saturating_sub(span.as_millis().try_into().unwrap_or(i64::MAX)))
    }

    /// Whether this is what systems store for "no date": their epoch, or seconds read as milliseconds.
    pub fn is_a_placeholder(self, zone: &TimeZone) -> bool {
        if self > Self::END_OF_1970 {
            return false;
        }
        let readings = [self.local(&TimeZone::UTC), self.local(zone)];
        // People were born in January 1970, and a count of seconds seldom falls on a midnight.
        let is_a_day = |at: &DateTime| at.time() == civil::Time::midnight() && at.date() > EPOCH.date();
        if readings.iter().any(is_a_day) {
            return false;
        }
        // An epoch in another zone, or cut to its day there, falls on the eve.
        let is_an_epoch = |at: &DateTime| {
            at.date() <= LAST_EARLY_EPOCH
                || LATER_EPOCHS
                    .iter()
                    .any(|day| [Some(*day), day.yesterday().ok()].contains(&Some(at.date())))
        };
        self.is_in_january_1970() || readings.iter().any(is_an_epoch)
    }

    pub fn is_in_january_1970(self) -> bool {
        (0..31 * 86_400_000).contains(&self.0)
    }

    /// Whether it is in the year 9999, which systems store for "not yet".
    pub fn is_at_the_end_of_time(self) -> bool {
        self.0 > Self::LAST - 365 * 86_400_000
    }

    pub fn local(self, zone: &TimeZone) -> DateTime {
        let offset = zone.to_offset(Timestamp::from_millisecond(self.0).unwrap_or(Timestamp::MAX));
        EPOCH.saturating_add(SignedDuration::from_millis(self.0 + 1000 * i64::from(offset.seconds())))
    }

    /// As people in `zone` would say it: the day, and the time unless it is midnight.
    pub fn in_words(self, zone: &TimeZone) -> String {
        let local = self.local(zone);
        match local.time() == civil::Time::midnight() {
            true => local.date().to_string(),
            false => format!("{} {}", local.strftime("%F %T"), zone.iana_name().unwrap_or("UTC")),
        }
    }

    /// Reads RFC 3339, or `YYYY-MM-DD` as the start of that day in `zone`.
    pub fn parse(text: &str, zone: &TimeZone) -> Result<Self, String> {
        let text = text.trim();
        let unreadable = || "is text that is neither `YYYY-MM-DD` nor RFC 3339".to_owned();
        if text.as_bytes().get(4) != Some(&b'-') {
            return Err(unreadable());
        }
        let pieces = jiff::fmt::temporal::Pieces::parse(text).map_err(|_| unreadable())?;
        let local = pieces.date().to_datetime(pieces.time().unwrap_or_default());
        let offset = match (pieces.time(), pieces.to_numeric_offset()) {
            (_, Some(offset)) => offset,
            (Some(_), None) => return Err("has a time of day, but no UTC offset".to_owned()),
            (None, None) => match zone.to_timestamp(local) {
                Ok(start) => return Ok(Self::from_millis(start.as_millisecond())),
                Err(_) => zone.to_offset(Timestamp::MAX),
            },
        };
        let utc = local.duration_since(EPOCH) - SignedDuration::from_secs(offset.seconds().into());
        // Rounding up keeps a due date from coming early.
        let millis = (utc.as_nanos() + 999_999).div_euclid(1_000_000);
        Ok(Self::from_millis(millis.try_into().unwrap_or(i64::MAX)))
    }

    /// Like [`Self::parse`], and also as people and spreadsheets spell dates.
    pub fn typed(text: &str, zone: &TimeZone, order: Option<DateOrder>) -> Result<Self, String> {
        // As in `3/31/2024 12:00:00 AM`.
        let time = |rest: &str| {
            ["%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p"]
                .iter()
                .find_map(|it| civil::Time::strptime(it, rest).ok())
        };
        if let Some((day, time)) = text.split_once(' ').and_then(|(day, rest)| Some((day, time(rest)?))) {
            return Self::typed(
                &format!("{}T{time}", Self::typed(day, zone, order)?.local(zone).date()),
                zone,
                order,
            );
        }
        let spelt = match (order, day_spelt(text, &DAY_FIRST), day_spelt(text, &MONTH_FIRST)) {
            (Some(DateOrder::DayFirst), Some(day), _) | (Some(DateOrder::MonthFirst), _, Some(day)) => {
                Some(day)
            }
            // The other dates of its file would be misread.
            (Some(_), Some(_), _) | (Some(_), _, Some(_)) => {
                return Err("is not in the order that `date_order` in `bundle.toml` gives".into());
            }
            (None, Some(one), Some(other)) if one != other && !is_off("a date that could be two days") => {
                return Err(format!(
                    "could be {one} or {other}, and no `date_order` in `bundle.toml` says which"
                ));
            }
            (_, one, other) => one.or(other).or_else(|| day_spelt(text, &SPELLINGS)),
        };
        // A spreadsheet's cell has no offset, so its time of day is that of `zone`.
        let local = text.parse::<DateTime>().ok().filter(|_| text.contains(':'));
        let local = local.and_then(|local| zone.to_ambiguous_timestamp(local).later().ok());
        Self::parse(&spelt.map_or(text.into(), |day| day.to_string()), zone)
            .or_else(|cause| local.map(|at| Self::from_millis(at.as_millisecond())).ok_or(cause))
    }

    /// The error completes a sentence that starts with the field's name.
    pub fn read(value: &Bson, zone: &TimeZone) -> Result<Self, String> {
        match value {
            Bson::DateTime(date) => Ok((*date).into()),
            Bson::String(text) => Self::parse(text, zone),
            other => Err(format!("is {}, not a date", kind(other))),
        }
    }

    /// Like [`Self::read`], for a date that a decision rests on. A placeholder is an error.
    pub fn read_real(value: &Bson, zone: &TimeZone) -> Result<Self, String> {
        Some(Self::read(value, zone)?)
            .filter(|at| is_off("a placeholder date") || !at.is_a_placeholder(zone))
            .ok_or_else(|| Self::PLACEHOLDER.into())
    }
}

fn day_spelt(text: &str, formats: &[&str]) -> Option<Date> {
    // With two digits, the year could be the day.
    formats.iter().find_map(|format| Date::strptime(format, text).ok().filter(|day| day.year() > 999))
}

impl From<bson::DateTime> for Moment {
    fn from(date: bson::DateTime) -> Self {
        Self::from_millis(date.timestamp_millis())
    }
}

impl From<Moment> for bson::DateTime {
    fn from(moment: Moment) -> Self {
        Self::from_millis(moment.0)
    }
}

impl From<Moment> for Bson {
    fn from(moment: Moment) -> Self {
        Self::DateTime(moment.into())
    }
}

impl Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let utc = EPOCH.saturating_add(SignedDuration::from_millis(self.0));
        if self.0 % 1000 == 0 { write!(f, "{utc}Z") } else { write!(f, "{utc:.3}Z") }
    }
}

impl Serialize for Moment {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_rome(text: &str) -> Result<String, String> {
        Moment::parse(text, &TimeZone::get("Europe/Rome").unwrap()).map(|at| at.to_string())
    }

    #[test]
    fn dates_are_read_as_written() {
        for (text, utc) in [
            ("2020-03-04", "2020-03-03T23:00:00Z"),
            (" 2020-07-04 ", "2020-07-03T22:00:00Z"),
            ("2020-03-04T10:00:00+02:00", "2020-03-04T08:00:00Z"),
            ("2020-03-04 10:00:00.25z", "2020-03-04T10:00:00.250Z"),
            ("2020-03-04T10:00:00.0001Z", "2020-03-04T10:00:00.001Z"),
            ("9999-12-31", "9999-12-30T23:00:00Z"),
            ("9999-12-31T23:59:59-12:00", "9999-12-31T23:59:59.999Z"),
        ] {
            assert_eq!(in_rome(text).as_deref(), Ok(utc), "{text}");
        }
    }

    #[test]
    fn epochs_are_placeholders_in_every_zone_and_the_days_around_them_are_not() {
        for zone in ["UTC", "Europe/Rome", "America/Los_Angeles", "Pacific/Auckland"] {
            let zone = TimeZone::get(zone).unwrap();
            let is_one = |text: &str| Moment::parse(text, &zone).unwrap().is_a_placeholder(&zone);
            let epochs =
                "0001-01-01 1601-01-01 1753-01-01 1899-12-30 1900-01-01 1901-01-01 1904-01-01 1970-01-01";
            for day in epochs.split(' ') {
                for time in ["", "T00:00:00Z", "T00:00:00+14:00", "T00:00:00-12:00"] {
                    // In Auckland, the last of those is the start of 2 January.
                    let text = format!("{day}{time}");
                    let local = Moment::parse(&text, &zone).unwrap().local(&zone).to_string();
                    assert!(is_one(&text) || local == "1970-01-02T00:00:00", "{text} in {zone:?}");
                }
            }
            for text in ["1969-12-31", "1901-12-13T20:45:52Z", "1970-01-20T16:13:20Z"] {
                assert!(is_one(text), "{text} in {zone:?}");
            }
            for text in
                ["1965-03-04", "1969-12-29", "1970-01-02", "1970-01-02T00:00:00Z", "1970-01-31", "1970-02-01"]
            {
                assert!(!is_one(text), "{text} in {zone:?}");
            }
        }
    }

    #[test]
    fn ambiguous_dates_are_refused() {
        for text in ["03/04/2020", "20200304", "2020-02-30", "2020-03-04T10:00:00", "2020-3-4", ""] {
            assert!(in_rome(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_date_with_its_year_last_is_read_unless_it_could_be_another() {
        for day in civil::date(2024, 1, 1).series(jiff::Span::new().days(1)).take(366) {
            let is_plain = day.day() > 12 || day.day() == day.month();
            let expected = Moment::parse(&day.to_string(), &TimeZone::UTC).unwrap();
            for format in ["%d/%m/%Y", "%-m/%-d/%Y", "%d.%m.%Y", "%-d.%-m.%Y", "%d-%m-%Y", "%m-%d-%Y"] {
                let text = day.strftime(format).to_string();
                match Moment::typed(&text, &TimeZone::UTC, None) {
                    Ok(read) => assert!(is_plain && read == expected, "{text}"),
                    Err(cause) => assert!(!is_plain && cause.contains(&day.to_string()), "{text} {cause}"),
                }
            }
        }
        for text in ["30/06/31", "31/06/2031", "13/13/2031", "30/06.2031", "30/06/20311", "48029"] {
            assert!(Moment::typed(text, &TimeZone::UTC, None).is_err(), "{text}");
        }
    }

    #[test]
    fn every_stored_date_prints_and_reads_back() {
        let mut random = fastrand::Rng::with_seed(1);
        let inside = std::iter::repeat_with(|| random.i64(Moment::FIRST..=Moment::LAST));
        for millis in inside.take(2000).chain([i64::MIN, -1, 0, i64::MAX]) {
            let moment = Moment::from_millis(millis);
            assert_eq!(Moment::parse(&moment.to_string(), &TimeZone::UTC), Ok(moment));
        }
    }
}
