//! Approvals, rejections and restores, as they bear on a decision.

use super::case::Case;
use super::question::{self, Question};
use super::{basis, signatures};
use crate::base::{Moment, is_off};
use crate::ledger::reviews::{Answers, Keeping, Rejection, Restoration};
use crate::policy::{Decision, Outcome, RuleVerdict, Ruling};
use crate::store::StoreResult;
use crate::work::{View, same_role};

/// Which questions get their basis, for which the whole record is read.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// Those that have an approval to check.
    Decide,
    /// All.
    Review,
}

/// Brings what people have said to bear on the decisions of `cases`.
pub async fn weigh(view: View<'_>, cases: &mut [Case], purpose: Purpose) -> StoreResult<()> {
    let could_go = |case: &Case| case.decision.outcome <= Outcome::NeedsApproval;
    let wanted = cases.iter().filter(|case| purpose == Purpose::Review || could_go(case));
    let mut answers = Answers::read(view.reader, view.layout, wanted.map(|case| &case.id)).await?;
    cases.iter_mut().for_each(|case| case.answers = answers.remove(&case.id));
    signatures::check(view, cases).await?;

    let needs_a_basis = |case: &&Case| {
        let is_approved = case.answers.as_ref().is_some_and(|it| !it.approvals.is_empty());
        could_go(case) && (purpose == Purpose::Review || is_approved) && !asks(case).is_empty()
    };
    let digests = basis::of_records(view, &Vec::from_iter(cases.iter().filter(needs_a_basis))).await?;
    for case in cases.iter_mut().filter(|case| could_go(case)) {
        // Of the two clocks, the later one lets less go.
        let marked_at =
            case.disposition.as_ref().map_or(view.now().max(view.store_time()), |mark| mark.at.into());
        let approvals = case.answers.as_ref().map_or(&[][..], |answers| &answers.approvals);
        let (approvals, mut asked) = (approvals.to_vec(), asks(case));
        if case.answers.as_ref().is_some_and(|it| it.transfer.is_some()) && !is_off("a reviewer's transfer") {
            // Only after the digest, since what others have approved is destruction, and a transfer adds to that.
            let further = as_a_transfer(view, case);
            asked.extend(Vec::from_iter(
                further.into_iter().filter(|it| !asked.iter().any(|own| is_of_one_role(own, it))),
            ));
        }
        let asked = if could_go(case) { asked } else { Vec::new() };
        case.questions = question::all(view.job, asked, &approvals, digests.get(&case.id), marked_at);
        conclude(case, view.as_of);
    }
    Ok(())
}

/// Gives the record the action `transfer`, under which the policies must let it go too. Returns what they then ask.
fn as_a_transfer(view: View<'_>, case: &mut Case) -> Vec<Ruling> {
    if case.redaction.is_some() {
        case.decision.keep("sent-to-transfer", "A reviewer has sent it to the archive, so it stays whole");
        return Vec::new();
    }
    case.reading = case.reading.clone().of_a_transfer();
    let (decision, _) = view.job.bundle.decide_with_rulings(&case.reading, view.as_of);
    if decision.outcome > Outcome::NeedsApproval {
        case.decision = decision;
        return Vec::new();
    }
    decision.grounds.into_iter().filter(|it| it.role().is_some()).collect()
}

fn is_of_one_role(one: &Ruling, other: &Ruling) -> bool {
    one.role().zip(other.role()).is_some_and(|(one, other)| same_role(one, other))
}

/// The rulings that ask for approval: the policies', and those that people have caused.
fn asks(case: &Case) -> Vec<Ruling> {
    let mut asks: Vec<Ruling> =
        case.decision.grounds.iter().filter(|it| it.role().is_some()).cloned().collect();
    let Some(answers) = &case.answers else { return asks };
    let ask =
        |rule, role: &str, reason| Ruling::by_host(rule, RuleVerdict::RequireApproval(role.into()), reason);
    for Rejection { role, by, at, reason, kind, .. } in &answers.rejections {
        let (rule, verb) =
            if *kind == Keeping::Rejected { ("rejected", "Rejected") } else { ("extended", "Extended") };
        asks.push(ask(rule, role, format!("{verb} by {by} on {}: {reason}", Moment::from(*at))));
    }
    if let Some(Restoration { by, at, reason }) = &answers.restoration
        && !is_off("review after a restore")
    {
        let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        let mut roles: Vec<String> = asks.iter().filter_map(Ruling::role).map(String::from).collect();
        roles.extend(roles.is_empty().then(|| crate::schedule::REVIEWER.to_owned()));
        let reason = format!("Restored by {by} on {}{reason}", Moment::from(*at));
        asks.extend(roles.iter().map(|role| ask("restored", role, reason.clone())));
    }
    asks
}

fn conclude(case: &mut Case, now: Moment) {
    let Case { answers, questions, decision, .. } = case;
    let rejections = answers.iter().flat_map(|answers| &answers.rejections);
    if let Some(rejection) = rejections.max_by_key(|rejection| rejection.until)
        && Moment::from(rejection.until) > now
        && !is_off("a rejection")
    {
        let (rule, words) = rejection.in_words();
        return decision.keep(rule, format!("{words}: {}", rejection.reason));
    }
    if questions.is_empty() {
        return;
    }
    let approvals: Vec<_> = questions.iter().filter_map(Question::logged).collect();
    let mut rulings: Vec<Ruling> =
        decision.grounds.iter().filter(|it| it.role().is_none()).cloned().collect();
    for question in questions.iter() {
        rulings.extend(question.rulings());
    }
    *decision = Decision { approvals, ..Decision::of(rulings, decision.due, decision.policy_hash.clone()) };
}
