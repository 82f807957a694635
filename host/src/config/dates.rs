//! `date` and `after`, as the config writes them.

use std::time::Duration;

use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use toml::Value;

use super::conditions::{self, Only};
use super::fields::{Field, Fields};
use crate::base::period::Period;
use crate::base::{Error, Result};
use crate::discover::UNCHOSEN;
use crate::record::date_field::{DateField, Lists, Pick, Unit};
use crate::record::dating::{After, ParentPeriod, PeriodUnit};

const PERIOD_HINT: &str = "give a number and a unit: `2y`, `18 months`, `7d`, `12h`, `30min` or `0s`";

#[derive(Deserialize, Serialize)]
#[serde(try_from = "Value", rename_all = "lowercase")]
pub enum Dates {
    Latest(Vec<String>),
    First(Vec<String>),
    #[serde(untagged)]
    One(String),
}

#[derive(Deserialize, Serialize)]
#[serde(try_from = "Value", untagged)]
pub enum WrittenAfter {
    Fixed(String),
    OfParent(OfParent),
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct OfParent {
    of: String,
    path: Field,
    unit: PeriodUnit,
    default: Option<String>,
    only: Only,
}

impl TryFrom<Value> for Dates {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let several = |name: &str| {
            value.as_table().filter(|it| it.len() == 1)?.get(name).cloned().map(Fields::try_from)
        };
        match (&value, several("latest").transpose()?, several("first").transpose()?) {
            (Value::String(path), ..) => Field::try_from(path.clone()).map(|it| Self::One(it.0)),
            (_, Some(paths), _) if !paths.is_empty() => Ok(Self::Latest(paths.into())),
            (.., Some(paths)) if !paths.is_empty() => Ok(Self::First(paths.into())),
            _ => Err(
                r#"expected a field or, of several, `{ latest = ["a", "b"] }` or `{ first = ["a", "b"] }`"#
                    .into(),
            ),
        }
    }
}

impl TryFrom<Value> for WrittenAfter {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value {
            Value::String(text) => Ok(Self::Fixed(text)),
            Value::Table(_) => value.try_into().map(Self::OfParent).map_err(|cause| format!("in `after`, {}", cause.message())),
            _ => Err(r#"expected a period such as "30d", or a parent's: `{ of = "team", path = "days", unit = "days" }`"#.into()),
        }
    }
}

/// `usual` is the path where there are no `dates`.
pub fn field(
    dates: Option<&Dates>,
    usual: &str,
    (unit, zone, lists): (Unit, &Option<String>, Lists),
) -> Result<DateField> {
    let (mut paths, pick) = match dates {
        None => (vec![usual.to_owned()], Pick::default()),
        Some(Dates::One(path)) => (vec![path.clone()], Pick::default()),
        Some(Dates::Latest(paths)) => (paths.clone(), Pick::Latest),
        Some(Dates::First(paths)) => (paths.clone(), Pick::FirstPresent),
    };
    if lists != Lists::Error && (paths.len() > 1 || unit == Unit::Ticks) {
        return Err(
            Error::input("`lists` is for a `date` that is one field, and not in ticks").hint("take it out")
        );
    }
    let known = |name: &String| {
        let unknown = || {
            Error::input(format!("unknown time zone `{name}`"))
                .hint("use an IANA name, such as `Europe/Rome`")
        };
        TimeZone::get(name).ok().filter(|zone| !zone.is_unknown()).ok_or_else(unknown)
    };
    let (zone, first) = (zone.as_ref().map(known).transpose()?, paths.remove(0));
    Ok(DateField { others: paths, pick, unit, zone, lists, ..DateField::at(&first) })
}

/// For a part or a parent, which need have no date.
pub fn optional_field(
    dates: Option<&Dates>,
    unit: Option<Unit>,
    zone: &Option<String>,
    lists: Option<Lists>,
) -> Result<Option<DateField>> {
    if dates.is_none() && (unit.is_some() || zone.is_some() || lists.is_some()) {
        return Err(Error::input("`unit`, `zone` and `lists` have no effect without a `date`")
            .hint("name its field, or take them out"));
    }
    dates
        .map(|dates| field(Some(dates), "", (unit.unwrap_or_default(), zone, lists.unwrap_or_default())))
        .transpose()
}

impl WrittenAfter {
    pub fn read(&self) -> Result<After> {
        Ok(match self {
            Self::Fixed(text) => After::Fixed(period(text)?),
            Self::OfParent(OfParent { of, path, unit, default, only }) => After::OfParent(ParentPeriod {
                parent: of.clone(),
                path: path.0.clone(),
                unit: *unit,
                only: conditions::of(only)?,
                default: default.as_deref().map(period).transpose()?,
            }),
        })
    }
}

/// Beside months, days are those of the calendar. Alone, each is 24 hours.
pub fn period(text: &str) -> Result<Period> {
    if text == UNCHOSEN {
        return Err(Error::input("its period has not been chosen")
            .hint(format!("in place of `\"{UNCHOSEN}\"`, {PERIOD_HINT}")));
    }
    let period = Period::parse(text).map_err(|cause| Error::input(cause).hint(PERIOD_HINT))?;
    let time = period.time + Duration::from_hours(24 * period.days.unsigned_abs());
    Ok(if period.months == 0 { Period { time, ..Period::default() } } else { period })
}
