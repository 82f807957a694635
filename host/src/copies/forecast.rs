//! How many of the copies of the records that are to go a plan can find.

use std::collections::BTreeSet;

use super::looks::{Looks, Reach};
use super::paused::Paused;
use super::{derived, sharing, survivors};
use crate::decide::Case;
use crate::store::{StoreError, StoreResult};
use crate::work::View;

pub async fn add(
    view: View<'_>,
    looks: &Looks<'_>,
    reach: Reach,
    paused: &Paused,
    cases: &[Case],
) -> StoreResult<()> {
    let found = looks.at(cases.iter().flat_map(|case| &case.inventory.keys)).await?;
    let is_there = |key: &&str| found.get(*key).is_some_and(|it| it.presence.is_there());
    let going: BTreeSet<&str> = sharing::keys_of(cases).into_iter().filter(is_there).collect();
    let shared = survivors::naming(view, &going, &sharing::leaving_rows(view.layout, cases)).await?.len();
    let leaving = Vec::from_iter(cases.iter().filter(|case| case.goes()));
    derived::foresee(view, paused, &leaving, reach == Reach::None).await.map_err(StoreError::outage)?;
    let forecast = &mut view.tally.borrow_mut().forecast;
    forecast.files += (going.len() - shared) as u64;
    forecast.files_shared += shared as u64;
    forecast.files_absent += found.keys().filter(|key| !is_there(&key.as_str())).count() as u64;
    Ok(())
}
