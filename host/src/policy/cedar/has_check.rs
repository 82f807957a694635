//! Finds a name after `has` that can never be there. Cedar's validator accepts it as plain `false`,
//! which would switch a `forbid` off without a word.

use serde_json::Value;

use super::schema::Shapes;

pub struct UnknownName<'a> {
    pub name: &'a str,
    pub known: Vec<&'a str>,
}

/// Searches a rule in Cedar's JSON form.
pub fn find<'a>(expression: &'a Value, shapes: &'a Shapes) -> Option<UnknownName<'a>> {
    match expression {
        Value::Array(items) => items.iter().find_map(|item| find(item, shapes)),
        Value::Object(fields) => (fields.get("has").and_then(|test| check(test, shapes)))
            .or_else(|| fields.values().find_map(|inner| find(inner, shapes))),
        _ => None,
    }
}

fn check<'a>(test: &'a Value, shapes: &'a Shapes) -> Option<UnknownName<'a>> {
    let mut shape = shape_of(test.get("left")?, shapes)?;
    let path = test["attr"].as_array().map_or(std::slice::from_ref(&test["attr"]), Vec::as_slice);
    for name in path.iter().filter_map(Value::as_str) {
        let attributes = &shape["attributes"];
        let Some(inner) = attributes.get(name) else {
            let known = attributes.as_object().into_iter().flat_map(|all| all.keys());
            return Some(UnknownName { name, known: known.map(String::as_str).collect() });
        };
        shape = inner;
    }
    None
}

/// `None` for a record that the rule builds itself.
fn shape_of<'a>(expression: &Value, shapes: &'a Shapes) -> Option<&'a Value> {
    let (operator, operand) = expression.as_object()?.iter().next()?;
    match (operator.as_str(), operand.as_str()) {
        ("Var", Some("resource")) => Some(&shapes.resource),
        ("Var", Some("context")) => Some(&shapes.context),
        ("Var", _) => Some(&Value::Null),
        (".", _) => shape_of(&operand["left"], shapes)?["attributes"].get(operand["attr"].as_str()?),
        ("if-then-else", _) => {
            shape_of(&operand["then"], shapes).or_else(|| shape_of(&operand["else"], shapes))
        }
        _ => None,
    }
}
