//! What one role is asked about a record, and whether its approval still counts.

use serde_json::json;

use super::Approval;
use crate::config::same_role;
use crate::disposition::case::Case;
use crate::disposition::pass::Pass;
use crate::log::Approver;
use crate::policy::{Ruling, Verdict, sha256};
use crate::record::Moment;

pub struct Question {
    pub role: String,
    pub asks: Vec<Ruling>,
    /// A digest of the record and of the rules that ask.
    pub basis: Option<String>,
    /// Only one that counts.
    pub approval: Option<Approval>,
    /// Why the role's approval does not count, if it has given one.
    lapse: Option<String>,
}

/// `record` is the record's digest.
pub fn all(pass: &Pass, case: &Case, asks: Vec<Ruling>, record: Option<&String>) -> Vec<Question> {
    let mut questions: Vec<Question> = Vec::new();
    for ask in asks {
        let role = ask.role().unwrap_or_default().to_owned();
        match questions.iter_mut().find(|question| same_role(&question.role, &role)) {
            Some(question) => question.asks.push(ask),
            None => {
                questions.push(Question { role, asks: vec![ask], basis: None, approval: None, lapse: None })
            }
        }
    }
    let mut counted: Vec<&Approval> = Vec::new();
    for question in &mut questions {
        question.basis = record.map(|record| question.digest(pass, record));
        let mut approvals = case.standing.answers.iter().flat_map(|answers| &answers.approvals);
        let Some(approval) = approvals.find(|it| same_role(&it.role, &question.role)) else { continue };
        question.lapse = question.objection(pass, case, approval, &counted);
        if question.lapse.is_none() {
            question.approval = Some(approval.clone());
            counted.push(approval);
        }
    }
    questions
}

impl Question {
    /// Once it is approved, the rules that asked speak for disposal.
    pub fn rulings(&self) -> Vec<Ruling> {
        if let Some(Approval { by, .. }) = &self.approval {
            let reason = format!("Approved by {by} as `{}`", self.role);
            return self
                .asks
                .iter()
                .map(|ask| Ruling::new(&ask.rule, Verdict::Dispose, Some(&reason)))
                .collect();
        }
        let verdict = || Verdict::RequireApproval(self.role.clone());
        let asks = self.asks.iter().map(|ask| Ruling { verdict: verdict(), ..ask.clone() });
        asks.chain(self.lapse.iter().map(|cause| Ruling::by_host("lapsed", verdict(), cause))).collect()
    }

    pub fn logged(&self) -> Option<Approver> {
        let Approval { by, at, .. } = self.approval.as_ref()?;
        Some(Approver { role: self.role.clone(), by: by.clone(), at: (*at).into() })
    }

    fn digest(&self, pass: &Pass, record: &str) -> String {
        let mut rules: Vec<&str> = self.asks.iter().map(|ask| pass.job.bundle.fingerprint(ask)).collect();
        rules.sort_unstable();
        rules.dedup();
        sha256(json!([record, crate::table::folded(&self.role), rules]).to_string().as_bytes())
    }

    /// The job trusts its own config, and not the one that the reviewer's command was given.
    fn objection(
        &self,
        pass: &Pass,
        case: &Case,
        approval: &Approval,
        counted: &[&Approval],
    ) -> Option<String> {
        let (Approval { by, role, .. }, settings) = (approval, &pass.job.review);
        let expiry = Moment::from(approval.at).plus(settings.valid_for);
        // Of the two clocks, the later one lets less go.
        let marked_at = case.disposition.as_ref().map_or(pass.now().max(pass.stamp()), |mark| mark.at.into());
        let cause = if self.basis.as_ref() != Some(&approval.basis) {
            "has lapsed: the record, or a rule that asks for it, has changed".to_owned()
        } else if expiry <= marked_at {
            format!("lapsed on {expiry}, before the record was marked")
        } else if !settings.holds(by, role) {
            "does not count: the config does not give them that role".to_owned()
        } else if counted.iter().any(|other| other.by.could_be(by)) {
            "does not count: they have approved in another role".to_owned()
        } else {
            return None;
        };
        Some(format!("The approval by {by} as `{role}` {cause}"))
    }
}
