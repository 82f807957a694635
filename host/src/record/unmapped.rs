//! Facts that the mapping does not give, although the document has a field of that name. A rule about
//! `resource.tenant` was probably meant to see the document's `tenant`.

use bson::Document;
use jiff::tz::TimeZone;

use super::facts::Facts;
use super::layout::Layout;
use crate::base::names::are_alike;
use crate::base::{Moment, plain_text, quoted};

impl Layout {
    /// Each fact that this layout does not read, with the names under which applications store it.
    pub fn unmapped(&self) -> impl DoubleEndedIterator<Item = (&'static str, &'static str)> + use<> {
        let all: [(_, bool, &[&str]); 5] = [
            ("class", self.class.is_none(), &["class"]),
            ("state", self.state().is_none(), &["state", "status"]),
            ("tenant", self.tenant.is_none(), &["tenant", "tenantId"]),
            ("schedule", self.schedule.is_none(), &["schedule", "scheduleId"]),
            ("created", self.created.is_none(), &["created", "createdAt"]),
        ];
        all.into_iter()
            .filter(|it| it.1)
            .flat_map(|(fact, _, names)| names.iter().map(move |name| (fact, *name)))
    }
}

/// A record's facts as they would be, had the mapping named the fields that it seems to have left out.
#[derive(Clone, Debug)]
pub struct Unmapped {
    pub facts: Facts,
    /// As the document spells them.
    pub fields: Vec<String>,
}

impl Unmapped {
    /// None where `document` has no such field, but for those that `have_a_use`. A fact has up to two names,
    /// such as `state` and `status`, so there can be two ways to read it.
    pub fn of(
        facts: &Facts,
        document: &Document,
        layout: &Layout,
        zone: &TimeZone,
        have_a_use: impl Fn(&str) -> bool,
    ) -> Vec<Self> {
        let Some(first) = Self::by(layout.unmapped(), facts, document, zone, &have_a_use) else {
            return Vec::new();
        };
        let second = Self::by(layout.unmapped().rev(), facts, document, zone, &have_a_use)
            .filter(|it| it.facts != first.facts);
        [first].into_iter().chain(second).collect()
    }

    /// Of two `names` of one fact, the later wins.
    fn by<'a>(
        names: impl Iterator<Item = (&'a str, &'a str)>,
        facts: &Facts,
        document: &Document,
        zone: &TimeZone,
        have_a_use: impl Fn(&str) -> bool,
    ) -> Option<Self> {
        let mut found: Option<Self> = None;
        for (fact, usual) in names {
            let Some((name, value)) =
                document.iter().find(|(name, _)| are_alike(name, usual) && !have_a_use(name))
            else {
                continue;
            };
            let (text, date) = (plain_text(value), Moment::read_real(value, zone).ok());
            let is_readable = if fact == "created" { date.is_some() } else { text.is_some() };
            if !is_readable {
                continue;
            }
            let Self { facts, fields } =
                found.get_or_insert_with(|| Self { facts: facts.clone(), fields: Vec::new() });
            fields.push(name.clone());
            match fact {
                "class" => facts.class = text?,
                "state" => facts.state = text?,
                "tenant" => facts.tenant = text,
                "schedule" => (facts.schedules, facts.schedule) = (Vec::from_iter(text.clone()), text),
                _ => facts.created = date,
            }
        }
        found
    }

    /// The end of a sentence about a rule, a hold or a schedule.
    pub fn advice(&self) -> String {
        format!(
            "if the mapping read {}: name that field there or, if it means something else, declare it as an attribute",
            quoted(&self.fields)
        )
    }
}
