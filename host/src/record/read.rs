//! From a stored document to its facts.

use std::collections::BTreeMap;

use bson::{Bson, Document};
use jiff::tz::TimeZone;

use super::date_field::StoredDate;
use super::layout::STANDARD_ACTION;
use super::{Facts, Family, Layout, Unreadable, field, holds};
use crate::base::{Id, Moment, plain_text, value};

impl Facts {
    /// Without holds and attributes. An action that is missing is empty, since a schedule may give one.
    pub fn stored_in(
        document: &Document,
        layout: &Layout,
        family: &Family,
        zone: &TimeZone,
    ) -> Result<Self, Unreadable> {
        let (reader, lifecycle) = (Reader { document, zone }, layout.lifecycle());
        let due = layout.dating.read(document, (&layout.parents, family), zone)?;
        if let Some(path) = lifecycle.map(|lifecycle| &lifecycle.record_version)
            && let Some(count) = field::get(document, path)?
            && value::whole(count).is_none()
        {
            return Err(field::wrong_type(path, count, "a whole number"));
        }
        let fixed = Some(layout.on_expiry.unwrap_or("destroy"));
        let action = layout.action.as_ref().map_or(Ok(fixed), |path| field::text(document, path))?;
        if layout.action.is_none()
            && lifecycle.is_some()
            && let Ok(Some(own)) = field::text(document, STANDARD_ACTION)
            && Some(own) != fixed
            && own != "destroy"
        {
            return Err(format!(
                "`{STANDARD_ACTION}` is `{own:.40}`, but the mapping's `on_expiry` overrides it"
            ));
        }
        let schedules = reader.optional(&layout.schedule, names)?.unwrap_or_default();
        Ok(Self {
            id: Id::of(document).to_string(),
            collection: layout.documents.clone(),
            class: reader.required(layout.class.as_ref(), &layout.documents)?,
            state: reader.required(lifecycle.map(|lifecycle| &lifecycle.state), "registered")?,
            action: action.unwrap_or_default().to_owned(),
            holds: Vec::new(),
            tenant: layout.tenant_of(document)?.map(|tenant| as_text(&Id::new(tenant))),
            created: reader.optional(&layout.created, |path, value| reader.creation(path, value))?,
            schedule: schedules.first().cloned(),
            schedules,
            due: due.date(),
            never_due: matches!(due, StoredDate::Never),
            dossier: holds::dossier_id(layout, document)?.map(|id| as_text(&id)),
            events: reader
                .optional(&layout.events, |path, value| reader.events(path, value))?
                .unwrap_or_default(),
            ..Self::default()
        })
    }

    pub fn due_in(
        document: &Document,
        layout: &Layout,
        family: &Family,
        zone: &TimeZone,
    ) -> Result<Option<Moment>, Unreadable> {
        Ok(layout.dating.read(document, (&layout.parents, family), zone)?.date())
    }

    /// The date of the event at `path`. A lone placeholder passes, since any real date may replace it.
    pub fn event_at(document: &Document, path: &str, zone: &TimeZone) -> Result<Option<Moment>, Unreadable> {
        let Some(dates) = field::get(document, path)? else { return Ok(None) };
        Moment::read(dates, zone).map(Some).or_else(|_| Reader { document, zone }.latest(path, dates))
    }
}

/// `7.0` is the id `7`, and a rule must see it so.
fn as_text(id: &Id) -> String {
    plain_text(id.value()).unwrap_or_else(|| id.to_string())
}

struct Reader<'a> {
    document: &'a Document,
    zone: &'a TimeZone,
}

impl Reader<'_> {
    fn events(&self, path: &str, value: &Bson) -> Result<BTreeMap<String, Moment>, Unreadable> {
        let all = value.as_document().ok_or_else(|| field::wrong_type(path, value, "a document"))?;
        let mut events = BTreeMap::new();
        for (name, dates) in all.iter().filter(|(_, dates)| **dates != Bson::Null) {
            events.extend(self.latest(&format!("{path}.{name}"), dates)?.map(|at| (name.clone(), at)));
        }
        Ok(events)
    }

    fn latest(&self, path: &str, dates: &Bson) -> Result<Option<Moment>, Unreadable> {
        value::items(dates).iter().try_fold(None, |latest, date| Ok(latest.max(Some(self.date(path, date)?))))
    }

    fn date(&self, path: &str, value: &Bson) -> Result<Moment, Unreadable> {
        Moment::read_real(value, self.zone).map_err(|cause| format!("`{path}` {cause}"))
    }

    /// Unlike a birth, a creation in January 1970 is a placeholder even at midnight.
    fn creation(&self, path: &str, value: &Bson) -> Result<Moment, Unreadable> {
        let at = self.date(path, value)?;
        if at.is_in_january_1970() { Err(format!("`{path}` {}", Moment::PLACEHOLDER)) } else { Ok(at) }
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

/// Policies are asked once for each.
const MAX_SCHEDULES: usize = 100;

fn names(path: &str, value: &Bson) -> Result<Vec<String>, Unreadable> {
    let name = |value: &Bson| match value {
        Bson::String(_) | Bson::ObjectId(_) | Bson::Int32(_) | Bson::Int64(_) => {
            Ok(Id::new(value).to_string())
        }
        other => Err(field::wrong_type(path, other, "an id")),
    };
    if value::items(value).len() > MAX_SCHEDULES {
        return Err(format!("`{path}` names more than {MAX_SCHEDULES} schedules"));
    }
    value::items(value).iter().filter(|value| value.as_str() != Some("")).map(name).collect()
}
