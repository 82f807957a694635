//! How the rulings of many rules become one decision.

use std::fmt::{self, Display};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{Actor, Moment};

/// Starts the names of the host's own rules, which no policy may use.
pub const HOST_PREFIX: &str = "dispono:";

/// From the least strict to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Dispose,
    NeedsApproval,
    Retain,
    Error,
    Blocked,
}

/// What one rule says.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RuleVerdict {
    Dispose,
    /// Restricts what would otherwise go. Alone, it lets nothing go.
    RequireApproval(String),
    Retain,
    Fail,
    Hold(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ruling {
    pub rule: String,
    pub verdict: RuleVerdict,
    pub reason: String,
    /// The file of the component that gave it.
    pub guest: Option<String>,
}

/// The serialised form is part of the log's format, and of `--json`.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Decision {
    #[serde(rename = "decision")]
    pub outcome: Outcome,
    pub reason: String,
    /// The rules that gave this outcome.
    pub rules: Vec<String>,
    pub due: Option<Moment>,
    pub policy_hash: Arc<str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub holds: Vec<String>,
    /// The roles that must approve.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub roles: Vec<String>,
    /// The people who have approved.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub approvals: Vec<Approver>,
    /// Every ruling that was given.
    #[serde(skip)]
    pub grounds: Vec<Ruling>,
}

impl RuleVerdict {
    fn outcome(&self) -> Outcome {
        match self {
            Self::Dispose => Outcome::Dispose,
            Self::RequireApproval(_) => Outcome::NeedsApproval,
            Self::Retain => Outcome::Retain,
            Self::Fail => Outcome::Error,
            Self::Hold(_) => Outcome::Blocked,
        }
    }
}

impl Ruling {
    pub fn new(rule: &str, verdict: RuleVerdict, reason: Option<&str>) -> Self {
        let reason = reason.map(String::from).unwrap_or_else(|| match &verdict {
            RuleVerdict::Dispose => format!("Rule `{rule}` permits disposal"),
            RuleVerdict::RequireApproval(role) => format!("Rule `{rule}` needs approval by `{role}`"),
            RuleVerdict::Retain => format!("Rule `{rule}` forbids disposal"),
            RuleVerdict::Fail => format!("Rule `{rule}` failed"),
            RuleVerdict::Hold(name) => format!("Rule `{rule}` applies the hold `{name}`"),
        });
        Self { rule: rule.to_owned(), verdict, reason, guest: None }
    }

    pub fn role(&self) -> Option<&str> {
        if let RuleVerdict::RequireApproval(role) = &self.verdict { Some(role) } else { None }
    }

    /// Whether it keeps a record from going, and more firmly than any of `others`.
    pub fn adds_to(&self, others: &[Self]) -> bool {
        let covers = |other: &Self| match &self.verdict {
            RuleVerdict::RequireApproval(_) => {
                other.verdict == self.verdict || other.verdict == RuleVerdict::Retain
            }
            verdict => other.verdict == *verdict,
        };
        !matches!(self.verdict, RuleVerdict::Dispose | RuleVerdict::Fail) && !others.iter().any(covers)
    }

    pub fn by_host(rule: &str, verdict: RuleVerdict, reason: impl Display) -> Self {
        Self { rule: format!("{HOST_PREFIX}{rule}"), verdict, reason: reason.to_string(), guest: None }
    }
}

impl Decision {
    /// The strictest ruling wins, and a record with none is kept. The order of `rulings` does not matter.
    pub fn of(mut rulings: Vec<Ruling>, due: Option<Moment>, policy_hash: Arc<str>) -> Self {
        let outcome_of = |ruling: &Ruling| ruling.verdict.outcome();
        let strictest = rulings.iter().map(outcome_of).max();
        let permitted = rulings.iter().any(|ruling| ruling.verdict == RuleVerdict::Dispose);
        let outcome = match strictest {
            Some(outcome) if permitted || outcome >= Outcome::Retain => outcome,
            _ => {
                let reason = "No policy spoke for disposal";
                rulings.push(Ruling::by_host("no-permit", RuleVerdict::Retain, reason));
                Outcome::Retain
            }
        };
        rulings.sort();
        let distinct = |part: fn(&Ruling) -> Option<&String>| {
            let mut texts: Vec<String> = Vec::new();
            for text in rulings.iter().filter(|ruling| outcome_of(ruling) == outcome).filter_map(part) {
                if !texts.contains(text) {
                    texts.push(text.clone());
                }
            }
            texts
        };
        Self {
            outcome,
            reason: distinct(|ruling| Some(&ruling.reason)).join("; "),
            rules: distinct(|ruling| Some(&ruling.rule)),
            due,
            policy_hash,
            holds: distinct(|ruling| match &ruling.verdict {
                RuleVerdict::Hold(name) => Some(name),
                _ => None,
            }),
            roles: distinct(|ruling| match &ruling.verdict {
                RuleVerdict::RequireApproval(role) => Some(role),
                _ => None,
            }),
            approvals: Vec::new(),
            grounds: rulings,
        }
    }

    pub fn is_dispose(&self) -> bool {
        self.outcome == Outcome::Dispose
    }

    /// Keeps the record for a cause that no policy can see.
    pub fn keep(&mut self, rule: &str, reason: impl Display) {
        self.overrule(Ruling::by_host(rule, RuleVerdict::Retain, reason));
    }

    /// Keeps the record, and reports it.
    pub fn fail(&mut self, rule: &str, reason: impl Display) {
        self.overrule(Ruling::by_host(rule, RuleVerdict::Fail, reason));
    }

    fn overrule(&mut self, ruling: Ruling) {
        if ruling.verdict.outcome() > self.outcome {
            *self = Self::of(vec![ruling], self.due, self.policy_hash.clone());
        }
    }
}

impl Outcome {
    pub const ALL: [Self; 5] = [Self::Dispose, Self::NeedsApproval, Self::Retain, Self::Error, Self::Blocked];

    pub fn name(self) -> &'static str {
        match self {
            Self::Dispose => "dispose",
            Self::NeedsApproval => "needs_approval",
            Self::Retain => "retain",
            Self::Error => "error",
            Self::Blocked => "blocked",
        }
    }
}

impl Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The serialised form is part of the log's format.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Approver {
    pub role: String,
    pub by: Actor,
    pub at: Moment,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_strictest_ruling_wins_in_any_order_and_only_a_permit_lets_go() {
        let verdicts = [
            RuleVerdict::Dispose,
            RuleVerdict::RequireApproval("legal".into()),
            RuleVerdict::Retain,
            RuleVerdict::Fail,
            RuleVerdict::Hold("case".into()),
        ];
        let mut random = fastrand::Rng::with_seed(2);
        for present in 0..32usize {
            let expected = match present {
                16.. => Outcome::Blocked,
                8.. => Outcome::Error,
                0b011 => Outcome::NeedsApproval,
                0b001 => Outcome::Dispose,
                _ => Outcome::Retain,
            };
            let mut rulings: Vec<Ruling> = (0..10)
                .filter(|n| present & (1 << (n % 5)) != 0)
                .map(|n| Ruling::new(&format!("rule-{n}"), verdicts[n % 5].clone(), None))
                .collect();
            let decision = Decision::of(rulings.clone(), None, "".into());
            assert_eq!(decision.outcome, expected, "{rulings:?}");
            random.shuffle(&mut rulings);
            assert_eq!(Decision::of(rulings, None, "".into()), decision);
        }
    }
}
