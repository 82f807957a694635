//! Recording reviewers' approvals and rejections.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use super::reply::{Reply, ReviewAnswer};
use super::reply_check::{self, Options};
use crate::base::{Error, Id, Result, is_off};
use crate::decide::{self, Case, Purpose, signatures};
use crate::ledger::lookup::{self, Found};
use crate::ledger::{Stage, dispositions, fences, identity, reviews};
use crate::store::{self, Committed, StoreResult, Transaction, ids_of};
use crate::work::{Editor, Job, Journal, Settled, View, batch};

pub enum AnswerResult {
    /// It is in the log, and the watcher has heard of it.
    Recorded,
    Unchanged,
    Refused(Error),
}

pub type Resolved<'a> = HashMap<Found, &'a Reply>;

/// Also returns what became of the replies that need no write. `in_doubt` are the ids of a list's bad
/// rows, any of which may have been meant to reject what another row approves.
pub async fn resolve<'a>(
    job: &Job,
    replies: &'a [Reply],
    in_doubt: &[&str],
) -> Result<(Resolved<'a>, Vec<(&'a Reply, AnswerResult)>)> {
    let text = |reply: &Reply| match &reply.collection {
        Some(collection) if job.layouts.len() > 1 => format!("{collection}/{}", reply.id),
        _ => reply.id.clone(),
    };
    let texts: Vec<String> = replies.iter().map(text).collect();
    let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
    let (mut by_record, mut settled) = (HashMap::<Found, Vec<&Reply>>::new(), Vec::new());
    let mut in_doubt: HashSet<Found> =
        lookup::matches(&*job.store, &job.layouts, in_doubt).await?.into_iter().flatten().collect();
    let all = lookup::matches(&*job.store, &job.layouts, &texts).await?;
    for ((reply, text), meant) in replies.iter().zip(texts).zip(all) {
        match lookup::only_record(&job.layouts, text, meant.clone()) {
            Ok(found) => by_record.entry(found).or_default().push(reply),
            Err(cause) => {
                // A row with an ambiguous id is a bad row too.
                in_doubt.extend(
                    meant.into_iter().filter(|_| !is_off("a review's ambiguous id") && reply.line.is_some()),
                );
                settled.push((reply, AnswerResult::Refused(cause)));
            }
        }
    }
    let mut resolved = Resolved::new();
    for (found, replies) in by_record {
        let first = replies[0];
        let agree = replies.iter().all(|reply| (reply.verdict, reply.until) == (first.verdict, first.until));
        if agree && !in_doubt.contains(&found) {
            settled.extend(replies[1..].iter().map(|reply| (*reply, AnswerResult::Unchanged)));
            resolved.insert(found, first);
        } else {
            let refusal =
                || Error::input("another row about this record says something else").hint("keep one row");
            settled.extend(replies.into_iter().map(|reply| (reply, AnswerResult::Refused(refusal()))));
        }
    }
    Ok((resolved, settled))
}

pub async fn record(
    editor: &Editor<'_>,
    replies: &Resolved<'_>,
    options: &Options,
    report: &dyn Fn(&Reply, AnswerResult),
) -> Result<()> {
    identity::upgrade(&*editor.job.store).await?;
    for (position, layout) in editor.job.layouts.iter().enumerate() {
        let reply_to = |id: &Id| replies[&(position, id.clone())];
        let attempt = async |ids: &[Id]| {
            let replies = Vec::from_iter(ids.iter().map(reply_to));
            let work = async |tx: &dyn Transaction| {
                write(editor.view_in(tx, layout), tx, ids, &replies, options).await
            };

            let stopped = Vec::from_iter(
                ids.iter()
                    .zip(&replies)
                    .filter(|it| it.1.verdict != ReviewAnswer::Approve)
                    .map(|it| it.0.clone()),
            );
            if cases_of(editor.view(layout), &stopped).await?.0.iter().any(lacks_a_fence) {
                return fences::ahead_of_all_batches(&*editor.job.store, work).await;
            }
            store::attempt(&*editor.job.store, work).await.map(Committed::into_inner)
        };
        let mut own: Vec<_> = replies.iter().filter(|(found, _)| found.0 == position).collect();
        own.sort_by_key(|(_, reply)| reply.line);
        let recording = batch::run(
            editor,
            ids_of(own.into_iter().map(|((_, id), _)| id.clone())),
            attempt,
            async |settled| {
                match settled {
                    Settled::Done((journal, results)) => {
                        journal.tell(editor);
                        results.into_iter().for_each(|(reply, result)| report(reply, result));
                    }
                    Settled::Refused(id, cause) => {
                        report(reply_to(&id), AnswerResult::Refused(Error::input(cause)))
                    }
                }
                Ok(())
            },
        );
        recording.await.map_err(Error::midway)?;
    }
    Ok(())
}

