//! How a document's date field gives its due date.

use std::time::Duration;

use bson::{Bson, Document};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::{Unreadable, field};
use crate::base::{Id, Moment, is_off, value};

#[derive(Clone, Debug, Default)]
pub struct Dating {
    pub unit: Unit,
    /// From the stored date to the due date.
    pub after: Duration,
    /// From the due date to the time when keeping the document is a breach.
    pub window: Option<Duration>,
    pub absent: Absent,
    pub lists: Lists,
    /// A document that fails one of these is never due.
    pub only: Vec<(String, Wanted)>,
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
}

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

#[derive(Clone, Debug)]
pub enum Wanted {
    NotNull,
    /// Even a null, as for MongoDB's `$exists`.
    Exists,
    OneOf(Vec<Bson>),
}

pub enum StoredDue {
    On(Moment),
    Missing,
    Never,
}

impl StoredDue {
    pub fn date(&self) -> Option<Moment> {
        if let Self::On(date) = self { Some(*date) } else { None }
    }
}

impl Dating {
    pub fn read(&self, document: &Document, path: &str, zone: &TimeZone) -> Result<StoredDue, Unreadable> {
        if !is_off("what can expire") && !self.only.iter().all(|(path, wanted)| wanted.is_in(document, path))
        {
            return Ok(StoredDue::Never);
        }
        let values = match self.lists {
            Lists::Error => Vec::from_iter(field::get(document, path)?),
            _ => field::reach(document, path).into_iter().filter(|value| **value != Bson::Null).collect(),
        };
        // An index finds a list by its items of one type, so any other could be found too late.
        if let Some(odd) = values.iter().find(|value| {
            values.len() > 1 && !is_off("a list of mixed types") && !self.unit.is_that_of(value)
        }) {
            return Err(format!("`{path}` is a list with {} among its dates", value::kind(odd)));
        }
        let dates = values.into_iter().map(|value| self.unit.read(path, value, zone));
        let dates = dates.collect::<Result<Vec<_>, _>>()?.into_iter();
        Ok(match (if self.lists == Lists::Earliest { dates.min() } else { dates.max() }, self.absent) {
            (Some(date), _) => StoredDue::On(date.plus(self.after)),
            (None, Absent::Error) => StoredDue::Missing,
            (None, Absent::Never) => StoredDue::Never,
        })
    }

    /// The latest stored value that is due at `now`.
    pub fn cutoff(&self, now: Moment) -> Bson {
        self.unit.stored(now.minus(self.after))
    }

    /// A number above this is in a finer unit than the one declared.
    pub fn greatest_number(&self) -> Option<Bson> {
        (self.unit != Unit::Date).then(|| self.unit.stored(Moment::END_OF_TIME))
    }
}

impl Unit {
    fn millis(self) -> Option<f64> {
        match self {
            Self::Date => None,
            Self::Seconds => Some(1000.0),
            Self::Milliseconds => Some(1.0),
        }
    }

    fn stored(self, at: Moment) -> Bson {
        self.millis().map_or(at.into(), |millis| Bson::Double(at.millis() as f64 / millis))
    }

    fn is_that_of(self, value: &Bson) -> bool {
        if self == Self::Date { value.as_datetime().is_some() } else { value::number(value).is_some() }
    }

    fn read(self, path: &str, value: &Bson, zone: &TimeZone) -> Result<Moment, Unreadable> {
        // Rounding up keeps a due date from coming early.
        let date = match self.millis().zip(value::number(value)).map(|(unit, n)| (n * unit).ceil()) {
            Some(millis) if millis <= Moment::END_OF_TIME.millis() as f64 => {
                Moment::from_millis(millis as i64)
            }
            Some(_) => return Err(format!("`{path}` is no time before the year 10000: check its unit")),
            None => Moment::read(value, zone).map_err(|cause| match value {
                Bson::String(text) => format!("`{path}` {cause}: `{text:.40}`"),
                _ => format!("`{path}` {cause}"),
            })?,
        };
        if date <= Moment::END_OF_1970 && !is_off("a date in 1970") {
            return Err(format!(
                "`{path}` is {date}: a date in 1970 or before is a zero, or seconds read as milliseconds"
            ));
        }
        Ok(date)
    }
}

impl Wanted {
    fn is_in(&self, document: &Document, path: &str) -> bool {
        match self {
            Self::NotNull => {
                field::exists(document, path) && !field::reach(document, path).contains(&&Bson::Null)
            }
            Self::Exists => field::exists(document, path),
            Self::OneOf(values) => (field::reach(document, path).into_iter())
                .any(|found| values.iter().any(|value| Id::new(value) == Id::new(found))),
        }
    }
}
