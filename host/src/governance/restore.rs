//! Undoing marks at a person's word, or for a new hold.

use std::collections::HashMap;

use bson::{Bson, Document, doc};
use futures_util::{Stream, TryStreamExt, stream};

use crate::disposition::approval::{Answers, Purpose, REVIEWS, Restoration};
use crate::disposition::batch::{self, Batch, Settled};
use crate::disposition::journal::{self, Journal};
use crate::disposition::lookup::Found;
use crate::disposition::pass::Pass;
use crate::disposition::record::{self, Disposition, Stage};
use crate::disposition::{claim, find, restore, setup};
use crate::error::{Error, Result};
use crate::log::search::Search;
use crate::log::{Event, Step, Subject, bundles};
use crate::record::{Id, Layout};
use crate::store::{self, Committed, Query, StoreResult, Transaction, Write};

/// Restores those of the marks `keys` that today's decision keeps.
pub async fn the_kept(pass: &Pass<'_>, layout: &Layout, keys: Vec<Bson>) -> Result<()> {
    settle(pass, layout, Batch::of(keys), async |_, _| Ok(Journal::default())).await
}

pub async fn records(pass: &Pass<'_>, found: &[Found], reason: Option<&String>) -> Result<()> {
    prepare(pass).await?;
    for (position, layout) in pass.job.layouts.iter().enumerate() {
        let ids: Vec<Bson> =
            found.iter().filter(|it| it.0 == position).map(|it| it.1.value().clone()).collect();
        let mut marks = record::latest_about(&*pass.job.store, layout, &ids).await?;
        for id in ids.iter().map(Id::new).filter(|id| !marks.contains_key(id)) {
            pass.tell(&Event::finding("not_marked", Some(Subject::new(layout, id)), "It is not marked"));
        }
        let keys: Vec<Bson> = marks.drain().map(|(_, mark)| mark.key).collect();
        by_a_person(pass, layout, stream::iter(keys.iter().map(|key| Ok(doc! { "_id": key }))), reason)
            .await?;
        report_the_claimed(pass, layout, Query::by_id(keys)).await?;
    }
    Ok(())
}

/// Those that `run` marked.
pub async fn run(pass: &Pass<'_>, run: &str, reason: Option<&String>) -> Result<()> {
    let run = &*super::known_run(&*pass.job.store, run).await?;
    let marks = Search { run: Some(run.to_owned()), ..Search::default() }.with("step", ["mark"]);
    if marks.read(&*pass.job.store).await?.try_next().await?.is_none() {
        let reason =
            format!("The run `{run}` marked no record: `dispono show` names the run that marked one");
        pass.tell(&Event::finding("not_marked", None, reason));
    }
    prepare(pass).await?;
    for layout in &pass.job.layouts {
        let is_of_run = |mark: &Document| std::future::ready(mark.get_str("runId").is_ok_and(|id| id == run));
        let marks = find::at_stage(pass, layout, Stage::Marked).await?.try_filter(is_of_run);
        by_a_person(pass, layout, marks, reason).await?;
        unmarked_meanwhile(pass, layout, run, reason).await.map_err(Error::midway)?;
        report_the_claimed(pass, layout, Query::by("runId", [run]).and_by("collection", [&layout.documents]))
            .await?;
    }
    Ok(())
}

async fn prepare(pass: &Pass<'_>) -> Result<()> {
    setup::upgrade(&*pass.job.store).await?;
    Ok(bundles::keep(&*pass.job.store, &pass.job.bundle).await?)
}

async fn by_a_person(
    pass: &Pass<'_>,
    layout: &Layout,
    marks: impl Stream<Item = StoreResult<Document>>,
    reason: Option<&String>,
) -> Result<()> {
    // The decision that follows sees the new question, and so keeps the record.
    let ask = async |tx: &dyn Transaction, keys: &[Bson]| {
        let ids: Vec<Id> =
            Disposition::read(tx, layout, keys, Stage::Marked).await?.iter().map(Disposition::id).collect();
        let earlier = Answers::read(tx, layout, &ids).await?;
        ask_for_review(pass, layout, tx, ids, earlier, reason).await
    };
    let one_batch = async |batch| settle(pass, layout, batch, &ask).await;
    batch::for_each(pass, marks, one_batch).await.map_err(Error::midway)
}

