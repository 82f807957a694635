//! Recording reviewers' approvals and rejections.

use std::collections::{HashMap, HashSet};

use bson::{Bson, doc};
use futures_util::stream;

use super::reply_check::{self, Options};
use crate::disposition::approval::{Purpose, REVIEWS};
use crate::disposition::batch::{self, Batch, Settled};
use crate::disposition::journal::Journal;
use crate::disposition::lookup::{self, Found};
use crate::disposition::pass::Pass;
use crate::disposition::record::{self, Stage};
use crate::disposition::{Job, claim, mark, setup};
use crate::error::{Error, Result};
use crate::record::{Id, Layout, Moment};
use crate::store::{self, StoreResult, Transaction, Write};

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Approve,
    Reject,
}

/// What a reviewer says about one record.
pub struct Reply {
    /// In the list, if it came from one.
    pub line: Option<usize>,
    /// Likewise.
    pub collection: Option<String>,
    /// As typed.
    pub id: String,
    pub verdict: Verdict,
    pub reason: Option<String>,
    pub until: Option<Moment>,
    /// That of its row in the list.
    pub check: Option<String>,
}

pub enum Fate {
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
) -> Result<(Resolved<'a>, Vec<(&'a Reply, Fate)>)> {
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
                in_doubt.extend(meant.into_iter().filter(|_| reply.line.is_some()));
                settled.push((reply, Fate::Refused(cause)));
            }
        }
    }
    let mut resolved = Resolved::new();
    for (found, replies) in by_record {
        let first = replies[0];
        let agree = replies.iter().all(|reply| (reply.verdict, reply.until) == (first.verdict, first.until));
        if agree && !in_doubt.contains(&found) {
            settled.extend(replies[1..].iter().map(|reply| (*reply, Fate::Unchanged)));
            resolved.insert(found, first);
        } else {
            let refusal =
                || Error::input("another row about this record says something else").hint("keep one row");
            settled.extend(replies.into_iter().map(|reply| (reply, Fate::Refused(refusal()))));
        }
    }
    Ok((resolved, settled))
}

pub async fn record(
    pass: &Pass<'_>,
    replies: &Resolved<'_>,
    options: &Options,
    report: &dyn Fn(&Reply, Fate),
) -> Result<()> {
    setup::upgrade(&*pass.job.store).await?;
    for (position, layout) in pass.job.layouts.iter().enumerate() {
        let reply_to = |id: &Bson| replies[&(position, Id::new(id))];
        let attempt = async |ids: &[Bson]| {
            let replies: Vec<_> = ids.iter().map(|id| (Id::new(id), reply_to(id))).collect();
            store::attempt(&*pass.job.store, async |tx| write(pass, layout, tx, replies, options).await).await
        };
        let one_batch = async |mut batch: Batch| {
            while let Some(settled) = batch.next(pass, &attempt).await? {
                match settled {
                    Settled::Done(committed) => {
                        let (journal, fates) = committed.into_inner();
                        journal.tell(pass);
                        fates.into_iter().for_each(|(reply, fate)| report(reply, fate));
                    }
                    Settled::Failed(id, cause) => report(reply_to(&id), Fate::Refused(Error::input(cause))),
                }
            }
            Ok(())
        };
        let mut own: Vec<_> = replies.iter().filter(|(found, _)| found.0 == position).collect();
        own.sort_by_key(|(_, reply)| reply.line);
        let rows = stream::iter(own.into_iter().map(|((_, id), _)| Ok(doc! { "_id": id.value() })));
        batch::for_each(pass, rows, one_batch).await.map_err(Error::midway)?;
    }
    Ok(())
}

async fn write<'a>(
    pass: &Pass<'_>,
    layout: &Layout,
    tx: &dyn Transaction,
    replies: Vec<(Id, &'a Reply)>,
    options: &Options,
) -> StoreResult<(Journal, Vec<(&'a Reply, Fate)>)> {
    let ids: Vec<Bson> = replies.iter().map(|(id, _)| id.value().clone()).collect();
    let dispositions = record::latest_about(tx, layout, &ids).await?;
    let marks: Vec<Bson> =
        dispositions.values().filter(|it| it.stage == Stage::Marked).map(|it| it.key.clone()).collect();
    let unmarked = mark::unmarked(pass, layout, tx, &ids, Purpose::Review).await?;
    let marked = claim::reopen(pass, layout, tx, &marks, Purpose::Review).await?;
    let cases: HashMap<_, _> = unmarked.iter().chain(&marked).map(|case| (&case.id, case)).collect();

    let (mut journal, mut rows, mut fates) = (Journal::default(), Vec::new(), Vec::new());
    for (id, reply) in replies {
        let answered = match cases.get(&id) {
            Some(case) => reply_check::answer(pass, layout, case, reply, options),
            None if dispositions.contains_key(&id) => {
                Err(Error::input("it is too late: the record is past its claim"))
            }
            None => Err(Error::input("it does not await approval: it is not due, or is no candidate")),
        };
        let fate = match answered {
            Ok(Some((answers, event))) => {
                rows.push(answers.row(layout, &id)?);
                journal.log(event);
                Fate::Recorded
            }
            Ok(None) => Fate::Unchanged,
            Err(cause) => Fate::Refused(cause),
        };
        fates.push((reply, fate));
    }
    tx.write(REVIEWS, Write::Put(rows)).await?;
    Ok((journal.written(pass, tx).await?, fates))
}
