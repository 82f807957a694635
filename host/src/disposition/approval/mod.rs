//! Approvals, rejections and restores, as they bear on a decision.

mod answers;
mod basis;
mod question;

pub use answers::{Answers, Approval, REVIEWS, Rejection, Restoration};
pub use question::Question;

use super::case::Case;
use super::pass::Pass;
use crate::policy::{Decision, Outcome, Ruling, Verdict};
use crate::record::{Layout, Moment};
use crate::store::{Read, StoreResult, Transaction, Write};

/// Where a record's review stands.
#[derive(Default)]
pub struct Standing {
    pub answers: Option<Answers>,
    /// One for each role that must approve. None if the record would stay anyway.
    pub questions: Vec<Question>,
}

/// Which questions get their basis, for which the whole record is read.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// Those that have an approval to check.
    Decide,
    /// All.
    Review,
}

/// Brings what people have said to bear on the decisions of `cases`.
pub async fn weigh(
    pass: &Pass<'_>,
    layout: &Layout,
    reader: &dyn Read,
    cases: &mut [Case],
    purpose: Purpose,
) -> StoreResult<()> {
    let could_go = |case: &Case| case.decision.outcome <= Outcome::NeedsApproval;
    let wanted = cases.iter().filter(|case| purpose == Purpose::Review || could_go(case));
    let mut answers = Answers::read(reader, layout, wanted.map(|case| &case.id)).await?;
    cases.iter_mut().for_each(|case| case.standing.answers = answers.remove(&case.id));

    let needs_a_basis = |case: &&Case| {
        let is_approved = case.standing.answers.as_ref().is_some_and(|it| !it.approvals.is_empty());
        could_go(case) && (purpose == Purpose::Review || is_approved) && !asks(case).is_empty()
    };
    let digests =
        basis::of_records(layout, reader, &Vec::from_iter(cases.iter().filter(needs_a_basis))).await?;
    for case in cases.iter_mut().filter(|case| could_go(case)) {
        case.standing.questions = question::all(pass, case, asks(case), digests.get(&case.id));
        conclude(case, pass.as_of);
    }
    Ok(())
}

/// Inside CLAIM. It is the fence against a late rejection, and the digests must not outlive the record.
pub async fn forget(layout: &Layout, tx: &dyn Transaction, cases: &[Case]) -> StoreResult<()> {
    let keys = cases.iter().filter_map(|case| Some(case.standing.answers.as_ref()?.key(layout, &case.id)));
    tx.write(REVIEWS, Write::Delete(keys.collect())).await
}

/// The rulings that ask for approval: the policies', and those that people have caused.
fn asks(case: &Case) -> Vec<Ruling> {
    let mut asks: Vec<Ruling> =
        case.decision.grounds.iter().filter(|it| it.role().is_some()).cloned().collect();
    let Some(answers) = &case.standing.answers else { return asks };
    let ask = |rule, role: &str, reason| Ruling::by_host(rule, Verdict::RequireApproval(role.into()), reason);
    for Rejection { role, by, at, reason, .. } in &answers.rejections {
        asks.push(ask("rejected", role, format!("Rejected by {by} on {}: {reason}", Moment::from(*at))));
    }
    if let Some(Restoration { by, at, reason }) = &answers.restoration {
        let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        let mut roles: Vec<String> = asks.iter().filter_map(Ruling::role).map(String::from).collect();
        roles.extend(roles.is_empty().then(|| crate::schedule::REVIEWER.to_owned()));
        let reason = format!("Restored by {by} on {}{reason}", Moment::from(*at));
        asks.extend(roles.iter().map(|role| ask("restored", role, reason.clone())));
    }
    asks
}

fn conclude(case: &mut Case, now: Moment) {
    let (Standing { answers, questions }, decision) = (&case.standing, &mut case.decision);
    let rejections = answers.iter().flat_map(|answers| &answers.rejections);
    if let Some(Rejection { by, until, reason, .. }) = rejections.max_by_key(|rejection| rejection.until)
        && Moment::from(*until) > now
    {
        return decision
            .keep("rejected", format!("Rejected by {by} until {}: {reason}", Moment::from(*until)));
    }
    if questions.is_empty() {
        return;
    }
    let approvals: Vec<_> = questions.iter().filter_map(Question::logged).collect();
    let mut rulings: Vec<Ruling> =
        decision.grounds.iter().filter(|it| it.role().is_none()).cloned().collect();
    for question in questions {
        rulings.extend(question.rulings());
    }
    *decision = Decision { approvals, ..Decision::of(rulings, decision.due, decision.policy_hash.clone()) };
}
