//! From the log's form of a record's facts back to the facts.

use std::collections::BTreeMap;

use bson::{Bson, doc};
use jiff::tz::TimeZone;
use serde::Deserialize;
use serde_json::Value as Json;

use super::{Attribute, AttributeType, Facts, Value};
use crate::base::{Id, Moment};

impl Facts {
    pub fn logged(
        json: &Json,
        id: &Id,
        collection: &str,
        attributes: &BTreeMap<String, Attribute>,
    ) -> Option<Self> {
        let text = |name: &str| json[name].as_str().map(String::from);
        let moment = |value: &Json| Moment::parse(value.as_str()?, &TimeZone::UTC).ok();
        let attribute = |(name, value): (&String, &Json)| {
            let attribute = Attribute { path: "value".into(), ..attributes.get(name)?.clone() };
            let value = match attribute.kind {
                AttributeType::Decimal => Bson::Decimal128(value.as_str()?.parse().ok()?),
                // An earlier release may have decided on a date that is now refused as a placeholder.
                AttributeType::Datetime => return Some((name.clone(), Value::Datetime(moment(value)?))),
                _ => Bson::try_from(value.clone()).ok()?,
            };
            Some((name.clone(), attribute.read(&doc! { "value": value }, &TimeZone::UTC).ok()??))
        };
        let fields = |name: &str| json[name].as_object().into_iter().flatten();
        Some(Self {
            id: id.to_string(),
            collection: collection.to_owned(),
            class: text("class")?,
            state: text("state")?,
            action: text("action")?,
            holds: Vec::deserialize(&json["holds"]).ok()?,
            tenant: text("tenant"),
            created: moment(&json["created"]),
            schedule: text("schedule"),
            schedules: Vec::deserialize(&json["schedules"])
                .unwrap_or_else(|_| Vec::from_iter(text("schedule"))),
            due: moment(&json["due"]),
            never_due: json["never_due"] == true,
            dossier: text("dossier"),
            events: fields("events")
                .map(|(name, at)| Some((name.clone(), moment(at)?)))
                .collect::<Option<_>>()?,
            attrs: fields("attrs").map(attribute).collect::<Option<_>>()?,
            redacts: Vec::deserialize(&json["redacts"]).unwrap_or_default(),
            request: text("request"),
            names_others: json["names_others"] == true,
        })
    }
}
