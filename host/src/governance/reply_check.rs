//! Whether a person may give a reply on a record, and in which role.

use std::sync::Arc;

use super::check_code;
use super::reply::{Reply, ReviewAnswer};
use crate::base::{Error, Moment, Result, is_off, quoted};
use crate::decide::{Case, Question, signatures};
use crate::ledger::reviews::{Answers, Approval, Keeping, Rejection, SentToTransfer};
use crate::log::key::Key;
use crate::log::{Answer, Event};
use crate::policy::Outcome;
use crate::record::Layout;
use crate::schedule::REVIEWER;
use crate::work::{Context, same_role};

#[derive(Default)]
pub struct Options {
    pub role: Option<String>,
    /// Replaces the role's earlier answer.
    pub overrule: bool,
    /// The console's, with which each approval is signed.
    pub key: Option<Arc<Key>>,
}

impl Options {
    /// Refuses someone who could answer nothing.
    pub fn check(&self, context: &Context) -> Result<()> {
        let actor = &context.author.actor;
        if context.job.review.roles_of(actor).any(|role| self.allows(context, role)) {
            return Ok(());
        }
        let role = self.role.as_ref().map_or("any role".into(), |role| format!("the role `{role}`"));
        let example = format!("{} = [{:?}]", self.role.as_deref().unwrap_or("ROLE"), actor.name);
        Err(Error::input(format!("{actor} does not hold {role}"))
            .hint(format!("the config lists who does under `[roles]`, as in: {example}")))
    }

    fn allows(&self, context: &Context, role: &str) -> bool {
        context.job.review.has_role(&context.author.actor, role)
            && self.role.as_ref().is_none_or(|it| same_role(it, role))
    }
}

/// The record's new answers and the entry for the log, unless the reply changes nothing.
pub fn answer(
    context: &Context,
    (store, layout): (&str, &Layout),
    case: &Case,
    reply: &Reply,
    options: &Options,
) -> Result<Option<(Answers, Event)>> {
    let mut answers = case.answers.clone().unwrap_or_default();
    let review = Review { context, case, reply, options };
    let role = match reply.verdict {
        ReviewAnswer::Approve => review.approve(&mut answers)?,
        ReviewAnswer::Transfer => review.send_to_transfer(&mut answers)?,
        ReviewAnswer::Reject => review.keep(&mut answers, Keeping::Rejected)?,
        ReviewAnswer::Extend => review.keep(&mut answers, Keeping::Extended)?,
        ReviewAnswer::Permanent => review.keep(&mut answers, Keeping::Permanent)?,
    };
    let Some(role) = role else { return Ok(None) };
    if !reply.verdict.keeps() {
        review.sign(store, &role, &mut answers)?;
    }
    let asking = case.questions.iter().filter(|it| same_role(&it.role, &role)).flat_map(|it| &it.asks);
    let entry = Answer {
        subject: case.subject(layout),
        rules: asking.map(|ask| ask.rule.clone()).collect(),
        role,
        policy_hash: case.decision.policy_hash.clone(),
        reason: reply.reason.clone(),
        until: reply.until,
        overrules: options.overrule,
        list: reply.check.as_deref().and_then(check_code::listed_at).map(check_code::list_number),
    };
    let event = match reply.verdict {
        ReviewAnswer::Approve => Event::Approved(entry),
        ReviewAnswer::Transfer => Event::SentToTransfer(entry),
        ReviewAnswer::Reject => Event::Rejected(entry),
        ReviewAnswer::Extend => Event::Extended(entry),
        ReviewAnswer::Permanent => Event::MadePermanent(entry),
    };
    Ok(Some((answers, event)))
}

struct Review<'a> {
    context: &'a Context<'a>,
    case: &'a Case,
    reply: &'a Reply,
    options: &'a Options,
}

