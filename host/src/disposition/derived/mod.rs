//! Destroying the derived copies of claimed records. One that another record could own is left to the last owner.

mod files;
mod rows;

use std::collections::{BTreeSet, HashMap, HashSet};

use bson::{Bson, Document};

pub use self::files::as_they_are as files_as_they_are;
pub use self::rows::holds;
use super::case::Case;
use super::pass::Pass;
use super::record::{self, Disposition, Stage};
use super::resume;
use crate::content::DecidedRevisions;
use crate::error::Result;
use crate::record::derived::{Derived, DerivedCopy, Kind};
use crate::record::{CopyOutcome, DISPOSED, Id, Layout};
use crate::store::{Query, Read, StoreResult, by_asked_id};

/// By record, and by the name of the derived copy.
pub type Tolls = HashMap<(Id, String), Toll>;

#[derive(Default)]
pub struct Toll {
    deleted: u64,
    shared: u64,
    /// Why some are left.
    pub refusal: Option<String>,
}

impl Toll {
    pub fn add_to(&self, copy: &mut DerivedCopy, counts_deletions: bool) {
        (copy.count, copy.shared) =
            (copy.count + if counts_deletions { self.deleted } else { 0 }, self.shared);
        copy.outcome = match self.refusal {
            Some(_) => CopyOutcome::Refused,
            None if copy.shared > 0 => CopyOutcome::Shared,
            None if copy.count > 0 => CopyOutcome::Deleted,
            None => CopyOutcome::Absent,
        };
    }
}

/// `keys` are those of disposition records. What was done is in `tolls`, even after an error.
pub async fn destroy(
    pass: &Pass<'_>,
    layout: &Layout,
    keys: &[Bson],
    known_files: Option<&DecidedRevisions>,
    tolls: &mut Tolls,
) -> Result<()> {
    if layout.derived.is_empty() {
        return Ok(());
    }
    let claimed = Disposition::read(&*pass.job.store, layout, keys, Stage::Claimed).await?;
    for derived in &layout.derived {
        let open = |disposition: &Disposition| {
            let copy =
                disposition.derived.iter().find(|it| it.name == derived.name && !it.outcome.is_settled())?;
            Some((disposition.id(), copy.place.clone()))
        };
        let places: Vec<(Id, String)> = claimed.iter().filter_map(open).collect();
        let mut own = HashMap::new();
        let result = match &derived.kind {
            Kind::Rows { .. } => rows::destroy(pass, layout, derived, places, &mut own).await,
            Kind::Files(template) => {
                files::destroy(pass, layout, template, places, known_files, &mut own).await
            }
        };
        for (id, mut toll) in own {
            toll.refusal = result.as_ref().err().map(ToString::to_string).or(toll.refusal);
            tolls.insert((id, derived.name.clone()), toll);
        }
        result?;
    }
    Ok(())
}

/// Adds to a plan's forecast the derived copies of `going`. Writes nothing.
pub async fn foresee(pass: &Pass<'_>, layout: &Layout, going: &[&Case]) -> Result<()> {
    let leaving: HashSet<Id> = going.iter().map(|case| case.id.clone()).collect();
    for (number, derived) in layout.derived.iter().enumerate() {
        let found = match derived.kind {
            Kind::Rows { .. } => rows::foresee(pass, layout, derived, &leaving).await?,
            Kind::Files(_) if pass.keys_seen.borrow().is_out_of_reach => continue,
            Kind::Files(_) => {
                let place = |case: &&Case| Some(case.inventory.derived.get(number)?.place.clone());
                files::foresee(pass, layout, Vec::from_iter(going.iter().filter_map(place)), &leaving).await?
            }
        };
        let forecast = &mut pass.tally.borrow_mut().forecast;
        *if derived.rows().is_some() { &mut forecast.derived_rows } else { &mut forecast.derived_files } +=
            found.going;
        forecast.derived_shared += found.shared;
        forecast.derived_absent += found.records_without;
    }
    Ok(())
}

