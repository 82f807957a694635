//! A run's part in erasure requests, besides the steps themselves: it notes what became of their records, and ends
//! those requests for which nothing more may go.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};

use crate::base::{Id, Moment, Result};
use crate::decide::standing::{self, Kind, Standing};
use crate::decide::{self, Case};
use crate::ledger::covers::{self, Cover, Ending};
use crate::ledger::erasures::{self, Lateness, Request, State};
use crate::log::Event;
use crate::record::Layout;
use crate::store::records::subjects;
use crate::store::{self, Query, StoreResult, Transaction, by_id};
use crate::work::{Context, Run, Settled, View, batch};

/// A request that is still not there this long after its records were written was never opened.
const TIME_TO_OPEN: Duration = Duration::from_hours(24);

/// In the claim's own transaction, so that no later record with the same id is covered.
pub async fn note_claims(view: View<'_>, tx: &dyn Transaction, claimed: &[Case]) -> StoreResult<()> {
    let ended = |case: &Case, cover: &Cover| match &case.redaction {
        Some(it) => {
            let mut cover = cover.ended(Ending::Redacted, view.store_time());
            (cover.fields, cover.until) =
                (it.edits.fields.iter().cloned().collect(), it.own_due.map(Into::into));
            cover
        }
        None => cover.ended(
            if case.bag.is_some() { Ending::Transferred } else { Ending::Destroyed },
            view.store_time(),
        ),
    };
    let all = claimed
        .iter()
        .flat_map(|case| case.covers(view.layout).into_iter().map(move |cover| ended(case, cover)));
    covers::put(tx, &Vec::from_iter(all)).await
}

pub async fn follow_up(run: &Run<'_>) -> Result<()> {
    for request in open(run).await? {
        run.pace.may_go_on()?;
        end_if_done(run, request).await?;
    }
    for layout in run.job.layouts.iter().filter(|it| it.erasure.is_some()) {
        end_the_lapsed(run, layout).await?;
    }
    Ok(())
}

/// A finding for each request that is late, or that the grace will make so.
pub async fn late(context: &Context<'_>) -> StoreResult<Vec<Event>> {
    let now = context.store_time();
    let finding = |request: Request| {
        let (id, deadline) = (&request.id, Moment::from(request.deadline));
        let (finding, words) = match request.lateness(now)? {
            Lateness::Late => ("erasure_late", "is late".to_owned()),
            Lateness::LateAfterGrace => (
                "erasure_grace",
                format!("cannot be done before {}, for the grace", request.earliest_end(now)),
            ),
        };
        Some(Event::finding(
            finding,
            None,
            format!(
                "The erasure request `{id}` {words}: its deadline is {deadline}. See `dispono erase show {id} --records`"
            ),
        ))
    };
    Ok(open(context).await?.into_iter().filter_map(finding).collect())
}

async fn open(context: &Context<'_>) -> StoreResult<Vec<Request>> {
    match context.job.layouts.iter().any(|it| it.erasure.is_some()) {
        true => erasures::list(&*context.job.store, false).await,
        false => Ok(Vec::new()),
    }
}

async fn end_if_done(run: &Run<'_>, request: Request) -> Result<()> {
    let standings =
        standing::of_all(run, &request, &covers::of_request(&*run.job.store, &request.id).await?).await?;
    let (wait, is_done) =
        (standing::wait_for(run, &standings), !standings.iter().any(|it| it.standing.is_open()));
    if !is_done && wait == request.wait {
        return Ok(());
    }
    let (mut records, mut later) = (BTreeMap::new(), 0);
    standings.iter().for_each(|it| *records.entry(it.standing.into()).or_default() += 1);
    for (layout, erasure) in
        run.job.layouts.iter().filter(|_| is_done).filter_map(|it| Some((it, it.erasure.as_ref()?)))
    {
        // One that has lost the subject, and has it again, has come back.
        let stays = |it: &&Standing| match it.standing {
            Kind::Redacted => !erasure.subject.iter().all(|path| it.fields.contains(path)),
            kind => kind == Kind::Kept,
        };
        let own = standings.iter().filter(|it| it.collection == layout.documents);
        let staying: HashSet<&Id> = own.filter(stays).map(|it| &it.id).collect();
        let count = |row| {
            let is_theirs = erasure.subjects_of(&row).iter().any(|it| request.subjects.contains(it));
            later += u64::from(is_theirs && !staying.contains(&Id::of(&row)));
        };
        subjects::each_record(&*run.job.store, layout, &request.subjects, count).await?;
    }
    run.commit(async |tx, journal| {
        // Someone may have cancelled it, or another worker ended it.
        let Some(mut request) =
            erasures::by_id(tx, [&request.id]).await?.pop().filter(|it| it.state == State::Open)
        else {
            return Ok(());
        };
        (request.wait, request.later) = (wait, later as i64);
        if is_done {
            journal.log(Event::ErasureDone { request: request.id.clone(), records: records.clone(), later });
            request = request.ended(State::Done, run.store_time());
        }
        erasures::put(tx, &request).await
    })
    .await?;
    if later > 0 {
        let message = format!(
            "The erasure request `{}` is done, but its subject has records that came after it: {later}",
            request.id
        );
        run.tell(&Event::warning("later_records", message, "open another request if those are to go too"));
    }
    Ok(())
}

/// A cover keeps a digest of its subject, and would apply to the next record of theirs with that id.
async fn end_the_lapsed(run: &Run<'_>, layout: &Layout) -> Result<()> {
    let end = async |tx: &dyn Transaction, ids: &[Id]| {
        let (all, now) = (covers::on(tx, layout, ids.iter().cloned()).await?, run.store_time());
        let query = Query::by_id(ids).reading(layout.subject_paths().chain(layout.state()));
        let documents = by_id(tx, &layout.documents, query).await?;
        let requests =
            erasures::by_id(tx, HashSet::<&String>::from_iter(all.iter().map(|it| &it.request))).await?;
        let states: HashMap<&String, State> = requests.iter().map(|it| (&it.id, it.state)).collect();
        let ending = |cover: &Cover| match states.get(&cover.request) {
            Some(State::Cancelled) => Some(Ending::Cancelled),
            None => (Moment::from(cover.at).plus(TIME_TO_OPEN) < now).then_some(Ending::Cancelled),
            _ => (!documents.get(&cover.id).is_some_and(|it| decide::still_covers(layout, cover, it)))
                .then_some(Ending::Gone),
        };
        covers::put(tx, &Vec::from_iter(all.iter().filter_map(|it| Some(it.ended(ending(it)?, now)))))
            .await?;
        run.pace.check_lease()
    };
    let attempt = async |ids: &[Id]| {
        run.pace.refund(ids.len());
        store::attempt(&*run.job.store, async |tx| end(tx, ids).await).await
    };
    let ids = covers::open_in(&*run.job.store, layout).await?.map_ok(|cover| cover.id).boxed_local();
    // One that cannot be read stays as it is, and its decision says so.
    batch::run(run, ids, attempt, async |_: Settled<_>| Ok(())).await
}
