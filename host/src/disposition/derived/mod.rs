//! Destroying the derived copies of claimed records. One that another record could own is left to the last owner.

mod files;
mod rows;

use std::collections::{BTreeSet, HashMap, HashSet};

use bson::oid::ObjectId;
use bson::{Bson, Document};

use super::pass::Pass;
use super::record::{Disposition, Stage};
use super::{Job, case};
use crate::error::{Error, Result};
use crate::record::derived::{Derived, DerivedCopy, Kind};
use crate::record::{CopyOutcome, DISPOSED, Id, Layout};
use crate::store::{Query, Read, StoreResult, Write};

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
    pub fn add_to(&self, copy: &mut DerivedCopy) {
        (copy.count, copy.shared) = (copy.count + self.deleted, self.shared);
        copy.outcome = match self.refusal {
            Some(_) => CopyOutcome::Refused,
            None if copy.shared > 0 => CopyOutcome::Shared,
            None if copy.count > 0 => CopyOutcome::Deleted,
            None => CopyOutcome::Absent,
        };
    }
}

/// `keys` are those of disposition records. What was done is in `tolls`, even after an error.
pub async fn destroy(pass: &Pass<'_>, layout: &Layout, keys: &[Bson], tolls: &mut Tolls) -> Result<()> {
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
            Kind::Files(template) => files::destroy(pass, layout, template, places, &mut own).await,
        };
        for (id, mut toll) in own {
            toll.refusal = result.as_ref().err().map(ToString::to_string).or(toll.refusal);
            tolls.insert((id, derived.name.clone()), toll);
        }
        result?;
    }
    Ok(())
}

/// Those of `ids` that are records and not yet claimed, or claimed and held. Each comes with its tenant.
async fn survivors_among(
    pass: &Pass<'_>,
    layout: &Layout,
    reader: &dyn Read,
    ids: HashSet<Id>,
) -> StoreResult<HashMap<Id, Document>> {
    let query =
        Query::by_id(ids).reading(layout.tenant.iter().chain(layout.lifecycle.iter().map(|it| &it.state)));
    let mut documents = case::by_id(reader.find(&layout.documents, &query).await?);
    // A flat document is deleted by its claim, so any that exists is a survivor.
    let Some(lifecycle) = &layout.lifecycle else { return Ok(documents) };
    documents.retain(|_, document| lifecycle.state_of(document) != Some(DISPOSED));
    let marks = reader
        .find(&layout.dispositions, &Query::by_id(documents.keys().cloned()).reading(["stage"]))
        .await?;
    for id in marks.iter().filter(|row| Stage::Claimed.is_that_of(row)).map(Id::of) {
        if !pass.paused.borrow().contains(&id) {
            documents.remove(&id);
        }
    }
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

impl Job {
    /// In a misspelt collection, everything would look absent.
    pub async fn missing_derived(&self) -> StoreResult<Vec<String>> {
        let mut missing = Vec::new();
        for (collection, _) in
            self.layouts.iter().flat_map(|layout| &layout.derived).filter_map(Derived::rows)
        {
            let fault = match self.store.describe(collection).await? {
                None => Some("does not exist".to_owned()),
                Some(constraints) => constraints.unfit.map(|kind| format!("is {kind}")),
            };
            missing.extend(
                fault.map(|it| format!("`[[derived]]` names the collection `{collection}`, which {it}")),
            );
        }
        Ok(missing)
    }

    /// Finds out before any claim whether derived rows can be deleted.
    pub async fn require_derived(&self) -> Result<()> {
        if let Some(cause) = self.missing_derived().await?.pop() {
            return Err(Error::input(cause).hint("correct its name, or create it"));
        }
        for (collection, _) in
            self.layouts.iter().flat_map(|layout| &layout.derived).filter_map(Derived::rows)
        {
            let nothing = Write::Delete(vec![ObjectId::new().into()]);
            self.store.write_alone(vec![(collection.clone(), nothing)]).await.map_err(|cause| {
                let error = Error::from(cause);
                Error { message: format!("cannot delete from `{collection}`: {error}"), ..error }
            })?;
        }
        Ok(())
    }
}
