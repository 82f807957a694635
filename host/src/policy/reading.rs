//! A stored document, as a bundle reads it.

use std::collections::BTreeMap;
use std::sync::Arc;

use bson::Document;
use jiff::tz::TimeZone;

use crate::base::{DateOrder, Moment, is_off};
use crate::record::dating::in_parent;
use crate::record::holds::Holds;
use crate::record::{Attribute, Facts, Family, Layout, Unmapped, Unreadable, Value, field};
use crate::schedule::{Schedules, Terms};

/// Each decision repeats them, and the log is kept for ever.
const MAX_LOGGED_MIB: usize = 4;

/// The attributes, events and schedules that a bundle needs read from each document.
#[derive(Clone, Debug)]
pub struct Vocabulary {
    pub zone: TimeZone,
    pub date_order: Option<DateOrder>,
    pub attributes: BTreeMap<String, Attribute>,
    /// The events that Cedar rules may name: the declared ones, and the schedules' triggers.
    pub events: Vec<String>,
    /// The events whose dates stay out of the log and the stub.
    pub private_events: Vec<String>,
    pub schedules: Option<Arc<Schedules>>,
}

/// What could be read of a record. A hold counts even where the rest cannot be read.
#[derive(Clone, Debug)]
pub struct Reading {
    /// The facts, with their date, action and schedules taken from `terms`.
    pub facts: Result<Facts, Unreadable>,
    pub terms: Option<Terms>,
    pub unmapped: Vec<Unmapped>,
    pub holds: Vec<String>,
    /// The holds whose conditions gave no answer, and why.
    pub doubtful_holds: Vec<(String, String)>,
    pub is_candidate: bool,
    pub has_archive: bool,
}

impl Default for Vocabulary {
    fn default() -> Self {
        let (attributes, events, private_events) = Default::default();
        Self { zone: TimeZone::UTC, date_order: None, attributes, events, private_events, schedules: None }
    }
}

impl Vocabulary {
    /// A date as a person or a spreadsheet has spelt it. The error completes a sentence about it.
    pub fn typed_date(&self, text: &str) -> Result<Moment, String> {
        Moment::typed(text, &self.zone, self.date_order)
    }

    pub fn read(&self, document: &Document, layout: &Layout, family: &Family) -> Reading {
        let Holds { names: holds, doubt } = Holds::on(layout, document, family);
        let scheduled = self.scheduled(document, layout, family);
        let terms = scheduled.as_ref().ok().map(|(_, terms)| terms.clone());
        let facts = doubt.map_or(scheduled, Err).and_then(|(stored, terms)| {
            Ok(Facts {
                holds: holds.clone(),
                due: terms.due.date(),
                action: terms.action,
                schedule: terms.schedules.first().cloned(),
                schedules: terms.schedules,
                attrs: self.attributes_of(document, layout, family)?,
                ..stored
            })
        });
        let facts = facts.and_then(|facts| self.check_size(&facts).map(|()| facts));
        Reading {
            unmapped: facts.as_ref().map(|facts| self.unmapped(facts, document, layout)).unwrap_or_default(),
            facts,
            terms,
            holds,
            doubtful_holds: Vec::new(),
            is_candidate: layout.is_candidate(document),
            has_archive: layout.has_archive,
        }
    }

    /// A reading from facts as the log has them. The terms are worked out again.
    pub fn reread(&self, facts: Facts, layout: &Layout, has_archive: bool) -> Reading {
        let is_candidate = layout.lifecycle().is_none_or(|it| it.candidates.contains(&facts.state));
        let (holds, terms) = (facts.holds.clone(), Terms::of(&facts, self.schedules.as_deref()));
        let facts = terms.as_ref().map(|_| facts).map_err(String::clone);
        Reading {
            facts,
            terms: terms.ok(),
            unmapped: Vec::new(),
            holds,
            doubtful_holds: Vec::new(),
            is_candidate,
            has_archive,
        }
    }

    pub fn terms(&self, document: &Document, layout: &Layout, family: &Family) -> Result<Terms, Unreadable> {
        self.scheduled(document, layout, family).map(|(_, terms)| terms)
    }

    /// The top-level fields that reading needs.
    pub fn fields(&self, layout: &Layout) -> Vec<String> {
        layout.fields(self.paths_in(None))
    }

    /// The paths of the attributes that are read from the parent `of`, or else from the record itself.
    pub fn paths_in(&self, of: Option<&str>) -> impl Iterator<Item = &String> {
        self.attributes.values().filter(move |it| it.of.as_deref() == of).map(|it| &it.path)
    }

