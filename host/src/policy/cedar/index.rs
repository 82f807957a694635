//! Cedar evaluates every rule for every record. Most rules are for a few classes or schedules, so each
//! record is put only to those that could match it, or fail on it.

use std::collections::HashMap;

use cedar_policy::{Effect, Policy, PolicySet};
use serde_json::{Value, json};

use crate::base::{Error, Result};
use crate::record::Facts;

/// A rule for more values than this is asked about every record, rather than filed under each.
const MAX_VALUES: usize = 64;
/// The operators that cannot fail in a rule that has been validated.
const INFALLIBLE: [&str; 18] = [
    "Value",
    "Var",
    ".",
    "has",
    "==",
    "!=",
    "<",
    "<=",
    ">",
    ">=",
    "&&",
    "||",
    "!",
    "Set",
    "contains",
    "containsAll",
    "containsAny",
    "isEmpty",
];

#[derive(Default)]
pub struct Index {
    general: Sets,
    by_class: HashMap<String, Sets>,
    by_schedule: HashMap<String, Sets>,
}

/// The two kinds of rule are kept apart, because Cedar names no matching `permit` once a `forbid` matches, and a `forbid` that asks
/// for approval still needs one.
#[derive(Default)]
struct Sets {
    permits: PolicySet,
    forbids: PolicySet,
}

impl Index {
    /// `conditions` are those of the rule's JSON form. With none, every record is put to it.
    pub fn add(&mut self, policy: &Policy, conditions: &[Value]) -> Result<()> {
        for (field, filed) in [("class", &mut self.by_class), ("schedule", &mut self.by_schedule)] {
            if let Some(mut values) = guard_of(conditions, field).filter(|values| values.len() <= MAX_VALUES)
            {
                values.sort_unstable();
                values.dedup();
                return values
                    .into_iter()
                    .try_for_each(|it| filed.entry(it.to_owned()).or_default().add(policy));
            }
        }
        self.general.add(policy)
    }

    pub fn sets_for(&self, facts: &Facts) -> impl Iterator<Item = &PolicySet> {
        let by_schedule = facts.schedule.as_ref().and_then(|schedule| self.by_schedule.get(schedule));
        let sets = [Some(&self.general), self.by_class.get(&facts.class), by_schedule].into_iter().flatten();
        sets.flat_map(|sets| [&sets.permits, &sets.forbids]).filter(|set| !set.is_empty())
    }
}

impl Sets {
    fn add(&mut self, policy: &Policy) -> Result<()> {
        let set = if policy.effect() == Effect::Permit { &mut self.permits } else { &mut self.forbids };
        set.add(policy.clone()).map_err(Error::input)
    }
}

/// Clauses are evaluated in order, up to the first that is not met.
fn guard_of<'a>(conditions: &'a [Value], field: &str) -> Option<Vec<&'a str>> {
    let (Some(first), rest) = (conditions.first(), conditions.get(1..)?) else { return None };
    let own = if first["kind"] == "when" { guard(&first["body"], field) } else { None };
    own.or_else(|| cannot_fail(&first["body"]).then(|| guard_of(rest, field))?)
}

/// Unless a record's `field` has one of these values, `expression` is false for it, and does not fail.
fn guard<'a>(expression: &'a Value, field: &str) -> Option<Vec<&'a str>> {
    let (operator, operands) = expression.as_object()?.iter().next()?;
    let (left, right) = (&operands["left"], &operands["right"]);
    let is_the_field =
        |side: &Value| *side == json!({ ".": { "left": { "Var": "resource" }, "attr": field } });
    match operator.as_str() {
        "==" if is_the_field(left) => Some(vec![right["Value"].as_str()?]),
        "==" if is_the_field(right) => Some(vec![left["Value"].as_str()?]),
        "contains" if is_the_field(right) => {
            left["Set"].as_array()?.iter().map(|it| it["Value"].as_str()).collect()
        }
        "&&" => guard(left, field).or_else(|| guard(right, field).filter(|_| cannot_fail(left))),
        "||" => Some([guard(left, field)?, guard(right, field)?].concat()),
        _ => None,
    }
}

fn cannot_fail(expression: &Value) -> bool {
    let Some((operator, operands)) = expression.as_object().and_then(|it| it.iter().next()) else {
        return false;
    };
    let all = |operands: Vec<&Value>| operands.into_iter().filter(|it| it.is_object()).all(cannot_fail);
    INFALLIBLE.contains(&operator.as_str())
        && match operands {
            // Another record, whose attributes cannot be read.
            Value::Object(_) if operator == "Value" => false,
            Value::Object(named) => all(named.values().collect()),
            Value::Array(items) => all(items.iter().collect()),
            _ => true,
        }
}
