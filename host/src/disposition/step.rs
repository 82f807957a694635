//! One step of a large family. It decides the record again, and deletes some rows as a claim does. Where it meets
//! a reason to keep the record, it makes the claim void, and what is left of the family is as any other.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};

use super::collection::Collection;
use super::{checks, claim, restore};
use crate::base::{Id, is_off};
use crate::copies::{DeletionPlan, Looks, Thoroughness, take_inventories};
use crate::decide::{self, Case};
use crate::ledger::{Disposition, Stage, dispositions};
use crate::log::{Destruction, Event};
use crate::policy::Decision;
use crate::record::parts::{PartRow, hash};
use crate::record::{Document, Gathering};
use crate::store::records::parts::{self, Found, Search, Source};
use crate::store::{Committed, StoreError, StoreResult, Transaction};
use crate::work::{Share, View};

pub struct LargeFamily<'a> {
    pub collection: &'a Collection<'a>,
    pub share: &'a Share<'a>,
    /// The `_id` of its disposition record.
    pub key: Id,
    /// The [`hash`] of each row that it had when it was read again.
    pub known: HashSet<u64>,
    /// By collection, those of the rows that have stayed so far. A later step can still free one.
    pub shared: RefCell<HashMap<String, HashSet<u64>>>,
    /// In this run.
    pub has_lost_a_row: Cell<bool>,
}

#[derive(Clone, Copy)]
pub enum Work<'a> {
    Rows(Level<'a>),
    /// The record itself.
    Last,
    Stop(&'a Decision),
}

/// The rows of one part under one owner.
#[derive(Clone, Copy)]
pub struct Level<'a> {
    pub part: usize,
    /// None where it is the record.
    pub owner: Option<&'a Document>,
    pub above: &'a [(String, Id)],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    WithTheirParts,
    Alone,
    /// Alone, and it does nothing unless they all stay for another owner.
    OnlyIfShared,
}

pub enum Took {
    Rows(Vec<PartRow>),
    Nothing,
    TheEnd,
}