/// One kind of derived copy, over some records.
#[derive(Default)]
struct Foreseen {
    going: u64,
    shared: u64,
    records_without: u64,
}

/// Those of `ids` that are records and not yet claimed, or claimed and held. Each comes with its tenant.
async fn survivors_among(
    pass: &Pass<'_>,
    layout: &Layout,
    reader: &dyn Read,
    ids: HashSet<Id>,
) -> StoreResult<HashMap<Id, Document>> {
    let query = Query::by_id(ids.iter().cloned())
        .reading(layout.tenant.iter().chain(layout.lifecycle.iter().map(|it| &it.state)));
    let rows = reader.find(&layout.documents, &query).await?;
    let mut documents = by_asked_id(reader, &layout.documents, ids.iter().cloned(), rows).await?;
    let Some(lifecycle) = &layout.lifecycle else {
        // A flat document is deleted by its claim, so any that exists is a survivor.
        documents
            .extend(ids.into_iter().filter(|id| pass.is_paused(layout, id)).map(|id| (id, Document::new())));
        return Ok(documents);
    };
    documents.retain(|_, document| lifecycle.state_of(document) != Some(DISPOSED));
    let marks = reader
        .find(&layout.dispositions, &Query::by_id(documents.values().map(Id::of)).reading(["stage"]))
        .await?;
    let claimed: HashSet<Id> =
        marks.iter().filter(|row| Stage::Claimed.is_that_of(row)).map(Id::of).collect();
    documents.retain(|_, document| {
        !claimed.contains(&Id::of(document)) || pass.is_paused(layout, &Id::of(document))
    });
    Ok(documents)
}

/// Those of `keys` that lie under any prefix of a survivor that is not `leaving`.
pub async fn under_other_prefixes<'k>(
    pass: &Pass<'_>,
    layout: &Layout,
    reader: &dyn Read,
    keys: &BTreeSet<&'k str>,
    leaving: &HashSet<Id>,
) -> StoreResult<HashSet<&'k str>> {
    let with_prefixes = || layout.derived.iter().filter_map(|derived| Some((derived, derived.template()?)));
    let owners = |key: &'k str| {
        with_prefixes()
            .flat_map(move |(derived, it)| it.owners_of(key).into_iter().map(move |id| (derived, id)))
    };
    let ids = keys.iter().flat_map(|key| owners(key)).map(|(_, id)| id).filter(|id| !leaving.contains(id));
    let survivors = survivors_among(pass, layout, reader, ids.collect()).await?;
    let has = |key: &str, derived: &Derived, document| {
        derived.copy_of(layout, document).ok().is_none_or(|it| key.starts_with(&it.place))
    };
    let is_theirs = |key: &&'k str| {
        owners(key).any(|(derived, id)| survivors.get(&id).is_some_and(|it| has(key, derived, it)))
    };
    Ok(keys.iter().copied().filter(is_theirs).collect())
}

/// A hold on a derived row cannot be fenced, since the job may not update those. So the claim is followed
/// by another look. Returns the `keys` of the disposition records that must keep what is left.
pub async fn pause_the_held(pass: &Pass<'_>, layout: &Layout, keys: &[Bson]) -> Result<Vec<Bson>> {
    let held = holds(pass, layout, keys.iter().map(|key| record::id_in_key(layout, key))).await?;
    let mut keys = keys.to_vec();
    keys.retain(|key| held.contains_key(&record::id_in_key(layout, key)));
    for disposition in Disposition::read(&*pass.job.store, layout, &keys, Stage::Claimed).await? {
        pass.pause(&disposition);
        let holds = held.get(&disposition.id()).cloned().unwrap_or_default();
        resume::held_event(layout, &Case::held(pass, disposition, holds)).inspect(|event| pass.tell(event));
    }
    Ok(keys)
}
