//! The conditions of holds: Cedar expressions over the same facts as a rule's.

use std::collections::BTreeSet;

use cedar_policy::{AuthorizationError, Authorizer, Expression, Policy, PolicyId, PolicySet};
use rayon::ThreadPool;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::facts::Names;
use super::load::{self, Checker};
use super::near_misses::NearMisses;
use super::{evaluate, names_used};
use crate::base::{Error, Moment, Result, Source, is_off, quoted};
use crate::policy::{Reading, Vocabulary, threads};
use crate::record::Facts;

/// The serialised form is a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    pub text: String,
    /// Where its attributes were read from when it was placed.
    pub fields: Vec<String>,
}

/// A condition that fits the bundle.
pub struct Checked {
    pub condition: Condition,
    /// The names of the facts that it reads.
    pub reads: BTreeSet<String>,
    pub warnings: Vec<Error>,
}

impl Condition {
    pub fn check(text: &str, vocabulary: &Vocabulary) -> Result<Checked> {
        threads::pool()?.install(|| Ok(compile(text, &Checker::new(vocabulary)?)?.0))
    }
}

fn compile(text: &str, checker: &Checker) -> Result<(Checked, Policy)> {
    let rule = format!("forbid (principal, action, resource) when {{ {text}\n}};");
    let source = Source::new("--where".as_ref(), rule.as_bytes())?;
    let parsed = load::parse(&source, r#"a condition looks like: resource.class == "email""#)?;
    // Text with a `}` of its own could end the clause, and add another.
    let is_one_expression = is_off("a condition of one expression") || text.parse::<Expression>().is_ok();
    let Some(policy) = parsed.policies().next().filter(|_| is_one_expression) else {
        return Err(
            Error::input("the condition is not one expression").hint("join its parts with `&&` or `||`")
        );
    };
    let json = policy.to_json().map_err(Error::input)?;
    let warnings = checker.check(policy, &json, &load::RuleText::find(&source, rule, &mut 0))?;
    let reads = names_used::all(&json["conditions"]);
    if reads.contains("holds") && !is_off("a condition that reads holds") {
        return Err(Error::input("a condition cannot read `holds`")
            .hint("each hold must stand when another is released"));
    }
    let condition =
        Condition { text: text.to_owned(), fields: names_used::fields(&reads, checker.vocabulary) };
    Ok((Checked { condition, reads, warnings }, policy.clone()))
}

/// Conditions by the names of their holds, ready to be evaluated.
pub struct Conditions {
    pub given: Vec<(String, Condition)>,
    /// The conditions that fit the bundle. The id of each is its position in `given`.
    fitting: PolicySet,
    near_misses: NearMisses,
    /// The holds whose conditions no longer fit the bundle, and why.
    pub unfit: Vec<(String, String)>,
    names: Names,
    threads: &'static ThreadPool,
}

impl Conditions {
    pub fn load(given: Vec<(String, Condition)>, vocabulary: &Vocabulary) -> Result<Self> {
        let threads = threads::pool()?;
        threads.install(|| {
            let checker = Checker::new(vocabulary)?;
            let (mut fitting, mut unfit, mut names) = (PolicySet::new(), Vec::new(), Names::new(vocabulary)?);
            let mut near_misses = NearMisses::default();
            for (number, (hold, condition)) in given.iter().enumerate() {
                let cause = match compile(&condition.text, &checker) {
                    Ok((checked, policy))
                        if is_off("a condition's attributes") || checked.condition == *condition =>
                    {
                        names.used.extend(checked.reads);
                        let policy = policy.new_id(PolicyId::new(number.to_string()));
                        near_misses.add(&policy, policy.to_json().map_err(Error::input)?, vocabulary);
                        fitting.add(policy).map_err(Error::input)?;
                        continue;
                    }
                    Ok(_) => format!("it was placed with the attributes {}", quoted(&condition.fields)),
                    Err(cause) => cause.message,
                };
                unfit.push((hold.clone(), format!("no longer fits the bundle: {cause}")));
            }
            Ok(Self { given, fitting, near_misses, unfit, names, threads })
        })
    }

    /// Adds the holds that match each reading, and those that cannot be ruled out.
    pub fn apply(&self, readings: &mut [Reading], now: Moment) {
        if !self.given.is_empty() {
            self.threads.install(|| readings.par_iter_mut().for_each(|reading| self.apply_to(reading, now)));
        }
    }

    fn apply_to(&self, reading: &mut Reading, now: Moment) {
        let (mut matching, mut doubts) = (
            Vec::new(),
            if is_off("a condition that no longer fits") { Vec::new() } else { self.unfit.clone() },
        );
        let evaluated = reading.facts.as_ref().is_ok_and(|facts| {
            facts
                .under_each_schedule()
                .all(|facts| self.evaluate(&facts, now, &mut matching, &mut doubts).is_some())
        });
        if !evaluated {
            let cause = "cannot be evaluated: the record cannot be read";
            doubts.extend(self.given.iter().map(|(hold, _)| (hold.clone(), cause.to_owned())));
        }
        for unmapped in reading.unmapped.iter().filter(|_| !is_off("a hold on an unmapped fact")) {
            let mut meant = Vec::new();
            self.evaluate(&unmapped.facts, now, &mut meant, &mut Vec::new());
            meant.retain(|hold| !matching.contains(hold));
            doubts
                .extend(meant.into_iter().map(|hold| (hold, format!("would match, {}", unmapped.advice()))));
        }
        reading.add_holds(matching);
        if !is_off("a condition that fails") {
            reading.doubtful_holds = doubts;
        }
    }

    fn evaluate(
        &self,
        facts: &Facts,
        now: Moment,
        matching: &mut Vec<String>,
        doubts: &mut Vec<(String, String)>,
    ) -> Option<()> {
        let hold =
            |id: &PolicyId| Some(self.given.get(AsRef::<str>::as_ref(id).parse::<usize>().ok()?)?.0.clone());
        let (request, entities) = self.names.request(facts, now, &[]).ok()?;
        let response = Authorizer::new().is_authorized(&request, &self.fitting, &entities);
        for id in response.diagnostics().reason() {
            matching.push(hold(id)?);
        }
        for AuthorizationError::PolicyEvaluationError(failure) in response.diagnostics().errors() {
            doubts
                .push((hold(failure.policy_id())?, format!("failed: {}", evaluate::cause(failure.inner()))));
        }
        for miss in self.near_misses.on(facts, now, &self.names) {
            let name = hold(miss.id)?;
            if !matching.contains(&name) && !is_off("a hold's near miss") {
                doubts.push((name, format!("would match, but for a spelling: {}", miss.spellings)));
            }
        }
        Some(())
    }
}
