//! Rules that would keep a record but for a spelling.
//!
//! Each rule has a loose form, in which a comparison that keeps records also holds where it nearly does.
//! That form is asked only about a record that nearly meets one of its comparisons, which is rare.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::OnceLock;

use cedar_policy::{Authorizer, Effect, Policy, PolicyId, PolicySet};
use serde_json::{Value, json};

use super::comparison::{Comparison, Fact, plain};
use super::facts::{NEARLY_MET, Names};
use crate::base::Moment;
use crate::policy::Vocabulary;
use crate::record::Facts;

#[derive(Default)]
pub struct NearMisses {
    loose_rules: Vec<LooseRule>,
    /// Each comparison, with the position of its rule in `loose_rules`.
    comparisons: Vec<(usize, Comparison)>,
    /// By fact and plain form, each literal with the position of its comparison.
    by_literal: HashMap<Fact, HashMap<String, Vec<(String, usize)>>>,
    /// Patterns, and comparisons of two facts. They are tried on every record.
    unindexed: Vec<usize>,
}

struct LooseRule {
    id: PolicyId,
    is_permit: bool,
    json: Value,
    /// Cedar is slow to read a deep rule from JSON, so that waits for the first record that needs it.
    alone: OnceLock<Option<PolicySet>>,
}

/// A `forbid` that matches in its loose form, or a `permit` that does not.
pub struct NearMiss<'a> {
    pub id: &'a PolicyId,
    pub is_permit: bool,
    pub spellings: String,
}

/// The value of an expression that works for keeping the record. `None` where either could.
type Keeps = Option<bool>;

impl NearMisses {
    /// `json` is the policy's JSON form.
    pub fn add(&mut self, policy: &Policy, mut json: Value, vocabulary: &Vocabulary) {
        let (is_permit, before) = (policy.effect() == Effect::Permit, self.comparisons.len());
        for clause in json["conditions"].as_array_mut().into_iter().flatten() {
            let keeps = (clause["kind"] == "when") != is_permit;
            self.loosen(&mut clause["body"], Some(keeps), vocabulary);
        }
        if self.comparisons.len() > before {
            self.loose_rules.push(LooseRule {
                id: policy.id().clone(),
                is_permit,
                json,
                alone: OnceLock::new(),
            });
        }
    }

    /// The rules that a spelling stops from keeping the record. It does not ask whether they match as written.
    pub fn on(&self, facts: &Facts, now: Moment, names: &Names) -> Vec<NearMiss<'_>> {
        let mut candidates = BTreeSet::from_iter(&self.unindexed);
        for (fact, forms) in &self.by_literal {
            for text in fact.texts(facts) {
                let alike = forms.get(&*plain(text)).into_iter().flatten();
                candidates.extend(alike.filter(|(literal, _)| literal != text).map(|(_, position)| position));
            }
        }
        let mut by_rule = BTreeMap::<usize, (Vec<usize>, Vec<String>)>::new();
        for &position in candidates {
            let (loose, comparison) = &self.comparisons[position];
            if let Some(words) = comparison.near_miss(facts) {
                let (positions, spellings) = by_rule.entry(*loose).or_default();
                positions.push(position);
                spellings.extend((!spellings.contains(&words)).then_some(words));
            }
        }
        let ask = |(loose, (nearly_met, spellings)): (usize, (Vec<usize>, Vec<String>))| {
            let LooseRule { id, is_permit, json, alone } = &self.loose_rules[loose];
            let alone = alone
                .get_or_init(|| PolicySet::from_policies([Policy::from_json(None, json.clone()).ok()?]).ok());
            let lets_go = names.request(facts, now, &nearly_met).ok().zip(alone.as_ref()).is_some_and(
                |((request, entities), alone)| {
                    let response = Authorizer::new().is_authorized(&request, alone, &entities);
                    let found = response.diagnostics();
                    found.errors().next().is_none() && found.reason().next().is_some() == *is_permit
                },
            );
            (!lets_go).then(|| NearMiss { id, is_permit: *is_permit, spellings: spellings.join("; ") })
        };
        by_rule.into_iter().filter_map(ask).collect()
    }

    fn loosen(&mut self, expression: &mut Value, keeps: Keeps, vocabulary: &Vocabulary) {
        let Some((operator, operands)) = expression.as_object_mut().and_then(|it| it.iter_mut().next())
        else {
            return;
        };
        let is_negated = operator == "!=";
        let comparison = (keeps != Some(is_negated)).then(|| Comparison::of(operator, operands, vocabulary));
        let keeps_in = |name: &str| match (operator.as_str(), name) {
            ("&&" | "||", _) | ("if-then-else", "then" | "else") => keeps,
            ("!", _) => keeps.map(|value| !value),
            _ => None,
        };
        match operands {
            _ if operator == "Value" => {}
            Value::Object(named) => {
                named.iter_mut().for_each(|(name, it)| self.loosen(it, keeps_in(name), vocabulary))
            }
            Value::Array(items) => items.iter_mut().for_each(|it| self.loosen(it, None, vocabulary)),
            _ => {}
        }
        let Some(comparison) = comparison.flatten() else { return };
        let positions = json!({ ".": { "left": { "Var": "context" }, "attr": NEARLY_MET } });
        let is_near =
            json!({ "contains": { "left": positions, "right": { "Value": self.comparisons.len() } } });
        *expression = match is_negated {
            true => json!({ "&&": { "left": expression.take(), "right": { "!": { "arg": is_near } } } }),
            false => json!({ "||": { "left": expression.take(), "right": is_near } }),
        };
        self.index(comparison);
    }

    fn index(&mut self, comparison: Comparison) {
        let position = self.comparisons.len();
        match &comparison {
            Comparison::Any(left, right) | Comparison::All(left, right)
                if left.facts.is_empty() || right.facts.is_empty() =>
            {
                for (facts, literals) in [(&left.facts, &right.literals), (&right.facts, &left.literals)] {
                    for (fact, (form, spellings)) in
                        facts.iter().flat_map(|fact| literals.iter().map(move |it| (fact, it)))
                    {
                        let filed =
                            self.by_literal.entry(fact.clone()).or_default().entry(form.clone()).or_default();
                        filed.extend(spellings.iter().map(|literal| (literal.clone(), position)));
                    }
                }
            }
            _ => self.unindexed.push(position),
        }
        self.comparisons.push((self.loose_rules.len(), comparison));
    }
}
