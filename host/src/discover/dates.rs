//! The fields that seem to be dates, and the form in which each is stored.

use bson::{Bson, doc};
use jiff::tz::TimeZone;

use super::names;
use super::sample::{Field, Sample, share};
use crate::base::value;
use crate::record::date_field::{DateField, Unit};

/// A number that falls outside of these years in some unit is hardly a time in it.
const YEARS: std::ops::Range<i16> = 1995..2100;

pub struct Date {
    pub path: String,
    /// As a mapping names it. None for the usual one.
    pub unit: Option<&'static str>,
    pub needs_a_zone: bool,
    pub has_zeros: bool,
    /// Whether every row has one.
    pub is_everywhere: bool,
    pub evidence: String,
}

/// The likeliest start of a period comes first: the last change, and otherwise the creation.
pub fn all(sample: &Sample) -> Vec<Date> {
    let plain = sample.plain_fields().filter(|(_, field)| !field.is_in_a_list);
    let mut dates = Vec::from_iter(plain.filter_map(|(path, field)| guess(path, field, sample.rows)));
    dates.sort_by_key(|date| {
        let is = |words| names::has_any(&date.path, words);
        (
            !date.is_everywhere,
            date.path == "_id",
            !is(&["updated", "modified", "last"]),
            !is(&["created", "ts"]),
        )
    });
    dates
}

fn guess(path: &str, field: &Field, rows: usize) -> Option<Date> {
    let is_named_so = names::has_any(path, names::TIMES);
    let forms = [
        (Unit::Date, None, false, "dates", true),
        (Unit::Date, None, true, "text with a time of day and no zone", true),
        (Unit::Ticks, Some("ticks"), false, ".NET ticks", true),
        (Unit::Milliseconds, Some("milliseconds"), false, "milliseconds since 1970", is_named_so),
        (Unit::Seconds, Some("seconds"), false, "seconds since 1970", is_named_so),
        (
            Unit::ObjectId,
            Some("objectid"),
            false,
            "ObjectIds, which have the time of their making",
            path == "_id",
        ),
    ];
    let zeros = field.values.iter().filter(|it| value::whole(it) == Some(0)).count();
    let counted = forms.into_iter().filter(|form| form.4).map(|(unit, name, needs_a_zone, words, _)| {
        let date = DateField { unit, zone: needs_a_zone.then_some(TimeZone::UTC), ..DateField::at("v") };
        let year = |it: &Bson| {
            Some(date.read(&doc! { "v": it }, &TimeZone::UTC).ok()?.date()?.local(&TimeZone::UTC).year())
        };
        (
            field.values.iter().filter_map(year).filter(|year| YEARS.contains(year)).count(),
            name,
            needs_a_zone,
            words,
        )
    });
    // Of forms that read as many, the plainest counts.
    let (count, unit, needs_a_zone, words) = counted.rev().max_by_key(|it| it.0)?;
    let and_zeros = if zeros > 0 { format!(", and {zeros} are 0") } else { String::new() };
    (count > 0 && 2 * (count + zeros) > field.values.len()).then(|| Date {
        path: path.into(),
        unit,
        needs_a_zone,
        has_zeros: zeros > 0,
        is_everywhere: count >= rows,
        evidence: format!("{} values are {words}{and_zeros}", share(count, field.values.len())),
    })
}