impl Review<'_> {
    /// Signs the role's approval, if that is new or counts already. Any other may be forged.
    fn sign(&self, store: &str, role: &str, answers: &mut Answers) -> Result<()> {
        let (keys, key) = (&self.context.job.review.keys, self.options.key.as_deref());
        if !keys.is_empty() && key.is_none_or(|key| !keys.contains(&key.public)) {
            return Err(Error::input(
                "the config accepts only approvals that a console under `review.keys` has signed",
            )
            .hint("approve it in that console"));
        }
        let is_same = |one: &Approval, other: &Approval| {
            (&one.by, one.at, &one.basis) == (&other.by, other.at, &other.basis)
        };
        let is_sound = |it: &Approval| {
            let mut stored = self.case.answers.iter().flat_map(|answers| &answers.approvals);
            !stored.any(|old| is_same(old, it))
                || self.case.questions.iter().flat_map(|it| &it.approval).any(|old| is_same(old, it))
        };
        if let Some((at, key)) =
            answers.approvals.iter().position(|it| same_role(&it.role, role) && is_sound(it)).zip(key)
        {
            answers.approvals[at].signature =
                Some(signatures::sign(key, store, &answers.approvals[at], answers)?);
        }
        Ok(())
    }

    /// Returns the role, unless nothing changes.
    fn approve(&self, answers: &mut Answers) -> Result<Option<String>> {
        if self.reply.is_listed_as_going() && self.case.goes() {
            return Ok(None);
        }
        let is_own = |it: &mut SentToTransfer| self.options.allows(self.context, &it.role);
        if let Some(SentToTransfer { role, by }) = answers.transfer.take_if(is_own) {
            if self.options.overrule {
                // With no archive it is asked about by no one, and must still be able to return to the list.
                answers.approvals.retain(|it| !same_role(&it.role, &role));
                return Ok(if self.case.questions.is_empty() { None } else { self.add_approval(answers)? }
                    .or(Some(role)));
            }
            answers.transfer = Some(SentToTransfer { role, by });
        }
        self.add_approval(answers)
    }

    fn send_to_transfer(&self, answers: &mut Answers) -> Result<Option<String>> {
        if self.case.redaction.is_some() || self.case.family.parts.is_large {
            return Err(Error::input(
                "it cannot be transferred: only some of its fields are due, or its family is too large",
            )
            .hint("extend it, or keep it permanently"));
        }
        let reading = self.case.reading.clone().of_a_transfer();
        let (decision, _) = self.context.job.bundle.decide_with_rulings(&reading, self.context.as_of);
        if decision.outcome > Outcome::NeedsApproval && self.case.decision.outcome <= Outcome::NeedsApproval {
            return Err(Error::input(format!(
                "as a transfer it would be `{}`: {}",
                decision.outcome, decision.reason
            ))
            .hint("a transfer needs an `[archive]` in the config, and a rule that permits it"));
        }
        let approved =
            if self.case.goes() && (self.reply.is_listed_as_going() || self.case.questions.is_empty()) {
                None
            } else {
                self.add_approval(answers)?
            };
        if answers.transfer.is_some() {
            return Ok(approved);
        }
        let role = approved.map_or_else(|| self.role_to_keep_in(answers), Ok)?;
        answers.transfer = Some(SentToTransfer { role: role.clone(), by: self.context.author.actor.clone() });
        Ok(Some(role))
    }

    fn add_approval(&self, answers: &mut Answers) -> Result<Option<String>> {
        let (actor, overrule) = (&self.context.author.actor, self.options.overrule);
        let mut own = self.own_questions()?;
        let standing: Vec<&Rejection> = answers.rejections.iter().filter(|it| self.stands(it)).collect();
        if let Some(rejection) = standing.first()
            && !is_off("approving over a rejection")
        {
            own.retain(|question| overrule && standing.iter().any(|it| same_role(&it.role, &question.role)));
            if own.is_empty() {
                return Err(still_rejected(rejection));
            }
        }
        let is_theirs = |question: &&Question| {
            let stands = answers.approvals.iter().any(|it| same_role(&it.role, &question.role));
            stands && question.approval.as_ref().is_some_and(|it| it.by.could_be(actor))
        };
        let is_known_alike =
            |question: &Question| question.approval.iter().all(|it| it.by.is_known_like(actor));
        own.retain(|question| {
            question.approval.is_none() || overrule && !(is_theirs(question) && is_known_alike(question))
        });
        let question = match (
            own.as_slice(),
            self.case
                .questions
                .iter()
                .filter(|it| !own.iter().any(|own| own.role == it.role))
                .find(is_theirs)
                .filter(|_| !is_off("two roles, in the reply")),
        ) {
            ([], _) => return Ok(None),
            ([question], None) => question,
            (_, Some(theirs)) if theirs.approval.as_ref().is_some_and(|it| !it.by.is_known_like(actor)) => {
                return Err(Error::input(format!(
                    "its approval as `{}` came another way, and could be from the same person",
                    theirs.role
                ))
                .hint("one record's approvals must all come from the console, or all from database users"));
            }
            (_, Some(theirs)) => {
                let (role, others) = (&theirs.role, roles(&own));
                return Err(Error::input(format!(
                    "{actor} has approved it as `{role}`: someone else must as {others}"
                )));
            }
            (_, None) => {
                return Err(Error::input(format!("{actor} could approve it as any one of {}", roles(&own)))
                    .hint("choose with `--role`"));
            }
        };
        let basis = question.basis.clone().ok_or_else(|| Error::input("the record cannot be read"))?;
        let listed_at = self.reply.check.as_deref().and_then(check_code::listed_at);
        if !is_off("a list's age")
            && listed_at
                .is_some_and(|at| at.plus(self.context.job.review.valid_for) <= self.context.store_time())
        {
            return Err(Error::input("the list is older than an approval lasts").hint("export a new one"));
        }
        for rejection in answers.rejections.iter_mut().filter(|it| same_role(&it.role, &question.role)) {
            rejection.until = rejection.until.min(self.context.as_of.into());
        }
        answers.approvals.retain(|approval| !same_role(&approval.role, &question.role));
        answers.approvals.push(Approval {
            role: question.role.clone(),
            by: actor.clone(),
            at: self.context.store_time().into(),
            basis,
            signature: None,
            distrust: None,
        });
        Ok(Some(question.role.clone()))
    }

    fn keep(&self, answers: &mut Answers, kind: Keeping) -> Result<Option<String>> {
        let (by, at) = (self.context.author.actor.clone(), self.context.store_time().into());
        let until = if kind == Keeping::Permanent { Some(Moment::END_OF_TIME) } else { self.reply.until };
        let Some((reason, until)) = self.reply.reason.clone().zip(until.map(Into::into)) else {
            return Err(Error::input("to keep a record needs a reason and, unless it is for good, a date"));
        };
        if answers
            .rejections
            .iter()
            .any(|it| (&it.by, &it.reason, it.until, it.kind) == (&by, &reason, until, kind))
        {
            return Ok(None);
        }
        let role = self.role_to_keep_in(answers)?;
        let earlier = answers.rejections.extract_if(.., |it| same_role(&it.role, &role)).last();
        if let Some(later) = earlier.filter(|it| it.until > until && !self.options.overrule) {
            return Err(still_rejected(&later));
        }
        if !is_off("a rejection voids approvals") {
            answers.approvals.clear();
        }
        answers.rejections.push(Rejection { role: role.clone(), by, at, reason, until, kind });
        Ok(Some(role))
    }

    fn role_to_keep_in(&self, answers: &Answers) -> Result<String> {
        let allows = |role: &&String| self.options.allows(self.context, role);
        // An approval can be taken back even while something else keeps the record.
        let approved = answers.approvals.iter().map(|it| &it.role).find(allows);
        let approved = approved.filter(|_| {
            self.reply.check.is_none() || self.case.questions.is_empty() || self.reply.is_listed_as_going()
        });
        // Anyone who has a role can stop a record that would go, even if no rule asks them about it.
        let own = Vec::from_iter(
            self.context
                .job
                .review
                .roles_of(&self.context.author.actor)
                .filter(|it| self.options.allows(self.context, it)),
        );
        let any = own
            .iter()
            .find(|it| same_role(it, REVIEWER))
            .or(own.first())
            .filter(|_| self.case.goes() || self.reply.is_listed_as_going());
        match self.own_questions() {
            Ok(own) => Ok(own[0].role.clone()),
            Err(cause) => approved.cloned().or(any.map(ToString::to_string)).ok_or(cause),
        }
    }

    /// Those that the actor may answer, and has seen as they are. Never none.
    fn own_questions(&self) -> Result<Vec<&Question>> {
        let (all, decision) = (Vec::from_iter(&self.case.questions), &self.case.decision);
        if all.is_empty() {
            return Err(Error::input(format!(
                "it does not await approval, but is `{}`: {}",
                decision.outcome, decision.reason
            )));
        }
        let mut own = all.clone();
        own.retain(|question| self.options.allows(self.context, &question.role));
        if own.is_empty() {
            let actor = &self.context.author.actor;
            return Err(Error::input(format!("it needs {}, and {actor} acts in another role", roles(&all)))
                .hint("the config says who holds each role, under `[roles]`"));
        }
        own.retain(|question| {
            self.reply.check.as_ref().is_none_or(|check| {
                is_off("a row that has changed") || check_code::has_shown(check, question)
            })
        });
        let standing = self
            .case
            .answers
            .iter()
            .flat_map(|it| &it.rejections)
            .find(|it| self.stands(it) && it.kind != Keeping::Rejected);
        if let Some(rejection) = standing.filter(|_| own.is_empty()) {
            return Err(still_rejected(rejection));
        }
        if own.is_empty() {
            return Err(Error::input(
                "the record, or what is asked about it, has changed since the list was made",
            )
            .hint("or it was rejected since, or listed for another role: list it again for your role"));
        }
        Ok(own)
    }

    fn stands(&self, rejection: &Rejection) -> bool {
        Moment::from(rejection.until) > self.context.as_of
    }
}

fn still_rejected(Rejection { role, by, until, kind, .. }: &Rejection) -> Error {
    let until = Moment::from(*until);
    let message = match kind {
        Keeping::Rejected => format!("{by} has rejected it until {until}"),
        Keeping::Extended => format!("{by} has extended it until {until}"),
        Keeping::Permanent => format!("{by} has made it permanent"),
    };
    Error::input(message).hint(format!("someone in the role `{role}` can change that with `--overrule`"))
}

fn roles(questions: &[&Question]) -> String {
    quoted(questions.iter().map(|question| &question.role))
}
