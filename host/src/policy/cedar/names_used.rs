//! What a rule reads of a record, from its JSON form.

use std::collections::BTreeSet;

use serde_json::Value;

use super::schema::RECORD_TYPE;
use crate::policy::Vocabulary;

/// Every variable, and every name that follows a `.` or a `has`.
pub fn all(expression: &Value) -> BTreeSet<String> {
    match expression {
        Value::Array(items) => items.iter().flat_map(all).collect(),
        Value::Object(fields) => {
            let own = fields.get("Var").unwrap_or(&expression["attr"]);
            let path = own.as_array().map_or(std::slice::from_ref(own), Vec::as_slice);
            path.iter()
                .filter_map(Value::as_str)
                .map(String::from)
                .chain(fields.values().flat_map(all))
                .collect()
        }
        _ => BTreeSet::new(),
    }
}

/// The fields behind the attributes among `names`. With another field, the same text is another rule.
pub fn fields(names: &BTreeSet<String>, vocabulary: &Vocabulary) -> Vec<String> {
    let field = |name: &String| {
        let attribute = vocabulary.attributes.get(name)?;
        let place = attribute.collection.as_ref().map(|it| format!(" in {it}")).unwrap_or_default();
        let parent = attribute.of.as_ref().map(|it| format!(" of {it}")).unwrap_or_default();
        Some(format!("{name} = {}{parent}{place}", attribute.path))
    };
    names.iter().filter(|_| names.contains("attrs")).filter_map(field).collect()
}

/// Whether `rule` names one record as an entity, in its scope or in a condition.
pub fn has_a_record_literal(rule: &Value) -> bool {
    match rule {
        Value::Array(items) => items.iter().any(has_a_record_literal),
        Value::Object(fields) => rule["type"] == RECORD_TYPE || fields.values().any(has_a_record_literal),
        _ => false,
    }
}
