//! Destroy: deletes what a committed claim condemned, outside any transaction.

use std::collections::HashMap;
use std::time::Duration;

use bson::{Bson, Document};
use futures_util::Stream;

use super::batch::{Batch, Settled};
use super::derived::{self, Tolls};
use super::journal::Journal;
use super::lease::share::{self, Share, Task};
use super::pass::Pass;
use super::sharing::Verdicts;
use super::{fence, finalize, pairing};
use crate::content::{Condemns, Deadline, DecidedRevisions, Removal, Warrant};
use crate::error::{Error, Result};
use crate::record::{CopyOutcome, Layout, Moment};
use crate::store::{Committed, StoreResult, Transaction};

/// No lock can stop a worker that wakes up late. So it deletes only within this fraction of the
/// quarantine after its check, long before the same content may be uploaded again.
const SHARE_OF_QUARANTINE: u32 = 20;
const SPARED: &str = "a claimed record that is under a hold has it too";

/// What a transaction decided about the keys of some claimed records.
pub struct Sentence {
    /// The `_id`s of their disposition records.
    pub records: Vec<Bson>,
    /// Those under which their derived files lie.
    pub prefixes: Vec<String>,
    pub fates: Fates,
    pub revisions: DecidedRevisions,
    condemned: Vec<String>,
    deadline: Deadline,
    journal: Journal,
}

pub type Fates = HashMap<String, Fate>;

pub struct Fate {
    pub outcome: CopyOutcome,
    pub deleted_at: Option<Moment>,
    /// Why it is not settled.
    pub cause: Option<String>,
}

impl Fate {
    fn settled(outcome: CopyOutcome) -> Self {
        Self { outcome, deleted_at: None, cause: None }
    }

    pub fn pending(cause: &str) -> Self {
        Self { cause: Some(cause.to_owned()), ..Self::settled(CopyOutcome::Pending) }
    }
}

impl Sentence {
    /// Call this before the transaction reads anything: the time runs from then.
    fn begin(pass: &Pass) -> Self {
        Self {
            records: Vec::new(),
            prefixes: Vec::new(),
            fates: Fates::new(),
            revisions: DecidedRevisions::default(),
            condemned: Vec::new(),
            deadline: Deadline::after(time_to_delete(pass)),
            journal: Journal::default(),
        }
    }

    pub fn pronounce(mut self, pass: &Pass, verdicts: Verdicts, journal: Journal) -> Self {
        self.fates.extend(verdicts.kept.into_iter().map(|key| (key, Fate::settled(CopyOutcome::Shared))));
        for key in verdicts.condemned {
            if pass.spared.borrow().contains(&key) {
                self.fates.insert(key, Fate::pending(SPARED));
            } else {
                self.condemned.push(key);
            }
        }
        Self { journal, ..self }
    }
}

impl Condemns for Sentence {
    fn condemned(&self) -> (&[String], Deadline) {
        (&self.condemned, self.deadline)
    }

    fn revisions(&self) -> DecidedRevisions {
        self.revisions.clone()
    }
}

pub fn time_to_delete(pass: &Pass) -> Duration {
    pass.job.settings.quarantine / SHARE_OF_QUARANTINE
}

/// Has `judge` pass sentence on the disposition records in `rows`, a transaction at a time, and
/// carries each out. A record that the store refuses, even alone, goes to `refused` with the cause.
pub async fn each_sentence(
    pass: &Pass<'_>,
    layout: &Layout,
    rows: impl Stream<Item = StoreResult<Document>>,
    judge: impl AsyncFn(&dyn Transaction, &[Bson], Sentence) -> StoreResult<Sentence>,
    refused: impl AsyncFn(Bson, String) -> Result<()>,
) -> Result<()> {
    let one_batch = async |mut batch: Batch, share: &Share| loop {
        let attempt = async |keys: &[Bson]| {
            fence::give_way(pass).await?;
            let sentence = Sentence::begin(pass);
            share.attempt(pass, async |tx| judge(tx, keys, sentence).await).await
        };
        pairing::check(pass.job).await?;
        // A flat document goes inside its claim, so it is its mark that must be published.
        if layout.lifecycle.is_none() {
            pass.seal(&[]).await?;
        }
        match batch.next(pass, &attempt).await? {
            Some(Settled::Done(sentence)) => carry_out(pass, layout, share, sentence).await?,
            Some(Settled::Failed(key, cause)) => refused(key, cause).await?,
            None => return Ok(()),
        }
    };
    share::for_each(pass, (Task::Destroy, layout), rows, one_batch).await
}

/// Destroys, then finalizes.
async fn carry_out(
    pass: &Pass<'_>,
    layout: &Layout,
    share: &Share,
    sentence: Committed<Sentence>,
) -> Result<()> {
    sentence.journal.tell(pass);
    let derived_files = derived::files_as_they_are(pass, layout, &sentence.prefixes).await?;
    if !sentence.records.is_empty() {
        pass.seal(&sentence.journal.pages).await?;
    }
    let held = derived::pause_the_held(pass, layout, &sentence.records).await?;
    let warrant = Warrant::of(&sentence).without(&pass.spared.borrow());
    let tried = warrant.keys().to_vec();
    let mut removals = Vec::new();
    if !tried.is_empty() {
        // Afterwards too: in a folder that was unmounted meanwhile, everything looked absent.
        pairing::require(pass.job).await?;
        pass.check_lease()?;
        removals = pass.job.content.destroy(warrant).await?;
        pairing::require(pass.job).await?;
    }
    let Sentence { mut records, mut fates, condemned, .. } = sentence.into_inner();
    records.retain(|key| !held.contains(key));
    if condemned.len() > tried.len() {
        fates.extend(condemned.into_iter().map(|key| (key, Fate::pending(SPARED))));
    }
    let outage = removals
        .iter()
        .find_map(|it| if let Removal::Failed(cause) = it { Some(cause.clone()) } else { None });
    let fate = |removal| match removal {
        Removal::Deleted => Fate { deleted_at: Some(pass.stamp()), ..Fate::settled(CopyOutcome::Deleted) },
        Removal::Absent => Fate::settled(CopyOutcome::Absent),
        Removal::Refused(cause) => Fate { cause: Some(cause), ..Fate::settled(CopyOutcome::Refused) },
        Removal::Rewritten => Fate::pending(
            "it was uploaded again meanwhile, and a revision that is not in its bag or its claim stays until you remove it",
        ),
        Removal::Failed(cause) => Fate::pending(&cause),
        Removal::TooLate => {
            Fate::pending("too long had passed since it was checked; the next run will do it")
        }
    };
    fates.extend(tried.into_iter().zip(removals.into_iter().map(fate)));
    let mut tolls = Tolls::new();
    let result = match outage {
        Some(cause) => {
            Err(Error::unfinished(format!("`{}` fails to delete: {cause}", pass.job.content.location())))
        }
        None => derived::destroy(pass, layout, &records, derived_files.as_ref(), &mut tolls).await,
    };
    // Even after an outage, since only this run knows what it has deleted.
    finalize::records(pass, layout, share, records, &fates, &tolls).await.and(result)
}
