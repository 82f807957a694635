//! How many of the copies of the records that are to go a plan can find.

use std::collections::BTreeSet;

use super::case::Case;
use super::pass::Pass;
use super::{derived, keys, sharing, survivors};
use crate::content::Presence;
use crate::record::Layout;
use crate::store::{StoreError, StoreResult};

/// Adds `cases`, whose inventories have been taken, to the plan's tally.
pub async fn add(pass: &Pass<'_>, layout: &Layout, cases: &[Case]) -> StoreResult<()> {
    let out_of_reach = |cause: crate::error::Error| StoreError::Unavailable(cause.message);
    let found =
        keys::look(pass, cases.iter().flat_map(|case| &case.inventory.keys)).await.map_err(out_of_reach)?;
    let is_there = |key: &&str| matches!(found.get(*key), Some(Presence::There(_)));
    let going: BTreeSet<&str> = sharing::keys_of(cases).into_iter().filter(is_there).collect();
    let leaving = sharing::leaving_rows(layout, cases);
    let shared = survivors::naming(pass, layout, &*pass.job.store, &going, &leaving).await?.len();
    derived::foresee(pass, layout, &Vec::from_iter(cases.iter().filter(|case| case.goes())))
        .await
        .map_err(out_of_reach)?;
    let forecast = &mut pass.tally.borrow_mut().forecast;
    forecast.files += (going.len() - shared) as u64;
    forecast.files_shared += shared as u64;
    forecast.files_absent += found.keys().filter(|key| !is_there(&key.as_str())).count() as u64;
    Ok(())
}
