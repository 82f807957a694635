//! The counts of all records. To make them reads every record, so a page takes the latest, and says how old they are.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::call::Call;
use super::site::{Site, on_its_own_thread};
use super::work::Progress;
use crate::api::overview::{self, Counts};
use crate::base::{Error, Moment, Result, locked};

/// Up to this many are counted for each page.
const FEW_RECORDS: u64 = 2000;
const LONGEST_KEPT: Duration = Duration::from_hours(1);
/// After a count, the store is left alone for this many times as long, unless a run ends.
const REST: u32 = 9;
const PATIENCE: Duration = Duration::from_secs(20);

pub async fn latest(call: &Call) -> Result<Arc<Counts>> {
    match if_ready(call).await? {
        Some(counts) => Ok(counts),
        None => first(&call.site).await,
    }
}

/// `None` while the first count is under way, or after one has failed.
pub async fn if_ready(call: &Call) -> Result<Option<Arc<Counts>>> {
    let (site, run) = (&call.site, overview::last_run(&call.session).await?);
    let (known, is_due) = {
        let tally = locked(&site.tally);
        let is_old = |it: &Arc<Counts>| tally.is_stale || it.as_of.plus(LONGEST_KEPT) < Moment::now();
        let is_rested = tally.rests_until.is_none_or(|until| until < Instant::now());
        (
            tally.counts.clone(),
            tally.counts.as_ref().is_none_or(|it| it.run != run || is_old(it) && is_rested),
        )
    };
    if known.as_ref().is_some_and(|it| it.ahead.records <= FEW_RECORDS) {
        let counts = Arc::new(overview::count(&call.session).await?);
        return Ok(Some(locked(&site.tally).counts.insert(counts).clone()));
    }
    if is_due {
        begin(site);
    }
    Ok(known)
}

/// After a change, which the counts do not have yet.
pub fn outdate(call: &Call) {
    locked(&call.site.tally).is_stale = true;
}

/// Counts in the background, unless that is under way.
pub fn begin(site: &Arc<Site>) {
    let (mut tally, progress, site) = (locked(&site.tally), Arc::<Progress>::default(), site.clone());
    if tally.under_way.is_some() {
        return;
    }
    (tally.under_way, tally.is_stale) = (Some(progress.clone()), false);
    let (began, own) = (Instant::now(), site.clone());
    let counting = on_its_own_thread(async move || overview::count(&own.session(None, progress)).await);
    tokio::spawn(async move {
        let counted = counting.await.unwrap_or_else(|cause| Err(Error::unfinished(cause)));
        let mut tally = locked(&site.tally);
        (tally.under_way, tally.rests_until) = (None, Some(Instant::now() + began.elapsed() * REST));
        match counted {
            Ok(counts) => tally.counts = Some(Arc::new(counts)),
            // Old counts would hide that the bundle or the store is at fault.
            Err(cause) => (tally.counts, tally.failure) = (None, Some(cause)),
        }
    });
}

async fn first(site: &Site) -> Result<Arc<Counts>> {
    let began = Instant::now();
    loop {
        tokio::time::sleep(Duration::from_millis(25)).await;
        let tally = locked(&site.tally);
        match (&tally.counts, &tally.under_way) {
            (Some(counts), _) => return Ok(counts.clone()),
            (None, None) => {
                return Err(Error::unfinished(tally.failure.as_ref().map_or("", |it| &it.message)));
            }
            (None, Some(progress)) if began.elapsed() > PATIENCE => {
                return Err(Error::unfinished(format!(
                    "the console is still counting the records ({})",
                    locked(&progress.words)
                )));
            }
            _ => {}
        }
    }
}
