//! A date as an application stores it. The mapping declares its form, since a guess could be early.

use bson::oid::ObjectId;
use bson::{Bson, Document};
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::{Unreadable, field};
use crate::base::{Moment, is_off, value};

const TICKS_PER_MILLI: i64 = 10_000;
/// .NET counts its ticks from the start of the year 1.
const YEAR_1_MILLIS: i64 = -62_135_596_800_000;
/// No zone, and no offset that .NET takes, is further from UTC.
const MOST_OFFSET_MINUTES: i64 = 14 * 60;

#[derive(Clone, Debug, Default)]
pub struct DateField {
    pub path: String,
    /// Further fields, among which and `path` it is `pick` that chooses.
    pub others: Vec<String>,
    pub pick: Pick,
    pub unit: Unit,
    /// That of text and ticks which name none.
    pub zone: Option<TimeZone>,
    pub lists: Lists,
    pub zero: Absent,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Pick {
    #[default]
    Latest,
    FirstPresent,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    #[default]
    Date,
    #[serde(alias = "s")]
    Seconds,
    #[serde(alias = "ms")]
    Milliseconds,
    #[serde(alias = "ObjectId", alias = "objectId", alias = "object_id")]
    ObjectId,
    Ticks,
}

/// What it means that a document has no date.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Absent {
    #[default]
    Error,
    Never,
}

/// Which date of a list counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Lists {
    #[default]
    Error,
    Earliest,
    Latest,
}

#[derive(Clone, Copy)]
pub enum StoredDate {
    On(Moment),
    Missing,
    Never,
}

impl StoredDate {
    pub fn date(self) -> Option<Moment> {
        if let Self::On(date) = self { Some(date) } else { None }
    }
}

