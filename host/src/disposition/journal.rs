//! The events of one transaction: logged inside it, and told once it has committed.

use std::collections::HashMap;

use bson::{Document, doc};

use super::batch::BATCH_RECORDS;
use super::case::Case;
use super::pass::Pass;
use crate::log::{Event, Step, pages};
use crate::policy::sha256;
use crate::record::{Id, Layout};
use crate::store::{FORMAT, Query, StoreResult, Transaction, Write, atomically};

/// A digest of each kept record's last logged decision.
pub const LAST_DECISIONS: &str = "dispono_last_decisions";

#[derive(Default)]
pub struct Journal {
    logged: Vec<Event>,
    unlogged: Vec<Event>,
    repeated: u64,
    /// The ids of its pages, once it is written.
    pub pages: Vec<String>,
}

impl Journal {
    pub fn log(&mut self, event: Event) {
        self.logged.push(event);
    }

    /// For what the log says already, or need not say.
    pub fn mention(&mut self, event: Event) {
        self.unlogged.push(event);
    }

    /// Logs the decisions on `cases`, except those that keep a record just as its last one did.
    pub async fn decisions(
        &mut self,
        pass: &Pass<'_>,
        layout: &Layout,
        tx: &dyn Transaction,
        cases: &[Case],
        step_of: impl Fn(&Case) -> Step,
    ) -> StoreResult<()> {
        let key = |case: &Case| case.id.key_in(&layout.documents);
        let rows = tx.find(LAST_DECISIONS, &Query::by_id(cases.iter().map(key))).await?;
        let last: HashMap<Id, Document> = super::case::by_id(rows);
        let (mut changed, mut forgotten) = (Vec::new(), Vec::new());
        for case in cases {
            let (step, key) = (step_of(case), key(case));
            let entry = case.entry(pass, layout, step);
            let last = last.get(&Id::new(key.clone())).and_then(|row| row.get_str("digest").ok());
            if step == Step::Mark {
                // The digest covers attributes that must not outlive the record.
                forgotten.extend(last.map(|_| key));
                self.log(entry);
                continue;
            }
            let digest = digest(pass, case);
            if step != Step::Restore && last == Some(&digest) {
                self.repeated += 1;
                self.mention(entry);
            } else {
                changed.push(doc! { "_id": key, "format": FORMAT, "digest": digest });
                self.log(entry);
            }
        }
        tx.write(LAST_DECISIONS, Write::Delete(forgotten)).await?;
        tx.write(LAST_DECISIONS, Write::Put(changed)).await
    }

    /// The last write of every transaction that logs.
    pub async fn written(mut self, pass: &Pass<'_>, tx: &dyn Transaction) -> StoreResult<Self> {
        self.pages = pages::append(tx, &pass.author, pass.stamp(), &self.logged).await?;
        pass.check_lease().map(|()| self)
    }

    pub fn tell(&self, pass: &Pass) {
        self.logged.iter().chain(&self.unlogged).for_each(|event| pass.tell(event));
        pass.tally.borrow_mut().repeated += self.repeated;
    }
}

fn digest(pass: &Pass, case: &Case) -> String {
    // There are so few days that a digest would not hide a private date.
    let (mut facts, mut decision) = (case.reading.facts.clone().ok(), case.decision.clone());
    pass.job.bundle.vocabulary.withhold_dates(&case.reading, facts.as_mut(), &mut decision);
    let decided = serde_json::json!([facts, decision]);
    // The end of a window is news, although the decision stays the same.
    let late = if case.reading.is_late(true, pass.as_of) { "late" } else { "" };
    sha256(format!("{decided}{late}").as_bytes())
}

/// Logs an event that goes with no other write.
pub async fn log_alone(pass: &Pass<'_>, event: Event) -> StoreResult<()> {
    log_together(pass, vec![event]).await
}

pub async fn log_together(pass: &Pass<'_>, events: Vec<Event>) -> StoreResult<()> {
    for events in events.chunks(BATCH_RECORDS) {
        let append = async |tx: &dyn Transaction| {
            pages::append(tx, &pass.author, pass.stamp(), events).await.and(pass.check_lease())
        };
        atomically(&*pass.job.store, append).await?;
        events.iter().for_each(|event| pass.tell(event));
    }
    Ok(())
}

/// Logs `error` for a record that the store would not read or write, and leaves it as it is.
pub async fn log_failure(pass: &Pass<'_>, layout: &Layout, id: Id, cause: &str) -> StoreResult<()> {
    let case = [Case::failed(pass, id, cause)];
    let journal = atomically(&*pass.job.store, async |tx| {
        let mut journal = Journal::default();
        journal.decisions(pass, layout, tx, &case, |_| Step::Keep).await?;
        journal.written(pass, tx).await
    });
    journal.await?.tell(pass);
    Ok(())
}
