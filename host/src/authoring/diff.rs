//! What changes for each record between two bundles.

use std::collections::BTreeSet;

use bson::Document;
use serde::Serialize;

use crate::base::{Id, Moment};
use crate::log::Subject;
use crate::policy::{Bundle, Decision, Outcome, Reading};
use crate::record::{Family, Layout};

/// How a record's decision changes, from the most serious change to the least.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    NewlyDestroyed,
    /// It is due earlier, or had no due date before.
    Earlier,
    /// Between two decisions that keep it, or from `dispose` to one of them.
    Decision,
    Later,
    /// Its action, or the roles that its schedules name, which will matter once it is due.
    Terms,
}

/// The serialised form is part of `--json`.
#[derive(Serialize)]
pub struct Difference {
    pub change: Change,
    #[serde(flatten)]
    pub subject: Subject,
    pub old: Side,
    pub new: Side,
}

#[derive(Serialize)]
pub struct Side {
    #[serde(flatten)]
    pub decision: Decision,
    pub action: Option<String>,
    /// The roles that must approve by its schedules, whatever the rules add.
    pub approval: BTreeSet<String>,
}

impl Change {
    pub const ALL: [Self; 5] =
        [Self::NewlyDestroyed, Self::Earlier, Self::Decision, Self::Later, Self::Terms];

    pub fn label(self) -> &'static str {
        match self {
            Self::NewlyDestroyed => "newly destroyed",
            Self::Earlier => "due earlier",
            Self::Decision => "other decision",
            Self::Later => "due later",
            Self::Terms => "other terms",
        }
    }

    fn of(old: &Side, new: &Side) -> Option<Self> {
        let has_other_terms = (&old.action, &old.approval) != (&new.action, &new.approval);
        let (old, new) = (&old.decision, &new.decision);
        let [was, is] = [old, new].map(|decision| decision.due.unwrap_or(Moment::END_OF_TIME));
        let kinds = [
            new.is_dispose() && !old.is_dispose(),
            is < was,
            (old.outcome, &old.roles) != (new.outcome, &new.roles),
            is > was,
            has_other_terms,
        ];
        Self::ALL.into_iter().zip(kinds).find_map(|(kind, applies)| applies.then_some(kind))
    }
}

/// What two bundles make of one page of documents.
pub struct Comparison {
    pub records: usize,
    /// The records that either bundle could decide without an error.
    pub decided: usize,
    pub differences: Vec<Difference>,
}

impl Comparison {
    pub fn of(
        bundles: [&Bundle; 2],
        layout: &Layout,
        documents: &[Document],
        families: &[Family],
        now: Moment,
    ) -> Self {
        let [old, new] = bundles.map(|bundle| {
            let readings: Vec<Reading> = documents
                .iter()
                .zip(families)
                .map(|(it, family)| bundle.vocabulary.read(it, layout, family))
                .collect();
            let side = |(decision, reading): (Decision, Reading)| {
                let (action, approval) = reading.terms.map(|it| (it.action, it.roles)).unzip();
                Side { decision, action, approval: approval.into_iter().flatten().collect() }
            };
            bundle.decide(&readings, now).into_iter().zip(readings).map(side).collect::<Vec<_>>()
        });
        let is_decided = |side: &Side| side.decision.outcome != Outcome::Error;
        let decided = old.iter().zip(&new).filter(|(old, new)| is_decided(old) || is_decided(new)).count();
        let difference = |((document, old), new)| {
            let subject = Subject::new(layout, Id::of(document));
            Some(Difference { change: Change::of(&old, &new)?, subject, old, new })
        };
        let differences = documents.iter().zip(old).zip(new).filter_map(difference).collect();
        Self { records: documents.len(), decided, differences }
    }
}
