//! The schema that rules are validated against, generated from `bundle.toml`.

use serde_json::{Map, Value, json};

use crate::policy::Vocabulary;
use crate::record::AttributeType;

pub const HOST_TYPE: &str = "Host";
pub const HOST: &str = "dispono";
pub const RECORD_TYPE: &str = "Record";
pub const ACTION: &str = "dispose";

/// The types of a rule's variables, in Cedar's JSON schema format.
pub struct Shapes {
    pub resource: Value,
    pub context: Value,
}

impl Shapes {
    pub fn of(vocabulary: &Vocabulary) -> Self {
        use AttributeType::{Datetime, String, Strings};
        let attrs = (vocabulary.attributes.iter())
            .map(|(name, attribute)| (name.as_str(), typed(attribute.kind, !attribute.optional)));
        let events = vocabulary.events_for_rules().map(|name| (name, typed(Datetime, false)));
        let resource = record([
            ("id", typed(String, true)),
            ("collection", typed(String, true)),
            ("class", typed(String, true)),
            ("state", typed(String, true)),
            ("action", typed(String, true)),
            ("holds", typed(Strings, true)),
            ("attrs", record(attrs)),
            ("events", record(events)),
            ("tenant", typed(String, false)),
            ("created", typed(Datetime, false)),
            ("schedule", typed(String, false)),
            ("due", typed(Datetime, false)),
            ("dossier", typed(String, false)),
        ]);
        Self { resource, context: record([("now", typed(Datetime, true))]) }
    }

    pub fn schema(&self) -> Value {
        let applies_to = json!({
            "principalTypes": [HOST_TYPE], "resourceTypes": [RECORD_TYPE], "context": self.context,
        });
        json!({ "": {
            // An enumeration, so that a rule for a misspelt principal is refused.
            "entityTypes": { HOST_TYPE: { "enum": [HOST] }, RECORD_TYPE: { "shape": self.resource } },
            "actions": { ACTION: { "appliesTo": applies_to } },
        }})
    }
}

fn record<'a>(attributes: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let attributes = attributes.into_iter().map(|(name, shape)| (name.to_owned(), shape));
    json!({ "type": "Record", "attributes": Map::from_iter(attributes) })
}

fn typed(kind: AttributeType, required: bool) -> Value {
    let mut shape = match kind {
        AttributeType::String => json!({ "type": "String" }),
        AttributeType::Long => json!({ "type": "Long" }),
        AttributeType::Bool => json!({ "type": "Boolean" }),
        AttributeType::Decimal => json!({ "type": "Extension", "name": "decimal" }),
        AttributeType::Datetime => json!({ "type": "Extension", "name": "datetime" }),
        AttributeType::Strings => json!({ "type": "Set", "element": { "type": "String" } }),
    };
    shape["required"] = required.into();
    shape
}
