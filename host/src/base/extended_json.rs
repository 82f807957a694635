//! Extended JSON, with the dates that the `bson` crate misreads or rounds.

use bson::{Bson, Document};
use serde_json::{Value, json};

use super::Moment;

/// Also takes `{"$date": 1614816000000}`, as older tools write dates.
pub fn read(mut json: Value) -> bson::error::Result<Bson> {
    fn spell_out_dates(json: &mut Value) {
        if let Some(millis) = json.get("$date").and_then(Value::as_i64) {
            json["$date"] = json!({ "$numberLong": millis.to_string() });
        }
        match json {
            Value::Object(fields) => fields.values_mut().for_each(spell_out_dates),
            Value::Array(items) => items.iter_mut().for_each(spell_out_dates),
            _ => {}
        }
    }
    spell_out_dates(&mut json);
    Bson::try_from(json)
}

/// Loses no type.
pub fn canonical(value: impl Into<Bson>) -> Value {
    value.into().into_canonical_extjson()
}

pub fn of_a_document(document: &Document) -> Value {
    Bson::from(document).into_relaxed_extjson()
}

/// The crate alone would write every date after the year 9999 as the last moment of that year.
pub fn relaxed(value: &Bson) -> Value {
    match value {
        Bson::DateTime(date) if date.timestamp_millis() > Moment::END_OF_TIME.millis() => {
            value.clone().into_canonical_extjson()
        }
        Bson::Document(fields) => fields.iter().map(|(name, inner)| (name.clone(), relaxed(inner))).collect(),
        Bson::Array(items) => items.iter().map(relaxed).collect(),
        other => other.clone().into_relaxed_extjson(),
    }
}
