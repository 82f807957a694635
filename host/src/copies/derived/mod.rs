//! The copies that other systems derive from a record. One that another record could own is left to the last owner.

mod counts;
pub mod files;
pub mod owners;
mod rows;

pub use counts::{CountsByRecord, DeletedCounts};

use std::collections::HashSet;

use super::paused::Paused;
use crate::base::{Id, Result};
use crate::content::DecidedRevisions;
use crate::decide::Case;
use crate::ledger::{Disposition, Stage, dispositions};
use crate::record::Layout;
use crate::record::derived::Kind;
use crate::work::{Run, View};

/// `keys` are those of disposition records. What was done is in `counts`, even after an error.
pub async fn destroy(
    run: &Run<'_>,
    layout: &Layout,
    paused: &Paused,
    keys: &[Id],
    revisions: Option<&DecidedRevisions>,
    counts: &mut CountsByRecord,
) -> Result<()> {
    if layout.derived.is_empty() {
        return Ok(());
    }
    let claimed = dispositions::read(&*run.job.store, layout, keys, Stage::Claimed).await?;
    for derived in &layout.derived {
        let open = |disposition: &Disposition| {
            let copy =
                disposition.derived.iter().find(|it| it.name == derived.name && !it.outcome.is_settled())?;
            // The config may have given the name to another place since the claim.
            let is_declared = match &derived.kind {
                Kind::Rows { collection, .. } => copy.place == *collection,
                Kind::Files(template) => template.owners_of(&copy.place).contains(&disposition.id),
            };
            is_declared.then(|| (disposition.id.clone(), copy.place.clone()))
        };
        let places: Vec<(Id, String)> = claimed.iter().filter_map(open).collect();
        let mut own = places.iter().map(|(id, _)| (id.clone(), DeletedCounts::default())).collect();
        let result = match &derived.kind {
            Kind::Rows { .. } => rows::destroy(run, layout, paused, derived, &mut own).await,
            Kind::Files(_) => files::destroy(run, layout, paused, &places, revisions, &mut own).await,
        };
        for (id, mut count) in own {
            count.refusal = result.as_ref().err().map(ToString::to_string).or(count.refusal);
            counts.insert((id, derived.name.clone()), count);
        }
        result?;
    }
    Ok(())
}

/// Adds to a plan's forecast the derived copies of `going`.
pub async fn foresee(view: View<'_>, paused: &Paused, going: &[&Case], skips_files: bool) -> Result<()> {
    let leaving: HashSet<Id> = going.iter().map(|case| case.id.clone()).collect();
    for (number, derived) in view.layout.derived.iter().enumerate() {
        let found = match derived.kind {
            Kind::Rows { .. } => rows::foresee(view, paused, derived, &leaving).await?,
            Kind::Files(_) if skips_files => continue,
            Kind::Files(_) => {
                let place = |case: &&Case| Some(case.inventory.derived.get(number)?.place.clone());
                files::foresee(view, paused, Vec::from_iter(going.iter().filter_map(place)), &leaving).await?
            }
        };
        let forecast = &mut view.tally.borrow_mut().forecast;
        *if derived.rows().is_some() { &mut forecast.derived_rows } else { &mut forecast.derived_files } +=
            found.going;
        forecast.derived_shared += found.shared;
        forecast.derived_absent += found.records_without;
    }
    Ok(())
}