impl DateField {
    pub fn at(path: &str) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        [&self.path].into_iter().chain(&self.others)
    }

    /// `zone` is that of a day with no time, unless the field has its own.
    pub fn read(&self, row: &Document, zone: &TimeZone) -> Result<StoredDate, Unreadable> {
        let mut latest = None;
        for path in self.paths() {
            match self.read_at(row, path, zone)? {
                StoredDate::On(date) if self.pick == Pick::Latest => latest = latest.max(Some(date)),
                StoredDate::Missing => {}
                found => return Ok(found),
            }
        }
        Ok(latest.map_or(StoredDate::Missing, StoredDate::On))
    }

    /// For a part or a parent, whose missing date could have been the latest of its family.
    pub fn require(&self, row: &Document, zone: &TimeZone) -> Result<Moment, Unreadable> {
        self.read(row, zone)?.date().ok_or_else(|| field::missing(&self.path))
    }

    /// The greatest stored value that can stand for `at`.
    pub fn stored(&self, at: Moment) -> Bson {
        match self.unit {
            Unit::Date => at.into(),
            Unit::Seconds => Bson::Double(at.millis() as f64 / 1000.0),
            Unit::Milliseconds => Bson::Double(at.millis() as f64),
            Unit::ObjectId => {
                let seconds = (at.millis() / 1000).clamp(0, u32::MAX.into()) as u32;
                ObjectId::from_parts(seconds, [u8::MAX; 5], [u8::MAX; 3]).into()
            }
            Unit::Ticks => {
                Bson::Int64((at.millis() + MOST_OFFSET_MINUTES * 60_000 - YEAR_1_MILLIS) * TICKS_PER_MILLI)
            }
        }
    }

    /// A number above this is in a finer unit than the one declared.
    pub fn greatest_number(&self) -> Option<Bson> {
        (![Unit::Date, Unit::ObjectId].contains(&self.unit)).then(|| self.stored(Moment::END_OF_TIME))
    }

    /// The values that say "never". A query would also find them as items of a list.
    pub fn zeros(&self) -> Vec<Bson> {
        let dates = [0, YEAR_1_MILLIS].map(|millis| Moment::from_millis(millis).into());
        if self.zero == Absent::Never {
            [Bson::Int32(0)].into_iter().chain(dates).collect()
        } else {
            Vec::new()
        }
    }

    fn is_zero(&self, stored: &Bson) -> bool {
        let stored = if self.unit == Unit::Ticks { value::items(stored).first() } else { Some(stored) };
        self.zero == Absent::Never
            && stored.is_some_and(|it| value::whole(it) == Some(0) || self.zeros().contains(it))
    }

    fn read_at(&self, row: &Document, path: &str, zone: &TimeZone) -> Result<StoredDate, Unreadable> {
        let values = match self.lists {
            Lists::Error => Vec::from_iter(field::get(row, path)?),
            _ => field::reach(row, path).into_iter().filter(|value| **value != Bson::Null).collect(),
        };
        if values.iter().any(|value| self.is_zero(value)) {
            return Ok(StoredDate::Never);
        }
        // An index finds a list by its items of one type, so any other could be found too late.
        if let Some(odd) = values.iter().find(|value| {
            values.len() > 1 && !is_off("a list of mixed types") && !self.unit.is_that_of(value)
        }) {
            return Err(format!("`{path}` is a list with {} among its dates", value::kind(odd)));
        }
        let dates = values.into_iter().map(|value| self.one(path, value, zone));
        let dates = dates.collect::<Result<Vec<_>, _>>()?.into_iter();
        let date = if self.lists == Lists::Earliest { dates.min() } else { dates.max() };
        Ok(date.map_or(StoredDate::Missing, StoredDate::On))
    }

    fn one(&self, path: &str, stored: &Bson, zone: &TimeZone) -> Result<Moment, Unreadable> {
        let date = match (self.unit, stored, value::number(stored)) {
            (Unit::Seconds, _, Some(seconds)) => of_millis(seconds * 1000.0),
            (Unit::Milliseconds, _, Some(millis)) => of_millis(millis),
            (Unit::Ticks, Bson::Array(_), _) | (Unit::Ticks, _, Some(_)) => {
                self.of_ticks(value::items(stored))
            }
            (Unit::ObjectId, Bson::ObjectId(id), _) => Ok(id.timestamp().into()),
            (Unit::ObjectId, Bson::String(text), _) if let Ok(id) = ObjectId::parse_str(text) => {
                Ok(id.timestamp().into())
            }
            (_, Bson::String(text), _) => {
                self.of_text(text, zone).map_err(|cause| format!("{cause}: `{text:.40}`"))
            }
            _ => Moment::read(stored, zone),
        };
        let date = date.map_err(|cause| format!("`{path}` {cause}"))?;
        if date <= Moment::END_OF_1970 && !is_off("a date in 1970") {
            return Err(format!(
                "`{path}` is {date}: a date in 1970 or before is a zero, or seconds read as milliseconds"
            ));
        }
        Ok(date)
    }

    fn of_text(&self, text: &str, zone: &TimeZone) -> Result<Moment, String> {
        Moment::parse(text, self.zone.as_ref().unwrap_or(zone)).or_else(|cause| {
            let local = text.trim().parse().ok().filter(|_| text.trim().as_bytes().get(4) == Some(&b'-'));
            local.zip(self.zone.as_ref()).map(|(local, zone)| in_zone(local, zone)).ok_or(cause)
        })
    }

    /// With an offset in minutes, as .NET stores a `DateTimeOffset`, the ticks are those of the local clock.
    fn of_ticks(&self, numbers: &[Bson]) -> Result<Moment, String> {
        let (ticks, offset) = match Vec::from_iter(numbers.iter().map(value::whole))[..] {
            [Some(ticks)] => (ticks, None),
            [Some(ticks), Some(offset)] if offset.unsigned_abs() <= MOST_OFFSET_MINUTES as u64 => {
                (ticks, Some(offset))
            }
            _ => return Err("is neither ticks, nor `[ticks, offset]`".into()),
        };
        // The last tick of the year 9999 is how .NET says "never".
        of_millis((ticks / TICKS_PER_MILLI + YEAR_1_MILLIS) as f64)?;
        let millis = ticks.saturating_add(TICKS_PER_MILLI - 1) / TICKS_PER_MILLI + YEAR_1_MILLIS;
        Ok(match (offset, &self.zone) {
            (None, Some(zone)) => in_zone(Moment::from_millis(millis).local(&TimeZone::UTC), zone),
            _ => Moment::from_millis(millis - 60_000 * offset.unwrap_or(0)),
        })
    }
}

impl Unit {
    fn is_that_of(self, value: &Bson) -> bool {
        match self {
            Self::Date => value.as_datetime().is_some(),
            Self::ObjectId => value.as_object_id().is_some(),
            _ => value::number(value).is_some(),
        }
    }
}

/// Rounding up keeps a due date from coming early.
fn of_millis(millis: f64) -> Result<Moment, String> {
    match millis.ceil() <= Moment::END_OF_TIME.millis() as f64 {
        true => Ok(Moment::from_millis(millis.ceil() as i64)),
        false => Err("is no time before the year 10000: check its unit".into()),
    }
}

