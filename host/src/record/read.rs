//! From a stored document to its facts.

use std::collections::BTreeMap;

use bson::{Bson, Document};
use jiff::tz::TimeZone;

use super::holds::{self, DossiersById, Holds};
use super::{Attribute, Facts, Id, Layout, Moment, Unreadable, field};

/// A bundle's part in reading a record.
#[derive(Clone, Debug)]
pub struct Vocabulary {
    pub zone: TimeZone,
    pub attributes: BTreeMap<String, Attribute>,
    /// The events that Cedar rules may name.
    pub events: Vec<String>,
}

/// What could be read of a record. A hold counts even where the rest cannot be read.
#[derive(Clone, Debug)]
pub struct Reading {
    pub facts: Result<Facts, Unreadable>,
    pub holds: Vec<String>,
    pub due: Option<Moment>,
    pub is_candidate: bool,
}

impl Reading {
    pub fn of(
        document: &Document,
        layout: &Layout,
        vocabulary: &Vocabulary,
        dossiers: &DossiersById,
    ) -> Self {
        let reader = Reader { document, layout, vocabulary };
        let Holds { names, doubt } = Holds::on(layout, document, dossiers);
        let due = reader.due();
        Self {
            due: due.clone().ok().flatten(),
            facts: doubt.map_or(due, Err).and_then(|due| reader.facts(due, names.clone())),
            holds: names,
            is_candidate: layout.is_candidate(document),
        }
    }

    pub fn failed(cause: Unreadable) -> Self {
        Self { facts: Err(cause), holds: Vec::new(), due: None, is_candidate: false }
    }
}

struct Reader<'a> {
    document: &'a Document,
    layout: &'a Layout,
    vocabulary: &'a Vocabulary,
}

impl Reader<'_> {
    fn facts(&self, due: Option<Moment>, holds: Vec<String>) -> Result<Facts, Unreadable> {
        let layout = self.layout;
        let lifecycle = layout.lifecycle.as_ref();
        if let Some(path) = lifecycle.map(|lifecycle| &lifecycle.record_version)
            && let Some(count) = field::get(self.document, path)?
            && field::whole(count).is_none()
        {
            return Err(field::wrong_type(path, count, "a whole number"));
        }
        let mut attrs = BTreeMap::new();
        for (name, attribute) in &self.vocabulary.attributes {
            let value = attribute.read(self.document, &self.vocabulary.zone);
            let value = value.map_err(|cause| format!("attribute `{name}`: {cause}"))?;
            attrs.extend(value.map(|value| (name.clone(), value)));
        }
        let bare = |value: Bson| Id::new(value).to_string();
        Ok(Facts {
            id: Id::of(self.document).to_string(),
            collection: layout.documents.clone(),
            class: self.required(layout.class.as_ref(), &layout.documents)?,
            state: self.required(lifecycle.map(|lifecycle| &lifecycle.state), "registered")?,
            action: self.required(layout.action.as_ref(), "destroy")?,
            holds,
            tenant: layout.tenant_of(self.document)?.map(bare),
            created: self.optional(&layout.created, |path, value| self.date(path, value))?,
            schedule: self.optional(&layout.schedule, name)?.filter(|id| !id.is_empty()),
            due,
            dossier: holds::dossier_id(layout, self.document)?.map(|id| id.to_string()),
            events: self
                .optional(&layout.events, |path, value| self.events(path, value))?
                .unwrap_or_default(),
            attrs,
        })
    }

    fn due(&self) -> Result<Option<Moment>, Unreadable> {
        let path = &self.layout.due;
        let Some(value) = field::get(self.document, path)? else { return Ok(None) };
        let due = self.date(path, value).map_err(|cause| match value {
            Bson::String(text) => format!("{cause}: `{text:.40}`"),
            _ => cause,
        })?;
        if due <= Moment::END_OF_1970 {
            return Err(format!(
                "`{path}` is {due}: a date in 1970 or before is a zero, or seconds read as milliseconds"
            ));
        }
        Ok(Some(due))
    }

    /// An event with several dates has the latest.
    fn events(&self, path: &str, value: &Bson) -> Result<BTreeMap<String, Moment>, Unreadable> {
        let all = value.as_document().ok_or_else(|| field::wrong_type(path, value, "a document"))?;
        let mut events = BTreeMap::new();
        for (name, dates) in all.iter().filter(|(_, dates)| **dates != Bson::Null) {
            let mut latest = None;
            for date in dates.as_array().map_or(std::slice::from_ref(dates), Vec::as_slice) {
                latest = latest.max(Some(self.date(&format!("{path}.{name}"), date)?));
            }
            events.extend(latest.map(|at| (name.clone(), at)));
        }
        Ok(events)
    }

    fn date(&self, path: &str, value: &Bson) -> Result<Moment, Unreadable> {
        Moment::read(value, &self.vocabulary.zone).map_err(|cause| format!("`{path}` {cause}"))
    }

    /// `fixed` stands in where the layout has no such field, never where a document lacks it.
    fn required(&self, path: Option<&String>, fixed: &str) -> Result<String, Unreadable> {
        let Some(path) = path else { return Ok(fixed.to_owned()) };
        let text = field::text(self.document, path)?.filter(|text| !text.is_empty());
        text.map(String::from).ok_or_else(|| field::missing(path))
    }

    fn optional<T>(
        &self,
        path: &Option<String>,
        read: impl Fn(&str, &Bson) -> Result<T, Unreadable>,
    ) -> Result<Option<T>, Unreadable> {
        let Some(path) = path else { return Ok(None) };
        field::get(self.document, path)?.map(|value| read(path, value)).transpose()
    }
}

fn name(path: &str, value: &Bson) -> Result<String, Unreadable> {
    match value {
        Bson::String(_) | Bson::ObjectId(_) | Bson::Int32(_) | Bson::Int64(_) => {
            Ok(Id::new(value.clone()).to_string())
        }
        other => Err(field::wrong_type(path, other, "an id")),
    }
}
