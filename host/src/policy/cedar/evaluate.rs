//! Asks the rules about one record.

use std::collections::VecDeque;

use cedar_policy::{AuthorizationError, Authorizer, EvaluationError};

use super::CedarRules;
use super::near_misses::NearMiss;
use crate::base::{Moment, is_off};
use crate::policy::decision::{RuleVerdict, Ruling};
use crate::policy::floor;
use crate::record::Facts;

/// Records that are read together mostly fall into a few kinds.
const MOST_REMEMBERED: usize = 8;

/// The latest facts that were put to the rules, all at one time, each with the answer.
#[derive(Default)]
pub struct Remembered(VecDeque<(Facts, Vec<Ruling>)>);

impl CedarRules {
    /// Like [`Self::rulings`], but asks Cedar only about facts that the rules could tell from the `remembered` ones.
    pub fn rulings_unless_known(
        &self,
        facts: &Facts,
        now: Moment,
        remembered: &mut Remembered,
    ) -> Vec<Ruling> {
        if self.names.tells_records_apart() {
            return self.rulings(facts, now);
        }
        if let Some((_, rulings)) = remembered.0.iter().find(|it| self.names.sees_the_same(&it.0, facts)) {
            return rulings.clone();
        }
        let rulings = self.rulings(facts, now);
        remembered.0.truncate(MOST_REMEMBERED - 1);
        remembered.0.push_front((facts.clone(), rulings.clone()));
        rulings
    }

    pub fn rulings(&self, facts: &Facts, now: Moment) -> Vec<Ruling> {
        let mut rulings = self.exact_rulings(facts, now);
        let misses = self.near_misses.on(facts, now, &self.names);
        let is_in_doubt = |permit: &Ruling| misses.iter().any(|miss| self.rulings[miss.id].contains(permit));
        // Where another `permit` matches in any spelling, the record would go anyway.
        let has_a_sure_permit =
            rulings.iter().any(|it| it.verdict == RuleVerdict::Dispose && !is_in_doubt(it));
        let matters = |miss: &&NearMiss| {
            self.rulings[miss.id].iter().any(|own| match miss.is_permit {
                true => rulings.contains(own) && !has_a_sure_permit,
                false => own.adds_to(&rulings),
            })
        };
        let doubt = |miss: &NearMiss| floor::near_miss(miss.id.as_ref(), &miss.spellings);
        rulings.extend(Vec::from_iter(
            misses.iter().filter(matters).filter(|_| !is_off("a rule's near miss")).map(doubt),
        ));
        rulings
    }

    fn exact_rulings(&self, facts: &Facts, now: Moment) -> Vec<Ruling> {
        let mut sets = self.index.sets_for(facts).peekable();
        if sets.peek().is_none() {
            return Vec::new();
        }
        let Ok((request, entities)) = self.names.request(facts, now, &[]) else {
            return vec![Ruling::by_host("unreadable", RuleVerdict::Fail, "Cedar cannot hold its facts")];
        };
        let mut rulings = Vec::new();
        for set in sets {
            let response = Authorizer::new().is_authorized(&request, set, &entities);
            for id in response.diagnostics().reason() {
                rulings.extend_from_slice(&self.rulings[id]);
            }
            // Cedar skips a rule that fails, which for a `forbid` would mean "go ahead".
            for AuthorizationError::PolicyEvaluationError(failure) in response.diagnostics().errors() {
                let rule: &str = failure.policy_id().as_ref();
                let reason = format!("Rule `{rule}` failed: {}", cause(failure.inner()));
                rulings.push(Ruling::new(rule, RuleVerdict::Fail, Some(&reason)));
            }
        }
        rulings
    }
}

/// Cedar's own messages quote the operands, which the log may not be allowed to hold.
pub fn cause(error: &EvaluationError) -> &'static str {
    match error {
        EvaluationError::IntegerOverflow(_) => "integer overflow",
        EvaluationError::FailedExtensionFunctionExecution(_) => "a date or number is out of range",
        EvaluationError::EntityDoesNotExist(_) => "it refers to another record",
        EvaluationError::RecursionLimit(_) => "it is nested too deeply",
        _ => "it cannot be evaluated on this record",
    }
}
