//! How many of the copies of the records that are to go a plan can find.

use std::collections::{BTreeSet, HashSet};

use super::looks::{Looks, Reach};
use super::paused::Paused;
use super::{derived, parts, sharing};
use crate::decide::Case;
use crate::record::parts::Parts;
use crate::store::{StoreError, StoreResult};
use crate::work::View;

pub async fn add(
    view: View<'_>,
    looks: &Looks<'_>,
    reach: Reach,
    paused: &Paused,
    cases: &mut [Case],
) -> StoreResult<()> {
    parts::find_shared(view, paused, cases).await?;
    let found = looks.at(cases.iter().flat_map(|case| &case.inventory.keys)).await?;
    let is_there = |key: &&str| found.get(*key).is_some_and(|it| it.presence.is_there());
    let going: BTreeSet<&str> = sharing::keys_of(cases).into_iter().filter(is_there).collect();
    let shared = sharing::survivors_of(view, &going, cases).await?.len();
    let leaving = Vec::from_iter(cases.iter().filter(|case| case.goes_whole()));
    derived::foresee(view, paused, &leaving, reach == Reach::None).await.map_err(StoreError::outage)?;
    let forecast = &mut view.tally.borrow_mut().forecast;
    let rows: HashSet<_> = leaving
        .iter()
        .flat_map(|case| &case.family.parts.rows)
        .map(|it| (&it.collection, &it.id, it.is_shared))
        .collect();
    let large = leaving.iter().map(|case| &case.family.parts).filter(|parts| parts.is_large);
    forecast.parts += rows.iter().filter(|row| !row.2).count() as u64 + large.map(Parts::count).sum::<u64>();
    forecast.parts_shared += rows.iter().filter(|row| row.2).count() as u64;
    forecast.files += (going.len() - shared) as u64;
    forecast.files_shared += shared as u64;
    forecast.files_absent += found.keys().filter(|key| !is_there(&key.as_str())).count() as u64;
    Ok(())
}