/// Of an hour that the clocks repeat, the later counts.
fn in_zone(local: DateTime, zone: &TimeZone) -> Moment {
    let at = zone.to_ambiguous_timestamp(local).later();
    at.map_or(Moment::END_OF_TIME, |at| {
        Moment::from_millis(at.as_millisecond() + i64::from(at.subsec_nanosecond() % 1_000_000 > 0))
    })
}

#[cfg(test)]
mod tests {
    use bson::{bson, doc};

    use super::*;

    const NOON: i64 = 637_189_200_000_000_000;

    fn read(field: &DateField, row: Document) -> String {
        match field.read(&row, &TimeZone::UTC) {
            Ok(StoredDate::On(date)) => date.to_string(),
            Ok(StoredDate::Missing) => "missing".into(),
            Ok(StoredDate::Never) => "never".into(),
            Err(_) => "error".into(),
        }
    }

    #[test]
    fn a_form_is_read_only_where_it_is_declared() {
        let id = ObjectId::parse_str("5e5f9840ffffffffffffffff").unwrap();
        for (unit, zone, stored, date) in [
            (Unit::Ticks, None, bson!(NOON), "2020-03-04T12:00:00Z"),
            (Unit::Ticks, None, bson!(NOON + 1), "2020-03-04T12:00:00.001Z"),
            (Unit::Ticks, None, bson!([NOON, -300]), "2020-03-04T17:00:00Z"),
            (Unit::Ticks, Some("Europe/Rome"), bson!([NOON, 0]), "2020-03-04T12:00:00Z"),
            (Unit::Ticks, Some("Europe/Rome"), bson!(NOON), "2020-03-04T11:00:00Z"),
            (Unit::Ticks, None, bson!(3_155_378_975_999_999_999i64), "9999-12-31T23:59:59.999Z"),
            (Unit::Ticks, None, bson!([NOON, 3600]), "error"),
            (Unit::Ticks, None, bson!(1_583_323_200_000i64), "error"),
            (Unit::Ticks, None, bson!(i64::MAX), "error"),
            (Unit::Ticks, None, bson!(0), "error"),
            (Unit::Milliseconds, None, bson!(NOON), "error"),
            (Unit::Date, None, bson!([NOON, 0]), "error"),
            (Unit::ObjectId, None, bson!(id), "2020-03-04T12:00:00Z"),
            (Unit::ObjectId, None, bson!(id.to_hex()), "2020-03-04T12:00:00Z"),
            (Unit::Date, None, bson!(id), "error"),
            (Unit::Date, None, bson!("2020-03-04 12:00:00"), "error"),
            (Unit::Date, Some("America/New_York"), bson!("2020-03-04 12:00:00"), "2020-03-04T17:00:00Z"),
            (Unit::Date, Some("America/New_York"), bson!("2020-03-04T12:00:00Z"), "2020-03-04T12:00:00Z"),
            (Unit::Date, Some("Europe/Rome"), bson!("2021-10-31T02:30:00"), "2021-10-31T01:30:00Z"),
            (Unit::Date, Some("Europe/Rome"), bson!("20200304"), "error"),
        ] {
            let zone = zone.map(|name| TimeZone::get(name).unwrap());
            let field = DateField { unit, zone, ..DateField::at("a") };
            assert_eq!(read(&field, doc! { "a": &stored }), date, "{stored} in {unit:?}");
        }
    }

    #[test]
    fn of_several_fields_the_latest_or_the_first_counts_and_a_zero_in_any_can_mean_never() {
        let (early, late) = ("2020-01-01T00:00:00Z", "2021-01-01T00:00:00Z");
        for (row, latest, first) in [
            (doc! { "a": early, "b": late }, late, early),
            (doc! { "a": Bson::Null, "b": late }, late, late),
            (doc! { "a": 0, "b": late }, "never", "never"),
            (doc! { "a": early, "b": true }, "error", early),
            (doc! {}, "missing", "missing"),
        ] {
            let field = |pick| DateField {
                others: vec!["b".into()],
                pick,
                zero: Absent::Never,
                ..DateField::at("a")
            };
            assert_eq!(read(&field(Pick::Latest), row.clone()), latest, "{row}");
            assert_eq!(read(&field(Pick::FirstPresent), row.clone()), first, "{row}");
        }
    }
}