/// Those whose marks a hold, say, has undone already would otherwise go unreviewed once it ends.
async fn unmarked_meanwhile(
    pass: &Pass<'_>,
    layout: &Layout,
    run: &str,
    reason: Option<&String>,
) -> Result<()> {
    let marks = Search { run: Some(run.to_owned()), ..Search::default() }.with("step", ["mark"]);
    let marks = marks.with("collection", [&layout.documents]).read(&*pass.job.store).await?;
    let attempt = async |ids: &[Bson]| {
        let asking = store::attempt(&*pass.job.store, async |tx| {
            let marks = record::latest_about(tx, layout, ids).await?;
            let mut ids: Vec<Id> = ids.iter().map(Id::new).filter(|id| !marks.contains_key(id)).collect();
            let earlier = Answers::read(tx, layout, &ids).await?;
            ids.retain(|id| earlier.get(id).is_none_or(|answers| answers.restoration.is_none()));
            ask_for_review(pass, layout, tx, ids, earlier, reason).await?.written(pass, tx).await
        });
        asking.await
    };
    let one_batch = async |mut batch: Batch| {
        while let Some(settled) = batch.next(pass, &attempt).await? {
            tell(pass, layout, settled, Id::new);
        }
        Ok(())
    };
    batch::for_each(pass, marks.map_ok(|mark| doc! { "_id": mark.id().map(Bson::from) }), one_batch).await
}

async fn ask_for_review(
    pass: &Pass<'_>,
    layout: &Layout,
    tx: &dyn Transaction,
    ids: Vec<Id>,
    mut earlier: HashMap<Id, Answers>,
    reason: Option<&String>,
) -> StoreResult<Journal> {
    let restoration =
        Restoration { by: pass.author.actor.clone(), at: pass.stamp().into(), reason: reason.cloned() };
    let (mut journal, mut rows) = (Journal::default(), Vec::new());
    for id in ids {
        let earlier = earlier.remove(&id).unwrap_or_default();
        rows.push(
            Answers { approvals: Vec::new(), restoration: Some(restoration.clone()), ..earlier }
                .row(layout, &id)?,
        );
        journal.log(Event::Restored { subject: Subject::new(layout, id), reason: reason.cloned() });
    }
    tx.write(REVIEWS, Write::Put(rows)).await.map(|()| journal)
}

fn tell(pass: &Pass, layout: &Layout, settled: Settled<Committed<Journal>>, id_of: impl Fn(Bson) -> Id) {
    match settled {
        Settled::Done(journal) => journal.tell(pass),
        Settled::Failed(key, cause) => {
            let subject = Subject::new(layout, id_of(key));
            pass.tell(&Event::finding("stuck", Some(subject), format!("It cannot be restored: {cause}")));
        }
    }
}

async fn settle(
    pass: &Pass<'_>,
    layout: &Layout,
    mut batch: Batch,
    first: impl AsyncFn(&dyn Transaction, &[Bson]) -> StoreResult<Journal>,
) -> Result<()> {
    let attempt = async |keys: &[Bson]| {
        let restoring = store::attempt(&*pass.job.store, async |tx| {
            let mut journal = first(tx, keys).await?;
            let mut cases = claim::reopen(pass, layout, tx, keys, Purpose::Decide).await?;
            cases.retain(|case| !case.goes());
            restore::write(layout, tx, &cases).await?;
            journal.decisions(pass, layout, tx, &cases, |_| Step::Restore).await?;
            journal.written(pass, tx).await
        });
        restoring.await
    };
    while let Some(settled) = batch.next(pass, &attempt).await? {
        tell(pass, layout, settled, |key| record::id_in_key(layout, &key));
    }
    Ok(())
}

async fn report_the_claimed(pass: &Pass<'_>, layout: &Layout, marks: Query) -> Result<()> {
    let late = marks.and_by("stage", [Stage::Claimed, Stage::Disposed]).reading(["disposedAt"]);
    let mut pages = pass.job.store.scan(&layout.dispositions, late).await?.try_chunks(batch::BATCH_RECORDS);
    while let Some(rows) = pages.try_next().await.map_err(|failure| failure.1)? {
        let too_late = |row: &Document| Event::TooLate {
            subject: Subject::new(layout, record::id_in_key(layout, Id::of(row).value())),
            hold: None,
            disposed_at: row.get_datetime("disposedAt").ok().map(|at| (*at).into()),
        };
        journal::log_together(pass, rows.iter().map(too_late).collect()).await?;
    }
    Ok(())
}
