//! `bundle.toml`.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use jiff::tz::TimeZone;
use serde::Deserialize;
use toml::Spanned;

use super::Vocabulary;
use super::files::{BundleFile, Role};
use super::wasm::Limits;
use crate::base::calendar::Calendar;
use crate::base::names::same_name;
use crate::base::{DateOrder, Error, Result, Source, did_you_mean};
use crate::record::{Attribute, field};
use crate::schedule::Schedules;

const HINT: &str = "`bundle.toml` takes `timezone`, `fiscal_year_start`, `date_order`, `events`, `private_events`, `[sandbox]`, and \
    `[attributes]` such as: amount = { path = \"metadata.amount\", type = \"long\" }";

pub struct Manifest {
    pub vocabulary: Vocabulary,
    pub limits: Limits,
    /// Errors about keys that can take no effect. They stop a bundle from deciding anything new, but not from
    /// replaying what an earlier release decided under it.
    pub faults: Vec<Error>,
    pub warnings: Vec<Error>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    timezone: Option<Spanned<String>>,
    fiscal_year_start: Option<Spanned<String>>,
    date_order: Option<DateOrder>,
    #[serde(default)]
    events: Vec<Spanned<String>>,
    #[serde(default)]
    private_events: Vec<Spanned<String>>,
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

impl Manifest {
    /// Reads the manifest among `files`, and the schedules, which need its calendar.
    pub fn among(files: &[BundleFile]) -> Result<Self> {
        let source = |role| files.iter().find(|file| file.role == role).map(BundleFile::source).transpose();
        let manifest = source(Role::Manifest)?.unwrap_or(Source::named("bundle.toml".as_ref()));
        Self::parse(&manifest, source(Role::Schedule)?, files.iter().any(|file| file.role == Role::Wasm))
    }

    fn parse(source: &Source, schedules: Option<Source>, has_components: bool) -> Result<Self> {
        let written: Written = source.toml(HINT)?;
        let faults = written.without_effect(source, has_components);
        let fiscal_span = written.fiscal_year_start.as_ref().map(Spanned::span);
        let calendar = written.calendar(source)?;
        let zone = calendar.zone.clone();
        let mut attributes = BTreeMap::new();
        for (name, attribute) in written.attributes {
            let path = &attribute.get_ref().path;
            if !field::is_path(path) {
                let error = Error::input(format!("`{path}` is not the path of a field"));
                return Err(source.at(attribute.span(), error.hint("write it like `metadata.amount`")));
            }
            if attribute.get_ref().collection.is_some() && !attribute.get_ref().optional {
                let error = Error::input(format!("only one collection has `{name}`, so it must be optional"));
                return Err(
                    source.at(attribute.span(), error.hint("add `optional = true`, and test it with `has`"))
                );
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
        let schedules =
            schedules.map(|source| Schedules::parse(source, calendar).map(Arc::new)).transpose()?;
        let mut events: BTreeSet<String> = schedules.iter().flat_map(|it| it.events.clone()).collect();
        for name in written.events {
            if name.get_ref().contains('.') || !field::is_path(name.get_ref()) {
                let error = Error::input(format!("`{}` is not the name of an event", name.get_ref()));
                return Err(source.at(name.span(), error.hint("write it like `closed`")));
            }
            events.insert(name.into_inner());
        }
        let (events, mut private_events) = (Vec::from_iter(events), Vec::new());
        for name in written.private_events {
            if !events.iter().any(|known| same_name(known, name.get_ref())) {
                let error = Error::input(format!("the bundle knows no event `{}`", name.get_ref()));
                let nearest =
                    did_you_mean(name.get_ref(), &Vec::from_iter(events.iter().map(String::as_str)));
                let hint =
                    format!("{nearest} (list it under `events` too, unless it is a schedule's trigger)");
                return Err(source.at(name.span(), error.hint(hint)));
            }
            private_events.push(name.into_inner());
        }
        let is_fiscal = schedules.iter().flat_map(|file| &file.rows).any(|it| it.fiscal_cutoff().is_some());
        let unused = |span| {
            let error =
                Error::input("`fiscal_year_start` changes no date: no schedule has the cutoff `fiscal-year`");
            source
                .at(span, error.hint("the cutoff `year` is the calendar's: correct it, or take this key out"))
        };
        let warnings = Vec::from_iter(fiscal_span.filter(|_| !is_fiscal).map(unused));
        let vocabulary = Vocabulary {
            zone,
            date_order: written.date_order,
            attributes,
            events,
            private_events,
            schedules,
        };
        Ok(Self { vocabulary, limits, faults, warnings })
    }
}

/// The calendar of the `bundle.toml` in `source`, whatever else is in its folder.
pub fn calendar_in(source: &Source) -> Result<Calendar> {
    source.toml::<Written>(HINT)?.calendar(source)
}

impl Written {
    fn calendar(&self, source: &Source) -> Result<Calendar> {
        let zone = self.timezone.as_ref().map_or(Ok(TimeZone::UTC), |name| {
            TimeZone::get(name.get_ref()).ok().filter(|zone| !zone.is_unknown()).ok_or_else(|| {
                let error = Error::input(format!("unknown time zone `{}`", name.get_ref()));
                source.at(name.span(), error.hint("use an IANA name, such as `Europe/Rome`"))
            })
        })?;
        // 2001 is no leap year, and a year cannot start on a day that most years lack.
        let fiscal_year_start = self.fiscal_year_start.as_ref().map(|day| {
            let start = jiff::civil::Date::strptime("%Y-%m-%d", format!("2001-{}", day.get_ref()));
            start.map(|start| (start.month(), start.day())).map_err(|_| {
                let error = Error::input(format!("`{}` is not a day of the year", day.get_ref()));
                source.at(day.span(), error.hint("write the month, then the day: `10-01`"))
            })
        });
        Ok(Calendar { zone, fiscal_year_start: fiscal_year_start.transpose()? })
    }

    fn without_effect(&self, source: &Source, has_components: bool) -> Vec<Error> {
        let paths = self.attributes.values().map(|it| (it.span(), &it.get_ref().path));
        let names = paths.chain(self.events.iter().map(|it| (it.span(), it.get_ref())));
        let is_plain = |step: &str| !step.contains(['*', '[', ']']) && step == step.trim();
        let unmatched = names.filter(|(_, path)| !path.split('.').all(is_plain)).map(|(span, path)| {
            let error = Error::input(format!("`{path}` would match no field"));
            source.at(span, error.hint("name one field in full, with no `*`, brackets or outer space"))
        });
        let limit = self.sandbox.fuel.as_ref().or(self.sandbox.memory_mib.as_ref());
        let idle = limit.filter(|_| !has_components).map(|limit| {
            let error = Error::input("`[sandbox]` is set, but the bundle has no component");
            source.at(
                limit.span(),
                error.hint("make the `*.wasm` with `dispono policy build`, or take the table out"),
            )
        });
        unmatched.chain(idle).collect()
    }
}