/// For each of `texts`, whether it names a record that the next run would take.
pub async fn going_among(editor: &Editor<'_>, texts: &[&str]) -> Result<Vec<bool>> {
    let all = lookup::matches(&*editor.job.store, &editor.job.layouts, texts).await?;
    let going = RefCell::new(HashSet::new());
    for (position, layout) in editor.job.layouts.iter().enumerate() {
        let ids = HashSet::<Id>::from_iter(
            all.iter().flatten().filter(|it| it.0 == position).map(|it| it.1.clone()),
        );
        let look = async |ids: &[Id]| {
            Ok(Case::ids(cases_of(editor.view(layout), ids).await?.0.iter().filter(|it| it.goes())))
        };
        batch::run(editor, ids_of(ids), look, async |settled| {
            if let Settled::Done(ids) = settled {
                going.borrow_mut().extend(ids.into_iter().map(|id| (position, id)));
            }
            Ok(())
        })
        .await?;
    }
    Ok(all.iter().map(|found| !found.is_disjoint(&going.borrow())).collect())
}

/// Those of `ids` that are due or marked. Also returns those that have a disposition record.
pub async fn cases_of(view: View<'_>, ids: &[Id]) -> StoreResult<(Vec<Case>, HashSet<Id>)> {
    if ids.is_empty() {
        return Ok(Default::default());
    }
    let dispositions = dispositions::latest(view.reader, view.layout, ids).await?;
    let marks =
        Vec::from_iter(dispositions.values().filter(|it| it.stage == Stage::Marked).map(|it| it.key.clone()));
    let mut cases = decide::unmarked(view, ids, Purpose::Review).await?;
    cases.extend(decide::marked(view, &marks, Purpose::Review).await?);
    Ok((cases, dispositions.into_keys().collect()))
}

/// A claim deletes the record's row of answers, and so conflicts with a late one. This record has no such row.
fn lacks_a_fence(case: &Case) -> bool {
    case.goes() && case.answers.is_none() && !is_off("the fence of a list's rejection")
}

/// `replies` are about `ids`, in their order.
async fn write<'a>(
    view: View<'_>,
    tx: &dyn Transaction,
    ids: &[Id],
    replies: &[&'a Reply],
    options: &Options,
) -> StoreResult<(Journal, Vec<(&'a Reply, AnswerResult)>)> {
    let (layout, (cases, under_way)) = (view.layout, cases_of(view, ids).await?);
    let cases: HashMap<_, _> = cases.iter().map(|case| (&case.id, case)).collect();

    let store =
        if options.key.is_some() { signatures::name_of_the_store(view).await? } else { String::new() };
    let (mut journal, mut rows, mut results) = (Journal::default(), Vec::new(), Vec::new());
    for (id, &reply) in ids.iter().zip(replies) {
        let answered = match cases.get(id) {
            Some(case) => reply_check::answer(&view, (&store, layout), case, reply, options),
            None if under_way.contains(id) => {
                Err(Error::input("it is too late: the record is past its claim"))
            }
            None => Err(Error::input("it does not await approval: it is not due, or is no candidate")),
        };
        let result = match answered {
            Ok(Some((answers, event))) => {
                rows.push((id.clone(), answers));
                journal.log(event);
                AnswerResult::Recorded
            }
            Ok(None) => AnswerResult::Unchanged,
            Err(cause) => AnswerResult::Refused(cause),
        };
        results.push((reply, result));
    }
    if rows.iter().any(|(id, _)| lacks_a_fence(cases[id])) {
        fences::write_all(tx).await?;
    }
    reviews::put(tx, layout, &rows).await?;
    Ok((journal.written(&view, tx).await?, results))
}
