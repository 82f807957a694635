//! What one role is asked about a record, and whether its approval still counts.

use serde_json::json;

use crate::base::names::folded;
use crate::base::{Moment, is_off};
use crate::ledger::reviews::Approval;
use crate::policy::{Approver, RuleVerdict, Ruling, sha256};
use crate::work::{ReadOnlyJob, same_role};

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

/// `record` is the record's digest. `marked_at` is when it was marked, or would be.
pub fn all(
    job: &ReadOnlyJob,
    asks: Vec<Ruling>,
    approvals: &[Approval],
    record: Option<&String>,
    marked_at: Moment,
) -> Vec<Question> {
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
        question.basis = record.map(|record| question.digest(job, record));
        let Some(approval) = approvals.iter().find(|it| same_role(&it.role, &question.role)) else {
            continue;
        };
        question.lapse = question.objection(job, approval, &counted, marked_at);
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
                .map(|ask| Ruling::new(&ask.rule, RuleVerdict::Dispose, Some(&reason)))
                .collect();
        }
        let verdict = || RuleVerdict::RequireApproval(self.role.clone());
        let asks = self.asks.iter().map(|ask| Ruling { verdict: verdict(), ..ask.clone() });
        asks.chain(self.lapse.iter().map(|cause| Ruling::by_host("lapsed", verdict(), cause))).collect()
    }

    pub fn logged(&self) -> Option<Approver> {
        let Approval { by, at, .. } = self.approval.as_ref()?;
        Some(Approver { role: self.role.clone(), by: by.clone(), at: (*at).into() })
    }

    fn digest(&self, job: &ReadOnlyJob, record: &str) -> String {
        let mut rules: Vec<&str> = self.asks.iter().map(|ask| job.bundle.fingerprint(ask)).collect();
        rules.sort_unstable();
        rules.dedup();
        if is_off("an approval's rules") {
            rules.clear();
        }
        sha256(json!([record, folded(&self.role), rules]).to_string().as_bytes())
    }

    /// The job trusts its own config, and not the one that the reviewer's command was given.
    fn objection(
        &self,
        job: &ReadOnlyJob,
        approval: &Approval,
        counted: &[&Approval],
        marked_at: Moment,
    ) -> Option<String> {
        let (Approval { by, role, .. }, settings) = (approval, &job.review);
        let expiry = Moment::from(approval.at).plus(settings.valid_for);
        let cause = if let Some(cause) = approval.distrust {
            cause.to_owned()
        } else if self.basis.as_ref() != Some(&approval.basis) && !is_off("an approval's basis") {
            "has lapsed: the record, or a rule that asks for it, has changed".to_owned()
        } else if expiry <= marked_at && !is_off("an approval's age") {
            format!("lapsed on {expiry}, before the record was marked")
        } else if !settings.has_role(by, role) && !is_off("an approver's role") {
            "does not count: the config does not give them that role".to_owned()
        } else if counted.iter().any(|other| !other.by.is_known_like(by)) {
            "does not count: one record's approvals must all come from the console, or all from database users".to_owned()
        } else if counted.iter().any(|other| other.by.could_be(by)) && !is_off("two roles, in the job") {
            "does not count: they have approved in another role".to_owned()
        } else {
            return None;
        };
        Some(format!("The approval by {by} as `{role}` {cause}"))
    }
}
