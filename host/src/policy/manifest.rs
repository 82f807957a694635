//! `bundle.toml`.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use jiff::tz::TimeZone;
use serde::Deserialize;
use toml::Spanned;

use super::files::{BundleFile, Role};
use super::wasm::Limits;
use crate::error::{Error, Result};
use crate::record::{Attribute, Vocabulary, field};
use crate::source::Source;

const HINT: &str = "`bundle.toml` takes `timezone`, `fiscal_year_start`, `events`, `[sandbox]`, and \
    `[attributes]` such as: amount = { path = \"metadata.amount\", type = \"long\" }";

pub struct Manifest {
    pub vocabulary: Vocabulary,
    pub limits: Limits,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    timezone: Option<Spanned<String>>,
    fiscal_year_start: Option<Spanned<String>>,
    #[serde(default)]
    events: Vec<String>,
    #[serde(default)]
    attributes: BTreeMap<String, Spanned<Attribute>>,
    #[serde(default)]
    sandbox: Sandbox,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Sandbox {
    fuel: Option<Spanned<u64>>,
    memory_mib: Option<Spanned<u64>>,
}

impl Default for Manifest {
    fn default() -> Self {
        let vocabulary = Vocabulary { zone: TimeZone::UTC, attributes: BTreeMap::new(), events: Vec::new() };
        Self { vocabulary, limits: Limits::DEFAULT }
    }
}

impl Manifest {
    pub fn among(files: &[BundleFile]) -> Result<Self> {
        let file = files.iter().find(|file| file.role == Role::Manifest);
        file.map_or_else(|| Ok(Self::default()), |file| Self::parse(&file.source()?))
    }

    fn parse(source: &Source) -> Result<Self> {
        let written: Written = source.toml(HINT)?;
        let zone = written.timezone.map_or(Ok(TimeZone::UTC), |name| {
            TimeZone::get(name.get_ref()).ok().filter(|zone| !zone.is_unknown()).ok_or_else(|| {
                let error = Error::input(format!("unknown time zone `{}`", name.get_ref()));
                source.at(name.span(), error.hint("use an IANA name, such as `Europe/Rome`"))
            })
        })?;
        // 2001 is no leap year, and a year cannot start on a day that most years lack.
        if let Some(day) = written.fiscal_year_start
            && jiff::civil::Date::strptime("%Y-%m-%d", format!("2001-{}", day.get_ref())).is_err()
        {
            let error = Error::input(format!("`{}` is not a day of the year", day.get_ref()));
            return Err(source.at(day.span(), error.hint("write the month, then the day: `10-01`")));
        }
        let mut attributes = BTreeMap::new();
        for (name, attribute) in written.attributes {
            let path = &attribute.get_ref().path;
            if !field::is_path(path) {
                let error = Error::input(format!("`{path}` is not the path of a field"));
                return Err(source.at(attribute.span(), error.hint("write it like `metadata.amount`")));
            }
            attributes.insert(name, attribute.into_inner());
        }
        let bounded = |value: Option<Spanned<u64>>, default, range: RangeInclusive<u64>| match value {
            None => Ok(default),
            Some(value) if range.contains(value.get_ref()) => Ok(value.into_inner()),
            Some(value) => {
                let error = Error::input(format!("the limit `{}` is out of range", value.get_ref()));
                let hint = format!("give a number from {} to {}", range.start(), range.end());
                Err(source.at(value.span(), error.hint(hint)))
            }
        };
        let (Sandbox { fuel, memory_mib }, default, most) = (written.sandbox, Limits::DEFAULT, Limits::MOST);
        let limits = Limits {
            fuel: bounded(fuel, default.fuel, 1..=most.fuel)?,
            memory_mib: bounded(memory_mib, default.memory_mib, 1..=most.memory_mib)?,
        };
        Ok(Self { vocabulary: Vocabulary { zone, attributes, events: written.events }, limits })
    }
}