    fn scheduled(
        &self,
        document: &Document,
        layout: &Layout,
        family: &Family,
    ) -> Result<(Facts, Terms), Unreadable> {
        let is_private = !self.private_paths(document, layout).is_empty();
        // The usual message quotes the date.
        if is_private && Facts::due_in(document, layout, family, &self.zone).is_err() {
            return Err(format!("`{}` is no date after 1970", layout.due()));
        }
        let mut stored = Facts::stored_in(document, layout, family, &self.zone)?;
        self.schedules.iter().for_each(|schedules| schedules.align(&mut stored.events));
        self.check_event_names(&stored)?;
        let mut terms = Terms { is_private, ..Terms::of(&stored, self.schedules.as_deref())? };
        self.schedules.iter().try_for_each(|schedules| schedules.check_class(&stored, &mut terms))?;
        self.check_schedule_is_reached(&stored, &terms, document, layout)?;
        if !is_off("a start that is no due date") {
            self.check_period(layout, &stored, &terms)?;
        }
        terms.end_of_window =
            terms.due.date().zip(layout.dating.window).map(|(due, window)| due.plus(window));
        match &layout.action {
            Some(path) if terms.action.is_empty() && self.schedules.is_some() => Err(format!(
                "no schedule applies to its class `{:.80}`, and {}",
                stored.class,
                field::missing(path)
            )),
            Some(path) if terms.action.is_empty() => Err(field::missing(path)),
            _ => Ok((stored, terms)),
        }
    }

    fn check_size(&self, facts: &Facts) -> Result<(), Unreadable> {
        let length = |value: &Value| match value {
            Value::String(text) => text.len(),
            Value::Strings(texts) => texts.iter().map(|text| text.len() + 3).sum(),
            _ => 0,
        };
        let logged =
            facts.attrs.iter().filter(|(name, _)| self.attributes.get(*name).is_some_and(|it| it.log));
        match logged.map(|(_, value)| length(value)).sum::<usize>() > MAX_LOGGED_MIB << 20 {
            true => Err(format!(
                "its logged attributes take more than {MAX_LOGGED_MIB} MiB: set `log = false` for them"
            )),
            false => Ok(()),
        }
    }

    fn attributes_of(
        &self,
        document: &Document,
        layout: &Layout,
        family: &Family,
    ) -> Result<BTreeMap<String, Value>, Unreadable> {
        let mut values = BTreeMap::new();
        for (name, attribute) in self
            .attributes
            .iter()
            .filter(|it| it.1.collection.as_ref().is_none_or(|name| *name == layout.documents))
        {
            let value = match &attribute.of {
                None => self.attribute_in(attribute, document, layout),
                Some(parent) => self.lent_attribute(attribute, (parent, family), layout),
            };
            let value = value.map_err(|cause| format!("attribute `{name}`: {cause}"))?;
            values.extend(value.map(|value| (name.clone(), value)));
        }
        Ok(values)
    }

    fn attribute_in(
        &self,
        attribute: &Attribute,
        row: &Document,
        layout: &Layout,
    ) -> Result<Option<Value>, Unreadable> {
        let value = attribute.read(row, &self.zone)?;
        if value.as_ref().is_none_or(|value| matches!(value, Value::Strings(texts) if texts.is_empty())) {
            self.check_absence(attribute, row, layout)?;
        }
        Ok(value)
    }

    /// A rule sees one value, so a record's parents of one name must agree on it.
    fn lent_attribute(
        &self,
        attribute: &Attribute,
        (name, family): (&str, &Family),
        layout: &Layout,
    ) -> Result<Option<Value>, Unreadable> {
        let read = |row: &Arc<Document>| {
            self.attribute_in(attribute, row, layout).map_err(|it| in_parent(name, row, it))
        };
        let mut values = family.parent(name)?.iter().map(read).collect::<Result<Vec<_>, _>>()?;
        values.dedup();
        match values.pop() {
            Some(_) if !values.is_empty() => {
                Err(format!("it has more than one {name}, and they differ in `{}`", attribute.path))
            }
            None if !attribute.optional => Err(format!("it has no {name}")),
            value => Ok(value.flatten()),
        }
    }
}

impl Reading {
    pub fn failed(cause: Unreadable) -> Self {
        Self {
            facts: Err(cause),
            terms: None,
            unmapped: Vec::new(),
            holds: Vec::new(),
            doubtful_holds: Vec::new(),
            is_candidate: false,
            has_archive: false,
        }
    }

    pub fn add_holds(&mut self, names: Vec<String>) {
        if names.is_empty() {
            return;
        }
        self.holds.extend(names);
        self.holds.sort();
        self.holds.dedup();
        if let Ok(facts) = &mut self.facts {
            facts.holds.clone_from(&self.holds);
        }
    }

    pub fn may_be_held(&self) -> bool {
        !self.holds.is_empty() || !self.doubtful_holds.is_empty()
    }

    /// Whether the record has outlived a deadline, given that it `goes` or stays.
    pub fn is_late(&self, goes: bool, now: Moment) -> bool {
        let Some(terms) = &self.terms else { return false };
        [terms.deadline.filter(|_| !goes), terms.end_of_window].into_iter().flatten().any(|end| end <= now)
    }

    pub fn due(&self) -> Option<Moment> {
        self.terms.as_ref()?.due.date()
    }
}
