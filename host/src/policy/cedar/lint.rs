//! What is valid Cedar, and probably not what its author meant.

use serde_json::Value;

use crate::base::{Error, did_you_mean};
use crate::policy::Vocabulary;
use crate::record::Layout;
use crate::schedule::Action;

/// Searches a rule in Cedar's JSON form. Each doubt comes with the text to point at.
pub fn doubts(expression: &Value, vocabulary: &Vocabulary, found: &mut Vec<(String, Error)>) {
    let inner: Vec<&Value> = match expression {
        Value::Array(items) => items.iter().collect(),
        Value::Object(fields) => fields.values().collect(),
        _ => return,
    };
    for operands in ["==", "!=", "contains"].iter().filter_map(|operator| expression.get(operator)) {
        for (fact, values) in [("left", "right"), ("right", "left")] {
            found.extend(impossible_values(&operands[fact], &operands[values], vocabulary));
        }
    }
    if let Some(text) = expression["duration"][0]["Value"].as_str()
        && text.strip_suffix('m').is_some_and(|count| count.parse::<i64>().is_ok())
    {
        let error = Error::input(format!("`{text}` is minutes: Cedar has no months"));
        found.push((
            format!("{text:?}"),
            error.hint(format!("count months in `schedule.csv`. For minutes, write `{text}0s`")),
        ));
    }
    inner.into_iter().for_each(|inner| doubts(inner, vocabulary, found));
}

fn impossible_values(fact: &Value, values: &Value, vocabulary: &Vocabulary) -> Vec<(String, Error)> {
    let fact =
        fact["."]["attr"].as_str().filter(|_| fact["."]["left"]["Var"] == "resource").unwrap_or_default();
    let states = Layout::standard(None, &[]).lifecycle().map(|it| it.candidates.clone()).unwrap_or_default();
    let known: Vec<&str> = match (fact, &vocabulary.schedules) {
        ("state", _) => states.iter().map(String::as_str).collect(),
        ("action", _) => Action::ALL.map(Action::name).into(),
        ("schedule", Some(file)) => file.rows.iter().map(|schedule| schedule.id.as_str()).collect(),
        _ => return Vec::new(),
    };
    let literals = values["Set"].as_array().map_or(std::slice::from_ref(values), Vec::as_slice);
    let doubt = |text: &str| {
        let error = Error::input(format!("no record that could go has the {fact} `{text}`"));
        (format!("{text:?}"), error.hint(did_you_mean(text, &known)))
    };
    literals
        .iter()
        .filter_map(|it| it["Value"].as_str())
        .filter(|text| !known.contains(text))
        .map(doubt)
        .collect()
}
