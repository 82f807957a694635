//! Approvals that the console has signed. Whoever can write to the database can neither make one, nor bring back one
//! that a later entry in the log has ended.

use std::collections::HashMap;

use futures_util::TryStreamExt;
use jiff::tz::TimeZone;
use serde_json::json;

use super::case::Case;
use crate::base::{Id, Moment, Result, is_off};
use crate::ledger::identity;
use crate::ledger::reviews::{Answers, Approval};
use crate::log::key::{self, Key};
use crate::log::search::{Logged, Search};
use crate::store::StoreResult;
use crate::work::{View, same_role};

/// Its first line is the version of the format.
const HEADING: &str = "dispono approval v1";
/// The entries after which every earlier approval of their record is void.
const ENDINGS: [&str; 4] = ["rejected", "extended", "made_permanent", "restored"];

/// Tells a store from any other, even from a copy of it under another name.
pub async fn name_of_the_store(view: View<'_>) -> StoreResult<String> {
    Ok(format!("{}/{}", view.job.store_name, identity::id(view.reader).await?.unwrap_or_default()))
}

/// What is signed. The `basis` stands for the record's collection, its id and its revision.
fn statement(store: &str, approval: &Approval, answers: &Answers) -> String {
    let Approval { role, by, at, basis, .. } = approval;
    format!(
        "{HEADING}\n{}\n",
        json!([store, basis, role, by, at.timestamp_millis(), answers.is_a_transfer_by(role)])
    )
}

pub fn sign(key: &Key, store: &str, approval: &Approval, answers: &Answers) -> Result<String> {
    let note = key::sign(&statement(store, approval, answers), &[key])?;
    Ok(note.lines().last().unwrap_or_default().to_owned())
}

/// Where the config has `review.keys`, notes on each approval of `cases` why it cannot be trusted, if it cannot.
pub async fn check(view: View<'_>, cases: &mut [Case]) -> StoreResult<()> {
    let keys = &view.job.review.keys;
    let is_approved = |case: &&Case| case.answers.as_ref().is_some_and(|it| !it.approvals.is_empty());
    let approved = Case::ids(cases.iter().filter(|_| !keys.is_empty()).filter(is_approved));
    if approved.is_empty() {
        return Ok(());
    }
    let (store, mut logged) = (name_of_the_store(view).await?, HashMap::<Option<Id>, Vec<Logged>>::new());
    let mut entries = Search::among(&view.layout.documents, approved).read(&*view.job.store).await?;
    while let Some(entry) = entries.try_next().await? {
        if ends_all(&entry) || entry.text("kind") == "sent_to_transfer" {
            logged.entry(entry.id()).or_default().push(entry);
        }
    }
    for (id, answers) in cases.iter_mut().filter_map(|case| Some((&case.id, case.answers.as_mut()?))) {
        let distrust = |approval: &Approval| {
            let note = format!(
                "{}\n{}\n",
                statement(&store, approval, answers),
                approval.signature.as_deref().unwrap_or_default()
            );
            let ends_it = |entry: &Logged| {
                // An entry whose time cannot be read counts as later, which keeps the record.
                let is_later =
                    !Moment::parse(entry.text("at"), &TimeZone::UTC).is_ok_and(|at| at <= approval.at.into());
                let lacks_its_transfer = same_role(entry.text("role"), &approval.role)
                    && !answers.is_a_transfer_by(&approval.role);
                is_later && (ends_all(entry) || lacks_its_transfer)
            };
            if keys.iter().all(|public| key::signed_text(&note, public).is_none())
                && !is_off("an approval's signature")
            {
                return Some("does not count: no key under `review.keys` has signed it");
            }
            let is_ended = logged.get(&Some(id.clone())).is_some_and(|all| all.iter().any(ends_it));
            (is_ended && !is_off("an approval that the log has ended"))
                .then_some("does not count: a later entry in the log has ended it")
        };
        let all = Vec::from_iter(answers.approvals.iter().map(distrust));
        answers.approvals.iter_mut().zip(all).for_each(|(approval, distrust)| approval.distrust = distrust);
    }
    Ok(())
}

/// A claim too, since a flat document can come back just as it was.
fn ends_all(entry: &Logged) -> bool {
    ENDINGS.contains(&entry.text("kind")) || entry.text("step") == "claim"
}
