//! Holds and marks rest on where a layout says that things are. So a config that forgets one of those
//! places is refused until a person accepts that.

use crate::base::{Error, Result, is_off};
use crate::ledger::mappings::Governed;
use crate::ledger::{Stage, dispositions, identity};
use crate::log::{Author, Event, pages};
use crate::store::{Transaction, atomically, has_any};
use crate::work::{Job, ReadOnlyJob};

pub fn governed(job: &ReadOnlyJob) -> Vec<Governed> {
    job.layouts.iter().map(Governed::of).collect()
}

/// What the config has lost since it was last accepted, in words.
pub async fn losses(job: &ReadOnlyJob) -> Result<Option<String>> {
    let (earlier, today) = (earlier(job).await?, governed(job));
    let lost = Vec::from_iter(earlier.iter().filter_map(|it| it.lost_in(&today)));
    Ok((!lost.is_empty()).then(|| lost.join("; ")).filter(|_| !is_off("a forgotten place")))
}

pub async fn require_no_loss(job: &ReadOnlyJob) -> Result<()> {
    losses(job).await?.map_or(Ok(()), |lost| {
        Err(Error::input(lost).hint(
            "holds and shared content there would no longer be seen. Correct `[collections]` or, if that is meant, \
             stop the job and run `dispono init --remap`",
        ))
    })
}

/// Fails while records are on their way that only the earlier mapping could see through.
pub async fn require_none_under_way(job: &ReadOnlyJob) -> Result<()> {
    let today = governed(job);
    for old in earlier(job).await?.into_iter().filter(|_| !is_off("remapping under marks")) {
        let marks = dispositions::at(&old.name, &[Stage::Marked, Stage::Claimed]);
        if !today.iter().any(|new| new.name == old.name && new.structure == old.structure)
            && has_any(&*job.store, &old.dispositions, marks).await?
        {
            return Err(Error::input(format!("`{}` has records that are marked or claimed", old.name))
                .hint("see them through or restore them with the earlier config, and then change it"));
        }
    }
    Ok(())
}

/// Remembers today's mappings, so that what they add cannot be lost unseen either.
pub async fn note(job: &Job) -> Result<()> {
    let earlier = earlier(job).await?;
    if earlier.is_empty() || earlier == governed(job) {
        return Ok(());
    }
    let (author, now) = (Author::new(&job.actor), job.store.now().await?);
    let accepted = losses(job).await?.map(|lost| Event::Remapped { lost });
    let write = async |tx: &dyn Transaction| {
        identity::set_collections(tx, &governed(job)).await?;
        pages::append(tx, &author, now, accepted.as_slice()).await.map(drop)
    };
    Ok(atomically(&*job.store, write).await?)
}

async fn earlier(job: &ReadOnlyJob) -> Result<Vec<Governed>> {
    Ok(identity::read(&*job.store).await?.map(|it| it.collections).unwrap_or_default())
}
