//! Facts as the WIT world's values.

use super::world;
use crate::base::Moment;
use crate::record::{Facts, Value};

impl From<&Facts> for world::Facts {
    fn from(facts: &Facts) -> Self {
        let facts = facts.clone();
        let event = |(name, at): (String, Moment)| world::Event { name, at: at.millis() };
        let attribute = |(name, value): (String, Value)| world::Attribute { name, value: value.into() };
        Self {
            id: facts.id,
            collection: facts.collection,
            class: facts.class,
            state: facts.state,
            action: facts.action,
            holds: facts.holds,
            tenant: facts.tenant,
            created: facts.created.map(Moment::millis),
            schedule: facts.schedule,
            due: facts.due.map(Moment::millis),
            dossier: facts.dossier,
            events: facts.events.into_iter().map(event).collect(),
            attrs: facts.attrs.into_iter().map(attribute).collect(),
        }
    }
}

impl From<Value> for world::Value {
    fn from(value: Value) -> Self {
        match value {
            Value::String(value) => Self::Text(value),
            Value::Long(value) => Self::Long(value),
            Value::Bool(value) => Self::Boolean(value),
            Value::Decimal(value) => Self::Decimal(value.0),
            Value::Datetime(value) => Self::Datetime(value.millis()),
            Value::Strings(values) => Self::Texts(values),
        }
    }
}