impl LargeFamily<'_> {
    /// One try. `ids` are the rows of [`Work::Rows`].
    pub async fn attempt(
        &self,
        looks: &Looks<'_>,
        work: Work<'_>,
        reach: Reach,
        ids: &[Id],
    ) -> StoreResult<Committed<(DeletionPlan, Took)>> {
        let step = async |tx: &dyn Transaction, plan: &mut DeletionPlan| {
            self.step(tx, looks, (work, reach, ids), plan).await
        };
        self.collection.attempt(self.share, looks, step).await
    }

    /// For the `rows` of a step that has committed.
    pub fn note(&self, rows: &[PartRow]) {
        self.has_lost_a_row.update(|has| has || rows.iter().any(|row| !row.is_shared));
        let shared = &mut *self.shared.borrow_mut();
        for row in rows {
            let (own, hash) =
                (shared.entry(row.collection.clone()).or_default(), hash(&row.collection, &row.id));
            _ = if row.is_shared { own.insert(hash) } else { own.remove(&hash) };
        }
    }

    async fn step(
        &self,
        tx: &dyn Transaction,
        looks: &Looks<'_>,
        (work, reach, ids): (Work<'_>, Reach, &[Id]),
        plan: &mut DeletionPlan,
    ) -> StoreResult<Took> {
        let Collection { run, copies, layout, .. } = *self.collection;
        let view = run.view_in(tx, layout);
        let claimed = dispositions::read(tx, layout, std::slice::from_ref(&self.key), Stage::Claimed).await?;
        let Some(mut claimed) = claimed.into_iter().find(Disposition::may_take_a_step) else {
            return Ok(Took::TheEnd);
        };
        let mut case = [decide::in_steps(view, claimed.clone()).await?];
        match work {
            _ if !case[0].goes() => {}
            Work::Stop(decision) => {
                case[0].decision = Decision { due: case[0].decision.due, ..decision.clone() }
            }
            Work::Rows(level) => self.add_rows(view, &mut case[0], Some((level, ids)), reach).await?,
            Work::Last => {
                take_inventories(view, &mut case).await?;
                if !claimed.was_claimed_with(&case[0].inventory) {
                    case[0].decision.keep(
                        "content-changed",
                        "Its content changed after its claim, so it must be marked afresh",
                    );
                }
                case[0].family.parts.is_large = false;
                self.add_rows(view, &mut case[0], None, reach).await?;
            }
        }
        let sharing = match work {
            Work::Last => checks::all(view, copies, looks, &mut case, Thoroughness::Every).await?,
            _ => copies.check(view, looks, &mut case, Thoroughness::Every).await?,
        };
        if !case[0].goes() {
            return make_void(view, tx, &case, claimed.rows_gone(), plan).await.map(|()| Took::TheEnd);
        }
        if reach == Reach::OnlyIfShared && case[0].family.parts.rows.iter().any(|row| !row.is_shared) {
            return Ok(Took::Nothing);
        }
        claimed.add_step(&case[0].inventory, &case[0].revisions, |collection| {
            self.shared_after(&case[0], collection)
        });
        if let Work::Last = work {
            (claimed.steps, case[0].inventory.derived) = (None, claimed.derived.clone());
            case[0].disposition = Some(claimed);
            return claim::last_step(self.collection, tx, &case, &sharing, plan).await.map(|()| Took::TheEnd);
        }
        sharing.release(view, tx, &case, plan).await?;
        dispositions::replace(tx, layout, std::slice::from_ref(&claimed)).await?;
        let [Case { mut inventory, family, revisions, .. }] = case;
        inventory.derived.retain(|rows| rows.count + rows.shared > 0);
        plan.journal.log(Event::PartsDestroyed(Destruction {
            copies: Vec::new(),
            derived: inventory.derived,
            ..claimed.account(layout, None)
        }));
        if !inventory.keys.is_empty() {
            plan.add_record(layout, claimed.key, &[]);
            plan.limit_to(inventory.keys.iter().filter(|_| !revisions.is_empty()), &revisions);
        }
        Ok(Took::Rows(family.parts.rows))
    }

    /// Gives `case` the rows of this step, as they are now: some of a level, or else all that the record has left.
    async fn add_rows(
        &self,
        view: View<'_>,
        case: &mut Case,
        some: Option<(Level<'_>, &[Id])>,
        reach: Reach,
    ) -> StoreResult<()> {
        let (layout, zone, mut gathering) =
            (view.layout, &view.job.bundle.vocabulary.zone, Gathering::default());
        let mut add = async |number: usize, found: &[Found]| {
            found.iter().for_each(|it| gathering.add(layout, number, &it.row, zone));
            StoreResult::Ok(())
        };
        let mut found = Vec::new();
        if let Some((Level { part, owner, above }, ids)) = some {
            let search = Search::under(&layout.parts[part], &[(owner.unwrap_or(&case.document), &[0])]);
            (found, case.family.parts.above) = (search.read_again(view.reader, ids).await?, above.to_vec());
            add(part, &found).await?;
        }
        if reach == Reach::WithTheirParts {
            let rows = found.iter().map(|it| &*it.row).chain(some.is_none().then_some(&case.document));
            let (owners, room) =
                (Vec::from_iter(rows.map(|row| (row, &[0][..]))), Cell::new(layout.largest_family()));
            parts::walk(
                &Source::Bounded { reader: view.reader, room },
                layout,
                (some.map(|it| it.0.part), &owners),
                &mut add,
            )
            .await?;
        }
        let Gathering { parts, known, .. } = gathering;
        if parts.is_large {
            return Err(StoreError::TooLarge);
        }
        if (!known.is_subset(&self.known) || parts.latest > case.family.parts.latest)
            && !is_off("a new part between steps")
        {
            case.decision
                .keep("parts-changed", "Its parts changed after its claim, so it must be marked afresh");
        }
        case.keep_for(&view, parts.holds);
        case.family.parts.rows = parts.rows;
        case.inventory.note_parts(layout, &case.family.parts);
        Ok(())
    }

    /// How many rows of `collection` will have stayed, once the step of `case` has committed.
    fn shared_after(&self, case: &Case, collection: &str) -> u64 {
        let shared = self.shared.borrow();
        let had_stayed = |row: &PartRow| {
            shared.get(collection).is_some_and(|all| all.contains(&hash(collection, &row.id)))
        };
        let rows = case.family.parts.distinct().into_iter().filter(|row| row.collection == collection);
        let change: i64 = rows.map(|row| i64::from(row.is_shared) - i64::from(had_stayed(row))).sum();
        (shared.get(collection).map_or(0, HashSet::len) as u64).saturating_add_signed(change)
    }
}

async fn make_void(
    view: View<'_>,
    tx: &dyn Transaction,
    case: &[Case; 1],
    rows_gone: u64,
    plan: &mut DeletionPlan,
) -> StoreResult<()> {
    restore::write(view, tx, &mut plan.journal, case).await?;
    if rows_gone > 0 {
        let reason = format!(
            "It keeps what is left, but {rows_gone} of its parts had gone: {}",
            case[0].decision.reason
        );
        plan.journal.log(Event::finding("partly_destroyed", Some(case[0].subject(view.layout)), reason));
    }
    Ok(())
}
